"""Decides whether the mount may move at all. It never computes a rate."""

import math

from theodolite.control.diagnosis import disobeys
from theodolite.mounts.pose import Pose
from theodolite.tracking.cueing import Cueing

STALE_S = 1.5  # without a reading
STRAY_DEG, STRAY_S = 1.0, 0.15  # an axis may be off its commanded path by this much, and this long at its top rate

NO_SITE = "the sun cannot be avoided without a [site]; give one, or set `avoid_sun = false` under [mount]"


class Safety:
    """The operator engages the mount. A stop or a fault disengages it, and `fault` then gives the reason."""

    def __init__(self, pose: Pose, cue: Cueing | None) -> None:
        self.engaged, self.fault = False, ""
        self.knows_utc = False
        self._pose, self._cue = pose, cue
        self._needs_utc = bool(pose.station.site or (cue and cue.in_utc))
        self._engaged_s = math.nan

    def engage(self) -> None:
        if not self.engaged:
            self.engaged, self.fault, self._engaged_s = True, "", math.nan

    def stop(self) -> None:
        self.engaged = False

    def trip(self, fault: str) -> None:
        self.engaged, self.fault = False, fault

    @property
    def starting(self) -> bool:
        """True between `engage` and the first `check`."""
        return self.engaged and math.isnan(self._engaged_s)

    @property
    def may_move(self) -> bool:
        return self.engaged and self._pose.reading is not None and self._has_time

    def check(self, now_s: float) -> None:
        """Looks for a fault. It is called before every command."""
        if self.starting:
            self._engaged_s = now_s
            for path in self._pose.paths:
                path.stray_deg = 0.0
        if self.engaged and (fault := self._find_fault(now_s)):
            self.trip(fault)

    @property
    def _has_time(self) -> bool:
        return self.knows_utc or not self._needs_utc

    def _find_fault(self, now_s: float) -> str:
        reading, station = self._pose.reading, self._pose.station
        if station.avoids_sun and not station.site:
            return NO_SITE
        if reading and reading.fault and reading.now_s > self._engaged_s:
            return reading.fault
        if now_s - max(reading.now_s if reading else -math.inf, self._engaged_s) > STALE_S:
            return "the mount does not report its angles"
        if not self._has_time:
            return "the time is not known" if now_s - self._engaged_s > STALE_S else ""
        for axis, path in enumerate(self._pose.paths):
            if abs(path.stray_deg) > STRAY_DEG + STRAY_S * path.axis.max_rate_deg_s:
                return disobeys(axis)
        return self._cue.problem(now_s) if self._cue and now_s == self._engaged_s else ""
