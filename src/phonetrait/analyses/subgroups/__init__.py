"""Accuracy in each subgroup, and whether it differs."""
