"""The tracking loop: events go in, and rows, commits and mount commands come out. Nothing here does I/O."""
