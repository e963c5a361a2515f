"""One file for each board. Each has a list `BOARDS`, and imports nothing heavy."""
