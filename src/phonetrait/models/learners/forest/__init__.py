"""A regression random forest with exact splits, compiled with numba."""
