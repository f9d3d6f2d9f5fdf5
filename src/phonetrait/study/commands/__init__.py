"""One function for each command; together they are the Python API."""
