"""How stable features are over days, and how many days a prediction needs."""
