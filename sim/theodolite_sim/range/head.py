"""The mount as a machine: inertia, limits, steps, backlash and delay."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

Vector = NDArray[np.float64]

TICK_S = 0.001
REMEMBERED_TICKS = 4000  # more than the longest latency and exposure


@dataclass(frozen=True)
class Mechanics:
    max_rate_deg_s: float = 90.0
    max_acceleration_deg_s2: float = 400.0
    step_deg: float = 0.01
    backlash_deg: float = 0.02
    delay_s: float = 0.02
    jitter_s: float = 0.002  # each command is this much early or late, at most
    latitude_deg: float | None = None  # of an equatorial mount


@dataclass(frozen=True)
class Fitting:
    """How a mount has been wired and set down. By default, all is as its host expects."""

    second: Mechanics | None = None  # the second axis's own rate, acceleration, step and backlash
    # How far each axis (a row) really turns for a degree that is counted for each motor (a column).
    wiring: tuple[tuple[float, float], tuple[float, float]] = ((1.0, 0.0), (0.0, 1.0))
    rate_signs: tuple[int, int] = (1, 1)  # with -1, a motor turns against its command, and its readings show that
    zero_deg: tuple[float, float] = (0.0, 0.0)  # the axes' angles where they read 0
    base_deg: tuple[float, float, float] = (0.0, 0.0, 0.0)  # a rotation vector that turns the base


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
        self.mechanics, self._angle = mechanics, angle
        self.rate = self.goal = 0.0
        self.counted = self.load = self._stepped()

    def _stepped(self) -> float:
        return round(self._angle / self.mechanics.step_deg) * self.mechanics.step_deg

    def drive(self, rate: float) -> None:
        self.goal = min(max(rate, -self.mechanics.max_rate_deg_s), self.mechanics.max_rate_deg_s)

    def run(self, duration_s: float) -> None:
        most, slack = self.mechanics.max_acceleration_deg_s2 * duration_s, self.mechanics.backlash_deg / 2
        change = min(max(self.goal - self.rate, -most), most)
        self._angle += (self.rate + change / 2) * duration_s
        self.rate += change
        self.counted = self._stepped()
        self.load = min(max(self.load, self.counted - slack), self.counted + slack)


class Head:
    """Its encoders count the motors' steps, and see neither the backlash nor a wrong wire."""

    def __init__(self, mechanics: Mechanics, rng: Generator, facing: Vector, fitting: Fitting | None = None) -> None:
        self.mechanics, self._rng, self._fitting = mechanics, rng, (fitting := fitting or Fitting())
        self._base = Rotation.from_rotvec(fitting.base_deg, degrees=True).as_matrix()
        if mechanics.latitude_deg is not None:
            pole, equator = unit(0, mechanics.latitude_deg), unit(180, 90 - mechanics.latitude_deg)
            self._base = self._base @ np.array([[-1, 0, 0], equator, pole]).T
        first, second = bearing(self._base.T @ facing)
        zero = fitting.zero_deg
        self.motors = [
            _Motor(mechanics, (first - zero[0] + 180) % 360 - 180),
            _Motor(fitting.second or mechanics, second - zero[1]),
        ]
        self._wire(fitting.wiring, [motor.load + angle for motor, angle in zip(self.motors, zero, strict=True)])
        self._pending: deque[tuple[float, Sequence[float]]] = deque()
        self._times, self._loads = [-1.0, -TICK_S * 10], [self.axes_deg] * 2

    def _wire(self, wiring: Sequence[Sequence[float]], axes_deg: Sequence[float]) -> None:
        first, second = (motor.load for motor in self.motors)
        self._wiring = [(a, b, at - a * first - b * second) for (a, b), at in zip(wiring, axes_deg, strict=True)]

    @property
    def axes_deg(self) -> list[float]:
        """Where the axes really are."""
        first, second = self.motors
        return [a * first.load + b * second.load + offset for a, b, offset in self._wiring]

    def stall(self, motor: int) -> None:
        """From now on, that motor's steps are counted but not made."""
        wiring = [[0.0 if n == motor else gain for n, gain in enumerate(row[:2])] for row in self._wiring]
        self._wire(wiring, self.axes_deg)

    def reset(self) -> None:
        """The motors stop dead, and their counts start again from 0, as when a board is reset."""
        axes_deg, self.motors = self.axes_deg, [_Motor(motor.mechanics, 0.0) for motor in self.motors]
        self._wire([row[:2] for row in self._wiring], axes_deg)
        self._pending.clear()

    def command(self, now_s: float, rates: Sequence[float]) -> None:
        delay_s = self.mechanics.delay_s + self._rng.uniform(-1, 1) * self.mechanics.jitter_s
        self._pending.append((now_s + delay_s, rates))

    def run_until(self, time_s: float) -> None:
        while (now_s := self._times[-1]) < time_s:
            while self._pending and self._pending[0][0] <= now_s:
                rates = self._pending.popleft()[1]
                for motor, rate, sign in zip(self.motors, rates, self._fitting.rate_signs, strict=True):
                    motor.drive(sign * rate)
            next_s = min(now_s + TICK_S, time_s, self._pending[0][0] if self._pending else math.inf)
            for motor in self.motors:
                motor.run(next_s - now_s)
            self._times.append(next_s)
            self._loads.append(self.axes_deg)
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
