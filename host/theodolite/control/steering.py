"""Computes axis rates that keep the boresight on a path: feed-forward of its rate, plus a term to close the gap."""

import cmath
import math

from theodolite.motion.bounds import clamp
from theodolite.mounts import Pair
from theodolite.mounts.pose import Pose
from theodolite.sky.chart import Path, angles, nearest_turn
from theodolite.station import MountSettings

BRAKING_SHARE = 0.7  # of an axis's acceleration; the rest is for the target's
MIN_REACTION_S = 0.01
TAKE_UP_S = 0.2  # backlash is taken up in full at the rate that would cross it in this time
LEAD_SHARES = (0.5, 0.8, 1.0, 1.2, 1.5, 2.0, 3.0)  # of the time to the closest approach to the first axis
KEYHOLE_DEG = 30.0


def stoppable(distance: float, acceleration: float, reaction_s: float) -> float:
    """Returns the highest rate that can be held for `reaction_s` and still be braked within `distance`."""
    coast = acceleration * reaction_s
    return math.sqrt(coast**2 + 2 * acceleration * max(distance, 0)) - coast


class Steering:
    def __init__(self, pose: Pose) -> None:
        self._pose = pose

    @property
    def _mount(self) -> MountSettings:
        return self._pose.station.mount

    def rates(self, now_s: float, path: Path, period_s: float, closes: bool = True) -> Pair:
        """Returns the rates for a command that is sent now, and holds for `period_s`.

        Unless it `closes` the gap to the path, the mount only keeps pace with it.
        """
        start_s = now_s + self._mount.delay_s
        motors = [axis.motor(start_s)[0] for axis in self._pose.paths]
        here, there = (self._pose.gimbal.local(path(time_s)) for time_s in (start_s, start_s + period_s))
        velocity = (there - here) / period_s
        goal, over = min(
            ((self._goal(here, velocity, motors[0], over, motors[0]), over) for over in (False, True)),
            key=lambda way: self._cost(way[0], motors),
        )
        later = self._goal(there, velocity, goal[0], over, motors[0], rewind=False)
        reaction_s = max(self._mount.delay_s + MIN_REACTION_S, period_s)
        rates = []
        for axis, motor, angle, after in zip(self._mount.axes, motors, goal, later, strict=True):
            rate = (after - angle) / period_s
            gap = angle - motor + clamp(rate * TAKE_UP_S, -axis.backlash_deg, axis.backlash_deg) / 2
            closing = stoppable(abs(gap), BRAKING_SHARE * axis.max_acceleration_deg_s2, reaction_s)
            rates.append(rate + closes * math.copysign(closing, gap))
        return rates[0], rates[1]

    def _cost(self, goal: Pair, motors: list[float]) -> tuple[float, float]:
        """Ranks a goal by how far it is outside the travel, and then by how long it takes to reach."""
        axes = list(zip(self._mount.axes, goal, motors, strict=True))
        outside = sum(abs(angle - clamp(angle, *axis.travel_deg)) for axis, angle, _ in axes)
        return outside, max(abs(angle - motor) / axis.max_rate_deg_s for axis, angle, motor in axes)

    def _goal(
        self, local: complex, velocity: complex, near: float, over: bool, motor: float, rewind: bool = True
    ) -> Pair:
        """Returns the axes' angles. With `over`, the second axis has gone over the top and the first faces away."""
        bearing, height = angles(local)
        first, _ = self._pose.gimbal.from_local(bearing + 180 * over, 0)
        first = nearest_turn(first, near)
        if height > 90 - KEYHOLE_DEG:
            # While the first axis is off the target's bearing, the nearest that the second can come is higher up.
            off = math.radians(first - motor)
            height = math.degrees(math.atan2(math.tan(math.radians(height)), max(math.cos(off), 0)))
            if self._mount.second.travel_deg[1] < self._pose.gimbal.from_local(0, 90 + KEYHOLE_DEG)[1]:
                first += self._lead(local, velocity)  # it cannot go over the top
        low, high = self._mount.first.travel_deg
        unwound = first + 360 * (first < low) - 360 * (first > high)
        if rewind and low <= unwound <= high:
            first = unwound
        second = self._pose.gimbal.from_local(0, 180 - height if over else height)[1]
        # South of the equator, a German mount's tube goes over the pole at -90.
        return first, nearest_turn(second, sum(self._mount.second.travel_deg) / 2)

    def _lead(self, local: complex, velocity: complex) -> float:
        """Returns how far the first axis should lead a pass that is too fast for it, to share the error before and
        after.
        """
        limit, approach = self._mount.first.max_rate_deg_s, -(local * velocity.conjugate())
        if approach.real <= 0 or math.degrees(abs(velocity) ** 2) <= limit * abs(approach.imag):
            return 0.0
        waits = [share * approach.real / abs(velocity) ** 2 for share in LEAD_SHARES]
        turns = [-math.degrees(cmath.phase(1 + velocity * wait / local)) for wait in waits]
        shortfall = max(abs(turn) - limit * wait for turn, wait in zip(turns, waits, strict=True))
        return math.copysign(max(shortfall, 0) / 2, turns[-1])
