"""What `share` writes besides the report and its tables."""
