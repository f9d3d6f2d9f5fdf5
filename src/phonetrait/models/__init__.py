"""Folds, in-fold preparation, learners, scores and significance."""
