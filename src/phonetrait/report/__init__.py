"""From result tables to figures and one HTML file."""
