"""Follows a target whose path is known, but for a slowly changing offset."""

import math
from collections.abc import Callable

from theodolite.motion import Prediction, velocity_along

MEMORY_S = 0.12
PULL, SCATTER_RATE = 2.0, 0.25  # a fix pulls no harder than so many times the usual miss, which is learned this fast
RATE_DOUBT = 0.01  # of the path's rate, while unseen


class Orbit:
    """A `MotionFilter`. Only a lasting error changes its course, so a star that passes over a satellite does not."""

    def __init__(self, path: Callable[[float], complex], time_s: float, known: Prediction) -> None:
        self._path, self._time_s, self._scatter = path, time_s, known.sigma
        self._offset = self._drift = 0j
        on_path = self.predict(time_s)
        self._offset, self._drift = known.position - on_path.position, known.velocity - on_path.velocity

    def predict(self, time_s: float) -> Prediction:
        place, t = self._path(time_s), max(time_s - self._time_s, 0.0)
        velocity = velocity_along(self._path, time_s) + self._drift
        sigma = self._scatter * math.hypot(0.5, t / MEMORY_S) + RATE_DOUBT * abs(velocity) * t * min(t, 1)
        return Prediction(place + self._offset + self._drift * t, velocity, sigma)

    def gate(self, time_s: float, sigma: float) -> float:
        return math.inf

    def correct(self, time_s: float, position: complex, sigma: float, confidence: float) -> bool:
        expected, t = self.predict(time_s), time_s - self._time_s
        if t > 0:
            miss, limit = position - expected.position, PULL * max(sigma, self._scatter, expected.sigma)
            miss *= limit / max(abs(miss), limit)
            gain = 1 - math.exp(-t / MEMORY_S)
            self._offset += self._drift * t + gain * miss
            self._drift += gain**2 / (2 - gain) * miss / t
            self._time_s, self._scatter = time_s, self._scatter + SCATTER_RATE * (abs(miss) - self._scatter)
        return True

    def restart(self, time_s: float, position: complex, sigma: float) -> None:
        self._offset, self._time_s, self._scatter = position - self._path(time_s), time_s, sigma
