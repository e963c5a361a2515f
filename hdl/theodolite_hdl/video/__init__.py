"""The pixel-rate stages."""
