"""The host's side of a real board: its port, its clock and its camera."""
