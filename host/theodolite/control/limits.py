"""Limits every command by the mount's top rate, its travel and the keep-out cone around the sun.

A rate is allowed only if the mount could hold it until a watchdog stepped in, and then still brake in time.
"""

import cmath
import math

from theodolite.control.steering import BRAKING_SHARE, stoppable
from theodolite.motion.bounds import clamp
from theodolite.mounts import SILENCE_S, Pair
from theodolite.mounts.axis_path import AxisPath, Ramp
from theodolite.mounts.pose import Pose
from theodolite.sky import astronomy
from theodolite.sky.chart import Rotation, separation_deg

SUN_MARGIN_DEG = 1.0  # outside the cone, for the sun's own motion, refraction and the steps of the check
GLARE_DEG = 5.0  # the least that the sun is kept beyond the corners of the picture
SKIRT_DEG = 1.0  # a path runs this much further out again
ROUND_DEG = 20.0  # how far round the cone a detour aims at a time
SUN_SET_DEG = 95.0  # from the zenith
CHECK_STEP_DEG, MAX_CHECKS = 2.0, 200


def _allowed(path: AxisPath, start_s: float, rate: float) -> float:
    axis, angle = path.axis, path.motor(start_s)[0]
    down, up = (
        min(stoppable(room, BRAKING_SHARE * axis.max_acceleration_deg_s2, SILENCE_S), axis.max_rate_deg_s)
        for room in (angle - axis.travel_deg[0], axis.travel_deg[1] - angle)
    )
    if not (ranges := [(step, step) for step in axis.rates_deg_s] or path.offered):
        return clamp(rate, -down, up)
    top = up if rate > 0 else down
    steps = [0.0, *(clamp(abs(rate), low, min(high, top)) for low, high in ranges if low <= top)]
    return math.copysign(min(steps, key=lambda step: abs(step - abs(rate))), rate)


class Limits:
    def __init__(self, pose: Pose) -> None:
        self._pose = pose
        self.utc_offset_s: float | None = None  # the Unix time when the device's clock read 0
        self._sun: complex | None = None
        self.sun_is_up = False  # and is to be avoided
        self._cone_deg, self._corrections = 0.0, -1

    def place_sun(self, now_s: float) -> None:
        """Without an alignment nobody knows where the cone is, so there is none."""
        pose, site = self._pose, self._pose.station.site
        if site and pose.station.avoids_sun and self.utc_offset_s is not None:
            if self._corrections != pose.corrections:
                self._cone_deg = max(site.sun_keep_out_deg, pose.widest_corner_deg + GLARE_DEG) + SUN_MARGIN_DEG
                self._corrections = pose.corrections
            sun = astronomy.sun(site, now_s + self.utc_offset_s)
            self.sun_is_up = separation_deg(sun, 0j) < SUN_SET_DEG
            self._sun = sun if self.sun_is_up and pose.aligned else None

    def skirt(self, boresight: complex, place: complex) -> complex:
        """Returns where to aim for `place`: at it, at the cone's rim if it is inside, or round the cone if it is
        behind.
        """
        if self._sun is None:
            return place
        about_sun, rim = Rotation.towards(self._sun), math.tan(math.radians(self._cone_deg + SKIRT_DEG) / 2)
        goal, here = about_sun.undo(place), about_sun.undo(boresight)
        round_about = cmath.phase(goal * here.conjugate())
        if abs(here) < 1.3 * rim and abs(round_about) > math.radians(ROUND_DEG):
            bearing = cmath.phase(here) + math.copysign(math.radians(ROUND_DEG), round_about)
            return about_sun(cmath.rect(1.15 * rim, bearing))
        return place if abs(goal) >= rim else about_sun(cmath.rect(rim, cmath.phase(goal)))

    def apply(self, now_s: float, rates: Pair) -> Pair:
        start_s = now_s + self._pose.station.mount.delay_s
        first, second = (_allowed(path, start_s, rate) for path, rate in zip(self._pose.paths, rates, strict=True))
        if self._clears_sun(start_s, (first, second)):
            return first, second
        for share in (0.7, 0.4, 0.2, 0.05):
            for one, other in ((first, second), (first, 0), (0, second))[: 3 if share < 0.1 else 1]:
                paths = self._pose.paths
                slower = _allowed(paths[0], start_s, share * one), _allowed(paths[1], start_s, share * other)
                if any(slower) and self._clears_sun(start_s, slower):
                    return slower
        return 0.0, 0.0  # the last command was allowed only because braking from it is safe

    def _clears_sun(self, start_s: float, rates: Pair) -> bool:
        if self._sun is None:
            return True
        courses, lasting_s, speed = [], SILENCE_S, 0.0
        for path, rate in zip(self._pose.paths, rates, strict=True):
            acceleration = path.axis.max_acceleration_deg_s2
            driven = Ramp(0.0, *path.motor(start_s), rate)
            braked = Ramp(SILENCE_S, *driven.at(SILENCE_S, acceleration), 0.0)
            courses.append((driven, braked, acceleration))
            lasting_s = max(lasting_s, SILENCE_S + abs(braked.rate) / acceleration)
            speed += max(abs(driven.rate), abs(rate))

        def distance(t: float, sun: complex = self._sun) -> float:
            axes = ((driven if t < SILENCE_S else braked).at(t, a)[0] for driven, braked, a in courses)
            return separation_deg(self._pose.gimbal.rotation(*axes)(0j), sun)

        # From inside the cone, only the way out is open.
        t, clear = 0.0, distance(0.0)
        least = min(self._cone_deg, clear)
        for _ in range(MAX_CHECKS):
            if t >= lasting_s or not speed:
                return True
            t = min(t + max(clear - self._cone_deg, CHECK_STEP_DEG) / speed, lasting_s)
            if (clear := distance(t)) < least:
                return False
        return False
