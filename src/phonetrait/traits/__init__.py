"""From questionnaire answers to trait scores."""
