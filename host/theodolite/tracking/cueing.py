"""A cue on the device's clock, corrected by what the camera has seen."""

import math

from theodolite.motion import velocity_along
from theodolite.sky.chart import stretch
from theodolite.sky.cues import CueData, Elements, make_cue
from theodolite.sky.refraction import Air
from theodolite.station import Site
from theodolite.tracking.finders.cued import RATE_DOUBT
from theodolite.tracking.sky_motion import SkyMotion

PACE_S = 0.3  # of tracking, after which a target's rate is compared with its TLE's
MIN_PACE_DEG_S = 0.05  # any slower, and a star would not seem to stand still


class Cueing:
    def __init__(self, data: CueData, site: Site | None, air: Air) -> None:
        self._cue, self._air, self._orbiting = make_cue(data, site), air, isinstance(data, Elements)
        self.in_utc = self._cue.in_utc
        self._start_s = math.nan  # the cue's time at the device's 0, once that is known
        self._offset = 0j

    def set_utc(self, offset_s: float) -> None:
        """`offset_s` is the Unix time when the device's clock read 0."""
        if self.in_utc:
            self._start_s = offset_s

    def start(self, now_s: float) -> None:
        """A cue without dates counts its seconds from when the mount is first engaged."""
        if not self.in_utc and math.isnan(self._start_s):
            self._start_s = -now_s

    def problem(self, time_s: float) -> str:
        return self._cue.problem(self._start_s + time_s)

    def _predicted(self, cue_time_s: float) -> complex:
        return self._air.apparent(*self._cue.angles(cue_time_s))

    def place(self, time_s: float) -> complex:
        if math.isnan(self._start_s):
            return 0j if self.in_utc else self._predicted(0.0) + self._offset
        return self._predicted(self._start_s + time_s) + self._offset

    def learn(self, motion: SkyMotion) -> bool:
        """Corrects the cue by a held target.

        Returns False if that is a star, which stands still while a TLE moves on.
        """
        if self._orbiting:
            rate = velocity_along(self.place, motion.seen_s)
            if abs(rate) >= MIN_PACE_DEG_S * stretch(motion.seen_at):
                if motion.seen_s - motion.begun_s < PACE_S:
                    return True
                if abs(motion.velocity - rate) >= RATE_DOUBT * abs(rate):
                    return abs(motion.velocity) >= RATE_DOUBT * abs(rate)
                start_s = self._start_s  # kept, as a later correction of the clock would jerk the path
                motion.enter_orbit(lambda time_s: self._predicted(start_s + time_s))
        self._offset += motion.seen_at - self.place(motion.seen_s)
        return True
