"""Stand-ins for the device and the sky: the golden model, the compiled gateware, bench drivers and scenes."""
