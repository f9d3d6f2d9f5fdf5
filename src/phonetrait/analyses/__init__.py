"""Analyses built on the resampling engine."""
