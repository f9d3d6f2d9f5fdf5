"""Types, errors, seeds and table files that every stage shares."""
