"""Drawings, each made from summary tables and saved as SVG and PDF."""
