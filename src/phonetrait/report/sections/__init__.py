"""One module for each section of the report: its words, tables and figures."""
