"""The command line: parses arguments, calls the API and shows progress."""
