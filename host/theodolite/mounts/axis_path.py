"""Models one axis's angle at any time: the path that it was commanded along, corrected by its readings."""

import math
from bisect import bisect_right
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from theodolite.motion.bounds import clamp
from theodolite.mounts import Ranges
from theodolite.sky.chart import nearest_turn
from theodolite.station import Axis

MEMORY_S = 12.0  # a target may be picked on a picture this old
STRAY_MEMORY_S = 1.0
TREND_S, SHAKE_S = 0.1, 0.3

_TIME = itemgetter(0)

Floats = NDArray[np.float64]


class Ramp(NamedTuple):
    """From `start_s` on, the rate goes to `goal` as fast as it may."""

    start_s: float
    angle: float
    rate: float
    goal: float

    def at(self, time_s: float, acceleration: float) -> tuple[float, float]:
        """Returns the angle and the rate."""
        t, change = max(time_s - self.start_s, 0.0), self.goal - self.rate
        ramp_s = min(t, abs(change) / acceleration)
        rate = self.rate + math.copysign(acceleration * ramp_s, change)
        return self.angle + (self.rate + rate) / 2 * ramp_s + rate * (t - ramp_s), rate


class _Pin(NamedTuple):
    time_s: float
    offset: float  # of the motor from its commanded path
    motor: float
    load: float  # which trails the motor by up to half of the backlash


def forget(records: list, time_s: float) -> None:
    """Drops old records, each of which begins with its time. The latest of the old ones stays."""
    if len(records) > 1 and records[1][0] < time_s - 2 * MEMORY_S:
        del records[: bisect_right(records, time_s - MEMORY_S, key=_TIME) - 1]


