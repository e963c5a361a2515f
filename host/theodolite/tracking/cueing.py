"""A cue on the device's clock, corrected by what the camera has seen."""

import math
from typing import Any

from theodolite.motion import velocity_along
from theodolite.sky.chart import stretch
from theodolite.sky.cues import make_cue
from theodolite.sky.refraction import Air
from theodolite.station import Site
from theodolite.tracking.finders.cued import RATE_DOUBT
from theodolite.tracking.sky_motion import SkyMotion

PACE_S = 0.3  # of tracking, after which a target's rate is compared with its TLE's
MIN_PACE_DEG_S = 0.05  # any slower, and a star would not seem to stand still


class Cueing:
    def __init__(self, values: dict[str, Any], site: Site | None, air: Air) -> None:
        self._cue, self._air, self._orbiting = make_cue(values, site), air, "tle" in values
        self.in_utc = self._cue.in_utc
        self.restart()

    def restart(self) -> None:
        self.start_s = math.nan  # the cue's time at the device's 0, once that is known
        self._offset = 0j

    def problem(self, time_s: float) -> str:
        return self._cue.problem(self.start_s + time_s)

    def _foretold(self, cue_time_s: float) -> complex:
        return self._air.apparent(*self._cue.angles(cue_time_s))

    def place(self, time_s: float) -> complex:
        if math.isnan(self.start_s):
            return 0j if self.in_utc else self._foretold(0.0) + self._offset
        return self._foretold(self.start_s + time_s) + self._offset

    def learn(self, motion: SkyMotion) -> bool:
        """From a target that is held. False if it is a star: it stands still while a TLE moves on."""
        if self._orbiting:
            rate = velocity_along(self.place, motion.seen_s)
            if abs(rate) >= MIN_PACE_DEG_S * stretch(motion.seen_at):
                if motion.seen_s - motion.begun_s < PACE_S:
                    return True
                if abs(motion.velocity - rate) >= RATE_DOUBT * abs(rate):
                    return abs(motion.velocity) >= RATE_DOUBT * abs(rate)
                start_s = self.start_s  # kept, as a later correction of the clock would jerk the path
                motion.enter_orbit(lambda time_s: self._foretold(start_s + time_s))
        self._offset += motion.seen_at - self.place(motion.seen_s)
        return True
