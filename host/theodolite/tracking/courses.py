"""Predicts where a target goes while it is unseen."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from theodolite.sky.chart import angles, direction

GRAVITY = 9.80665
LAUNCH_DOUBT = 0.15  # of the height that a cued launch has reached
FITS = ((3, 2.5), (2, 1.0), (2, 0.4))  # degree and seconds, the best for a long coast first
FADING_S = 0.2  # the middle of a target that is going behind something seems to lag, so its last points are left out
MIN_POINTS_A_TERM, MAX_MISFIT = 4, 1.2
CURVING_S = 3.0  # after this it goes straight on


class SkyPoint(NamedTuple):
    time_s: float
    place: complex
    sigma: float


class Course(Protocol):
    @property
    def start_s(self) -> float: ...

    def place(self, time_s: float) -> complex: ...

    def sigma(self, time_s: float) -> float: ...


class Launch(NamedTuple):
    """A climb from `pad`, straight up at a steady acceleration."""

    start_s: float
    pad: complex
    climb: float  # the acceleration over the distance

    def place(self, time_s: float) -> complex:
        azimuth, elevation = angles(self.pad)
        rise = self.climb * max(time_s - self.start_s, 0) ** 2 / 2
        return direction(azimuth, math.degrees(math.atan(math.tan(math.radians(elevation)) + rise)))

    def sigma(self, time_s: float) -> float:
        return LAUNCH_DOUBT * abs(self.place(time_s) - self.pad)


class Trajectory:
    """A polynomial fitted to the points. Over seconds it errs half as much as the filter, which must react quickly."""

    def __init__(self, points: Sequence[SkyPoint], degree: int) -> None:
        times, places, sigmas = (np.array(column) for column in zip(*points, strict=True))
        self.start_s, self._noise = points[-1].time_s, float(sigmas.mean())
        powers = np.vander(times - self.start_s, degree + 1, increasing=True)
        self._spread = np.linalg.inv(powers.T @ powers)
        terms = self._spread @ (powers.T @ (places - places[-1]))
        self.misfit = math.sqrt(np.mean(abs(powers @ terms + places[-1] - places) ** 2)) / self._noise
        terms[0] += places[-1]
        self._terms = terms.tolist()

    def place(self, time_s: float) -> complex:
        t = time_s - self.start_s
        curved = min(t, CURVING_S)
        rate = sum(n * term * curved ** (n - 1) for n, term in enumerate(self._terms) if n)
        return sum(term * curved**n for n, term in enumerate(self._terms)) + rate * (t - curved)

    def sigma(self, time_s: float) -> float:
        powers = (time_s - self.start_s) ** np.arange(len(self._terms))
        return 2 * self._noise * math.sqrt(powers @ self._spread @ powers)


def trajectory(points: Sequence[SkyPoint]) -> Trajectory | None:
    """Returns the longest fit that explains the latest points, if any does."""
    for degree, seconds in FITS if points else ():
        used = [point for point in points if 0 <= points[-1].time_s - FADING_S - point.time_s <= seconds]
        if len(used) > MIN_POINTS_A_TERM * degree and used[-1].time_s - used[0].time_s > 0.7 * seconds:
            fitted = Trajectory(used, degree)
            if fitted.misfit < MAX_MISFIT:
                return fitted
    return None
