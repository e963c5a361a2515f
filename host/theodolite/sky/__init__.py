"""Directions in the sky: their geometry, the sun and stars, refraction, and cues that predict a target's path."""

Pair = tuple[float, float]  # two angles, or a value for each of a mount's axes
