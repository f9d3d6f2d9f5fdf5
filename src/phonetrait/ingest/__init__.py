"""From a platform's export to clean logs."""
