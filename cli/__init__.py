"""Arguments, files and exit status."""
