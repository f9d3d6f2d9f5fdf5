"""Which streams a prediction rests on: each alone, and everything without it."""
