"""Other linear combinations of questionnaire items, and how well behaviour predicts them."""
