"""The golden model: what the protocol says the device does, in NumPy, a frame at a time."""
