"""The catalogue: one module of measures for each kind of behaviour."""
