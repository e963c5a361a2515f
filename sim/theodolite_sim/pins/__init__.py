"""A board simulated at its pins: its top, a sensor on its own clock, and a serial line."""
