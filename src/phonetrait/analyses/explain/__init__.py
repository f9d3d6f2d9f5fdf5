"""Which behaviours reveal which trait: the interpretation of Stachl et al. (2020)."""
