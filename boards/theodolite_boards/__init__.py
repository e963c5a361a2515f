"""Boards: pins, clocks, vendor primitives and the build."""
