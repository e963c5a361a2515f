"""The board's two motor drivers, as smooth motion."""

import math

from theodolite_hdl.protocol.service import AXES, BRAKE_TICKS, RAMP_HZ, RATE_BITS, SILENCE_TICK_US, Axes, Drive

_RATE_UNIT_S = (1 << RATE_BITS) / 1e6
_SILENCE_S = BRAKE_TICKS * SILENCE_TICK_US / 1e6


class Motors:
    def __init__(self) -> None:
        self.positions, self.rates = [0.0] * AXES, [0.0] * AXES  # steps, and steps a second
        self.drive: Drive | None = None
        self._time_s = self._driven_s = 0.0

    def take(self, drive: Drive, time_s: float) -> None:
        self.advance(time_s)
        self.drive, self._driven_s = drive, time_s

    def advance(self, time_s: float) -> Axes:
        elapsed_s, self._time_s, silent = time_s - self._time_s, time_s, time_s - self._driven_s > _SILENCE_S
        drive = self.drive or Drive()
        for axis in range(AXES if drive.enable else 0):
            wanted = 0.0 if silent else drive.rates[axis] / _RATE_UNIT_S
            acceleration = RAMP_HZ / ((drive.brakes if silent else drive.ramps)[axis] + 1) / _RATE_UNIT_S
            ramp_s = min(abs(wanted - self.rates[axis]) / acceleration, elapsed_s)
            gained = math.copysign(acceleration * ramp_s, wanted - self.rates[axis])
            self.positions[axis] += self.rates[axis] * elapsed_s + gained * (elapsed_s - ramp_s / 2)
            self.rates[axis] += gained
        return Axes(tuple(map(round, self.positions)), silent=silent)
