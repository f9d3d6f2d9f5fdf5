"""From smartphone logs and a questionnaire to cross-validated Big Five predictions."""

__version__ = "0.1.0"
