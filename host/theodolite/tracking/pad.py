"""The launch cue: while a rocket is hidden on its pad, the mount leans upwards as if it had lifted off.

Smoke or a passer-by can hide a rocket that has not moved, so the pad is kept in the picture. The mount goes further
only when the rocket has been seen to climb. A slow station would see that too late, so it climbs on for its delay.
"""

from theodolite.mounts.pose import Pose
from theodolite.sky.chart import separation_deg
from theodolite.tracking.courses import GRAVITY, Launch
from theodolite.tracking.sky_motion import SkyMotion
from theodolite.tracking.track import TargetTrack

ARMING_S = 0.4  # of unbroken lock; the slew that centres a rocket may blur it away for a moment
MISSES, VANISHED, WAIT_S = 2, 0.25, 1.0  # frames, confidence and seconds
LEAN = 0.88  # of the way from the middle of the picture to its nearer edge, which the pad may sink
LOCKING_FRAMES = 4  # that it takes to be sure of a rocket that has come out of its smoke
QUICK_S = 0.125  # a station that locks and acts within this can wait for the rocket, and still catch it
REACH = 0.05  # fields of view; a rocket that is seen further from its pad has left it


class Pad:
    def __init__(self, motion: SkyMotion, acceleration_g: float, distance_m: float, aspect: float) -> None:
        """`aspect` is the picture's shorter side over its width."""
        self.motion, self.occupied = motion, True
        self._place, self._climb = motion.seen_at, acceleration_g * GRAVITY / distance_m
        self._lean = LEAN * aspect / 2
        self._steady_s: float | None = None
        self._proved = False

    @property
    def armed(self) -> bool:
        steady = self._steady_s is not None and self.motion.seen_s - self._steady_s >= ARMING_S
        return self._proved and self.occupied and steady

    def watch(self, now_s: float, track: TargetTrack, period_s: float, pose: Pose) -> None:
        motion, missed = self.motion, track.missed
        if not self._proved:  # until then, the pose may put the pad anywhere
            self._place, self._proved = motion.seen_at, pose.proved
        self.occupied &= separation_deg(self._place, motion.seen_at) < REACH * pose.field_deg
        if not self.occupied:
            return
        if not missed:
            self._steady_s = motion.seen_s if self._steady_s is None else self._steady_s
        elif not self.armed or now_s - motion.seen_s > WAIT_S:
            self._steady_s, motion.course = None, Launch(now_s, motion.seen_at, 0.0)  # wait at the pad
        elif missed >= MISSES and track.confidence < VANISHED and not isinstance(motion.course, Launch):
            ceiling_deg = self._lean * pose.field_deg
            overrun_s = max(pose.blind_s + LOCKING_FRAMES * pose.frame_s - QUICK_S, 0)
            motion.course = Launch(motion.seen_s + period_s / 2, motion.seen_at, self._climb, ceiling_deg, overrun_s)
