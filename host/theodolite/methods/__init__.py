"""Ways of finding a target in the device's reports."""
