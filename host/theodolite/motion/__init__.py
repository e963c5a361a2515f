"""Filters that follow a position through time. Positions are complex numbers, x + iy."""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

STRIDE_S = 0.01  # over which velocities are taken


def velocity_along(path: Callable[[float], complex], time_s: float) -> complex:
    return (path(time_s + STRIDE_S) - path(time_s)) / STRIDE_S


class Sighting(NamedTuple):
    """Where something was seen in the picture, and when."""

    time_s: float
    position: complex


class Prediction(NamedTuple):
    position: complex
    velocity: complex  # a second
    sigma: float  # of the position, on each axis
    reach: float = math.inf  # how far from there it can be. Only a mount, which knows how the picture moves, can tell


class MotionFilter(Protocol):
    def predict(self, time_s: float) -> Prediction: ...

    def gate(self, time_s: float, sigma: float) -> float:
        """Returns how far from the prediction a measurement of that accuracy may lie."""

    def correct(self, time_s: float, position: complex, sigma: float, confidence: float) -> bool:
        """Take a measurement, weighted by its confidence from 0 to 1. False if it was outside the gate."""

    def restart(self, time_s: float, position: complex, sigma: float) -> None:
        """Starts again from a position that the filter did not expect."""
