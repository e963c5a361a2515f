"""Relates the device's microsecond counter to the host's clock and to UTC."""

from collections import deque
from typing import NamedTuple

import numpy as np

from theodolite.link.decoder import Unwrapper
from theodolite.session.events import Utc
from theodolite_hdl.protocol.service import PULSE_BITS

SLOTS, MIN_SLOTS = 120, 10  # seconds over which drift is fitted
MAX_DRIFT = 500e-6  # no crystal is further out
JUMP_S = 0.005
PULSES, HOLDOVER_S = 8, 60.0


class _Sample(NamedTuple):
    device_s: float
    host_s: float
    round_trip_s: float


class Clock:
    """The run's time is the device's, counted from `zero` and carried on over resets."""

    def __init__(self) -> None:
        self.time_s, self.counter = 0.0, 0  # at the latest answer
        self._samples: deque[_Sample] = deque(maxlen=SLOTS)  # of each second, the one with the shortest round trip
        self._pulses: deque[float] = deque(maxlen=PULSES)
        self._rate, self._host_at_zero = 1.0, 0.0
        self._floor: float | None = None
        self.restart()

    def restart(self) -> None:
        """Forgets the fit, as the device's counter may have begun again."""
        self._samples.clear()
        self._pulses.clear()
        self._unwrap = Unwrapper(32)
        self._origin_us: int | None = None
        self._pulse: int | None = None

    def zero(self) -> None:
        """Makes the next answer count as time 0."""
        self.restart()
        self._floor = None

    def now(self, host_s: float) -> float:
        """Converts the host's time to the run's. The result never goes back."""
        if self._floor is None:
            return 0.0
        self._floor = max((host_s - self._host_at_zero) / self._rate, self._floor)
        return self._floor

    def observe(self, counter: int, pulse: int, sent_s: float, answered_s: float) -> None:
        host_s = (sent_s + answered_s) / 2
        if counter - self.counter & 1 << 31:  # it has gone back
            self.restart()
        microseconds = self._unwrap(counter)
        if self._origin_us is None:
            self._origin_us = microseconds - round(1e6 * self.now(host_s))
            self._floor = self._floor or 0.0
        self.time_s, self.counter = (microseconds - self._origin_us) / 1e6, counter
        self._fit(_Sample(self.time_s, host_s, answered_s - sent_s))
        if self._pulse not in (None, pulse):
            self._take_pulse(self.time_s - (counter - pulse) % (1 << PULSE_BITS) / 1e6)
        self._pulse = pulse

    def _fit(self, new: _Sample) -> None:
        samples = self._samples
        error = new.host_s - self._host_at_zero - self._rate * new.device_s
        if samples and abs(error) > JUMP_S + new.round_trip_s + min(sample.round_trip_s for sample in samples):
            samples.clear()  # the host has been asleep
        if samples and int(samples[-1].device_s) == int(new.device_s):
            if new.round_trip_s >= samples[-1].round_trip_s:
                return
            samples.pop()
        samples.append(new)
        device, host, round_trips = np.array(samples).T
        weights = 1 / (round_trips + 1e-4) ** 2
        device_mean, host_mean = (float(np.average(times, weights=weights)) for times in (device, host))
        if len(samples) >= MIN_SLOTS:
            lever = weights * (device - device_mean)
            slope = lever @ (host - host_mean) / (lever @ (device - device_mean))
            self._rate = float(np.clip(slope, 1 - MAX_DRIFT, 1 + MAX_DRIFT))
        self._host_at_zero = host_mean - self._rate * device_mean

    def _take_pulse(self, time_s: float) -> None:
        """An edge that is not a whole number of seconds after the last is noise, unless there is no better."""
        gap = time_s - self._pulses[-1] if self._pulses else 0.0
        if not (round(gap) and abs(gap - round(gap)) < MAX_DRIFT * min(gap, HOLDOVER_S)):
            if self.has_pulses and gap < 3:
                return
            self._pulses.clear()
        self._pulses.append(time_s)

    @property
    def has_pulses(self) -> bool:
        return len(self._pulses) > 2 and self.time_s - self._pulses[-1] < HOLDOVER_S

    def utc(self, host_to_utc_s: float) -> Utc:
        """With pulses, the host's clock only names the second, so it must be right to within half of one."""
        utc = Utc(self.time_s, self._host_at_zero + self._rate * self.time_s + host_to_utc_s, self._rate)
        if not self.has_pulses:
            return utc
        ages = np.array(self._pulses) - self._pulses[-1]
        rate, fraction = np.polyfit(ages, ages.round(), 1).tolist()
        return Utc(
            self.time_s, round(utc.at(self._pulses[-1])) + (fraction + rate * (self.time_s - self._pulses[-1])), rate
        )
