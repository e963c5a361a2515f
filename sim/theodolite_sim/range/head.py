"""The mount as a machine: inertia, limits, steps, backlash and delay."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Vector = NDArray[np.float64]

TICK_S = 0.001
REMEMBERED_TICKS = 200


@dataclass(frozen=True)
class Mechanics:
    max_rate_deg_s: float = 90.0
    max_acceleration_deg_s2: float = 400.0
    step_deg: float = 0.01
    backlash_deg: float = 0.02
    delay_s: float = 0.02
    jitter_s: float = 0.002  # each command is this much early or late, at most
    latitude_deg: float | None = None  # of an equatorial mount


def unit(azimuth_deg: float, elevation_deg: float) -> Vector:
    azimuth, elevation = math.radians(azimuth_deg), math.radians(elevation_deg)
    level = math.cos(elevation)
    return np.array([level * math.sin(azimuth), level * math.cos(azimuth), math.sin(elevation)])


def bearing(vector: Vector) -> tuple[float, float]:
    """Azimuth and elevation."""
    east, north, up = vector.tolist()
    return math.degrees(math.atan2(east, north)) % 360, math.degrees(math.atan2(up, math.hypot(east, north)))


class _Motor:
    def __init__(self, mechanics: Mechanics, angle: float) -> None:
        self._mechanics, self._angle = mechanics, angle
        self.rate = self.goal = 0.0
        self.counted = self.load = self._stepped()

    def _stepped(self) -> float:
        return round(self._angle / self._mechanics.step_deg) * self._mechanics.step_deg

    def run(self, duration_s: float) -> None:
        most, slack = self._mechanics.max_acceleration_deg_s2 * duration_s, self._mechanics.backlash_deg / 2
        change = min(max(self.goal - self.rate, -most), most)
        self._angle += (self.rate + change / 2) * duration_s
        self.rate += change
        self.counted = self._stepped()
        self.load = min(max(self.load, self.counted - slack), self.counted + slack)


class Head:
    """Its encoders count the motors' steps, and do not see the backlash. `base` turns its frame into the world's."""

    def __init__(self, mechanics: Mechanics, rng: Generator, facing: Vector, base: Vector | None = None) -> None:
        self.mechanics, self._rng, self._base = mechanics, rng, np.eye(3) if base is None else base
        if mechanics.latitude_deg is not None:
            pole, equator = unit(0, mechanics.latitude_deg), unit(180, 90 - mechanics.latitude_deg)
            self._base = self._base @ np.array([[-1, 0, 0], equator, pole]).T
        first, second = bearing(self._base.T @ facing)
        self.motors = [_Motor(mechanics, angle) for angle in ((first + 180) % 360 - 180, second)]
        self._pending: deque[tuple[float, Sequence[float]]] = deque()
        self._times, self._loads = [-1.0], [[motor.load for motor in self.motors]]
        self._times.append(-TICK_S * 10)
        self._loads.append(self._loads[0])

    def command(self, now_s: float, rates: Sequence[float]) -> None:
        delay_s = self.mechanics.delay_s + self._rng.uniform(-1, 1) * self.mechanics.jitter_s
        self._pending.append((now_s + delay_s, rates))

    def run_until(self, time_s: float) -> None:
        top = self.mechanics.max_rate_deg_s
        while (now_s := self._times[-1]) < time_s:
            while self._pending and self._pending[0][0] <= now_s:
                for motor, rate in zip(self.motors, self._pending.popleft()[1], strict=True):
                    motor.goal = min(max(rate, -top), top)
            next_s = min(now_s + TICK_S, time_s, self._pending[0][0] if self._pending else math.inf)
            for motor in self.motors:
                motor.run(next_s - now_s)
            self._times.append(next_s)
            self._loads.append([motor.load for motor in self.motors])
        del self._times[:-REMEMBERED_TICKS], self._loads[:-REMEMBERED_TICKS]

    @property
    def encoders(self) -> tuple[float, float]:
        return self.motors[0].counted, self.motors[1].counted

    def attitude(self, time_s: float) -> Vector:
        """At a recent time. The rows are the camera's right, down and forward."""
        index = min(max(bisect_right(self._times, time_s), 1), len(self._times) - 1)
        share = (time_s - self._times[index - 1]) / (self._times[index] - self._times[index - 1])
        first, second = (a + share * (b - a) for a, b in zip(*self._loads[index - 1 : index + 1], strict=True))
        return np.array([unit(first + 90, 0), unit(first, second - 90), unit(first, second)]) @ self._base.T