class AxisPath:
    def __init__(self, axis: Axis) -> None:
        self.axis = axis
        self.offered: Ranges = ()  # the speeds that the mount says it takes
        self.stray_deg = 0.0  # how far it has lately left its commanded path
        self._ramps = [Ramp(-1e9, 0.0, 0.0, 0.0)]
        self._pins: list[_Pin] = []
        self.shake = 0.0  # the rms of the commanded rate lately, less any steady acceleration
        self._commanded_s, self._trends = -math.inf, (0.0, 0.0)

    def _commanded(self, time_s: float) -> tuple[float, float]:
        ramp = self._ramps[max(bisect_right(self._ramps, time_s, key=_TIME) - 1, 0)]
        return ramp.at(time_s, self.axis.max_acceleration_deg_s2)

    def command(self, start_s: float, rate: float, lapse_s: float) -> None:
        """Unless another command follows, the mount stops by itself after `lapse_s`."""
        del self._ramps[max(bisect_right(self._ramps, start_s, key=_TIME), 1) :]
        for time_s, goal in ((start_s, rate), (start_s + lapse_s, 0.0)):
            if goal != self._ramps[-1].goal:
                self._ramps.append(Ramp(time_s, *self._commanded(time_s), goal))
        forget(self._ramps, start_s)
        self._note_shake(start_s)

    def _note_shake(self, time_s: float) -> None:
        """Passes the rate through two high-pass filters, and keeps a running mean of the square."""
        elapsed_s, self._commanded_s = max(time_s - self._commanded_s, 0), time_s
        rate, share, (level, slope) = self._commanded(time_s)[1], -math.expm1(-elapsed_s / TREND_S), self._trends
        level += share * (rate - level)
        slope += share * (rate - level - slope)
        self._trends, kept = (level, slope), math.exp(-elapsed_s / SHAKE_S)
        self.shake = math.sqrt(kept * self.shake**2 + (1 - kept) * (rate - level - slope) ** 2)

    def read(self, time_s: float, angle: float) -> None:
        low, high = self.axis.travel_deg
        commanded, slack = self._commanded(time_s)[0], self.axis.backlash_deg / 2
        if not self._pins:
            angle = angle if low <= angle <= high else nearest_turn(angle, (low + high) / 2)
            self._pins.append(_Pin(time_s, angle - commanded, angle, angle))
        elif time_s > (last := self._pins[-1]).time_s:
            angle = nearest_turn(angle, last.motor)
            pin = _Pin(time_s, angle - commanded, angle, clamp(last.load, angle - slack, angle + slack))
            self.stray_deg *= math.exp((last.time_s - time_s) / STRAY_MEMORY_S)
            self.stray_deg += pin.offset - last.offset
            self._pins.append(pin)
            forget(self._pins, time_s)

    def revise(self, axis: Axis, since_s: float, later_s: float) -> None:
        """Works the path out again from `since_s`, for another backlash, and for commands that act `later_s` later."""
        self.axis, stray_deg = axis, self.stray_deg
        kept = max(bisect_right(self._ramps, since_s, key=_TIME), 1)
        self._ramps, ramps = self._ramps[:kept], self._ramps[kept:]
        for ramp in ramps:
            start_s = max(ramp.start_s + later_s, self._ramps[-1].start_s)
            self._ramps.append(Ramp(start_s, *self._commanded(start_s), ramp.goal))
        kept = max(bisect_right(self._pins, since_s + min(later_s, 0), key=_TIME), 1)
        self._pins, pins = self._pins[:kept], self._pins[kept:]
        for pin in pins:
            self.read(pin.time_s, pin.motor)
        self.stray_deg = stray_deg

    def _pins_since(self, time_s: float) -> Floats:
        return np.array(self._pins[max(bisect_right(self._pins, time_s, key=_TIME) - 1, 0) :]).T

    def readings(self, since_s: float) -> tuple[Floats, Floats]:
        """Returns times and angles, from the last reading before `since_s`."""
        times, _, motors, _ = self._pins_since(since_s)
        return times, motors

    def commanded(self, times: Floats) -> Floats:
        """Returns the commanded angle at many times, as `Ramp.at` does for one."""
        ramps = np.array(self._ramps[max(bisect_right(self._ramps, times.min(), key=_TIME) - 1, 0) :]).T
        start_s, angle, rate, goal = ramps[:, np.maximum(np.searchsorted(ramps[0], times, "right") - 1, 0)]
        t, acceleration = np.maximum(times - start_s, 0), self.axis.max_acceleration_deg_s2
        ramp_s = np.minimum(t, abs(goal - rate) / acceleration)
        return angle + rate * t + np.sign(goal - rate) * acceleration * ramp_s * (t - ramp_s / 2)

    def motors(self, times: Floats) -> Floats:
        """Returns the motor's angle at many times."""
        pin_times, offsets, *_ = self._pins_since(times.min())
        return self.commanded(times) + np.interp(times, pin_times, offsets)

    def play(self, time_s: float) -> float:
        """Returns where the load was within its backlash, from -1 to 1, at the last reading before that time."""
        pin = self._pins[max(bisect_right(self._pins, time_s, key=_TIME) - 1, 0)]
        return clamp((pin.load - pin.motor) / (self.axis.backlash_deg / 2 or math.inf), -1, 1)

    def motor(self, time_s: float) -> tuple[float, float]:
        """Returns the motor's angle and rate, at a time since the latest reading."""
        angle, rate = self._commanded(time_s)
        return angle + (self._pins[-1].offset if self._pins else 0.0), rate

    def load(self, time_s: float) -> float:
        """Returns the angle of what the axis carries, which trails the motor by its backlash."""
        motor, pins, slack = self._commanded(time_s)[0], self._pins, self.axis.backlash_deg / 2
        if not pins:
            return motor
        index = bisect_right(pins, time_s, key=_TIME)
        before = pins[max(index - 1, 0)]
        motor += before.offset
        if 0 < index < len(pins):
            after = pins[index]
            motor += (after.offset - before.offset) * (time_s - before.time_s) / (after.time_s - before.time_s)
        return clamp(before.load, motor - slack, motor + slack)
