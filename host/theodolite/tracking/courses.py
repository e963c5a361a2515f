"""Predicts where a target goes while it is unseen."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from theodolite.motion import Prediction, Sighting
from theodolite.sky.chart import angles, direction

GRAVITY = 9.80665
LAUNCH_DOUBT = 0.15  # of the height that a cued launch has reached
ON_TIME_SIGMAS = 2.5
SHORTEST_CLIMB_S = 0.1  # a rocket that is seen lower than it would be after this is still on its pad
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
    ceiling_deg: float = math.inf  # above the pad; there it waits
    overrun_s: float = 0.0  # it climbs on for this long before it comes back to the ceiling

    def place(self, time_s: float) -> complex:
        azimuth, elevation = angles(self.pad)
        slope, top = math.tan(math.radians(elevation)), elevation + self.ceiling_deg
        risen, earlier = (
            math.degrees(math.atan(slope + self.climb * max(each_s - self.start_s, 0) ** 2 / 2))
            for each_s in (time_s, time_s - self.overrun_s)
        )
        return direction(azimuth, risen if earlier < top else top)

    def through(self, point: SkyPoint) -> Launch:
        """The launch that explains where the rocket has been seen. It may have left long after it was hidden."""
        unbounded = self._replace(ceiling_deg=math.inf)
        if abs(point.place - unbounded.place(point.time_s)) < ON_TIME_SIGMAS * unbounded.sigma(point.time_s):
            return unbounded
        rise = math.tan(math.radians(angles(point.place)[1])) - math.tan(math.radians(angles(self.pad)[1]))
        if not self.climb or rise < self.climb * SHORTEST_CLIMB_S**2 / 2:
            return Launch(point.time_s - SHORTEST_CLIMB_S, point.place, 0.0)
        return unbounded._replace(start_s=point.time_s - math.sqrt(2 * rise / self.climb))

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


class SteadyCourse:
    """The straight line through the latest sightings. A satellite or an airliner keeps to it for a long time."""

    def __init__(self, sightings: Sequence[Sighting]) -> None:
        times, places = (np.array(column) for column in zip(*sightings, strict=True))
        self._end_s, self._span_s = float(times[-1]), float(times[-1] - times[0])
        terms = np.polyfit(times - self._end_s, places, 1)
        self._velocity, self._place = terms.tolist()
        self._misfit = max(math.sqrt(np.mean(abs(np.polyval(terms, times - self._end_s) - places) ** 2)), 0.5)

    def predict(self, time_s: float) -> Prediction:
        """The misfit may be a slow turn, whose effect grows several times over in another such span."""
        ahead_s = time_s - self._end_s
        sigma = self._misfit * (2 + 6 * ahead_s / self._span_s)
        return Prediction(self._place + self._velocity * ahead_s, self._velocity, sigma)


def trajectory(points: Sequence[SkyPoint], reach: float) -> Trajectory | None:
    """Returns the longest fit that explains the latest points, and passes within `reach` of the last, if any does."""
    for degree, seconds in FITS if points else ():
        used = [point for point in points if 0 <= points[-1].time_s - FADING_S - point.time_s <= seconds]
        if len(used) > MIN_POINTS_A_TERM * degree and used[-1].time_s - used[0].time_s > 0.7 * seconds:
            fitted = Trajectory(used, degree)
            if fitted.misfit < MAX_MISFIT and abs(fitted.place(points[-1].time_s) - points[-1].place) < reach:
                return fitted
    return None
