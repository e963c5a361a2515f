"""Models one axis's angle at any time: the path that it was commanded along, corrected by its readings."""

import math
from bisect import bisect_right
from operator import itemgetter
from typing import NamedTuple

from theodolite.motion.bounds import clamp
from theodolite.mounts import Ranges
from theodolite.sky.chart import nearest_turn
from theodolite.station import Axis

MEMORY_S = 12.0  # a target may be picked on a picture this old
STRAY_MEMORY_S = 1.0

_TIME = itemgetter(0)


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
