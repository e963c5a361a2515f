"""Takes the mount through its proof: it waits for a target, makes the proving move, and asks for the verdict."""

import math

from theodolite.control.proving import SIZES, ProvingMove
from theodolite.control.supervisor import Supervisor
from theodolite.mounts.pose import Pose
from theodolite.sky import Pair
from theodolite.tracking.statement import Status, TrackStatement, since

PACE_UNSEEN_S, PACE_UNSEEN_FRAMES = 0.1, 3  # the mount keeps pace with an unseen target no longer than both
SETTLE_S = 0.05

LOST = (
    "the target was lost in the proving move: an axis may be backwards, swapped or stalled, or the camera turned; "
    "engage on something that stands still"
)
UNCLEAR = (
    "the proving move does not show clearly in the picture: the mount may have no room, or its delay may be far out; "
    "engage on something that stands still, or run `calibrate`"
)


class Proof:
    def __init__(self, pose: Pose, supervisor: Supervisor, cued: bool) -> None:
        """With a cue, a target that is lost is no fault, as it may have been a star."""
        self._pose, self._supervisor, self._cued = pose, supervisor, cued
        self._move: ProvingMove | None = None
        self._steady_s, self._failures = -math.inf, 0
        self._keeps_going = False  # while the target is watched, as it was found on the move

    def interrupt(self, now_s: float) -> None:
        """The operator has stopped or jogged the mount. The proof starts again once the picture has settled."""
        if any(path.motor(now_s)[1] for path in self._pose.paths):
            self._steady_s = now_s + SETTLE_S + self._pose.blind_s
        self._move, self._failures, self._keeps_going = None, 0, False

    def check(self, now_s: float, track: TrackStatement) -> str:
        """Begins or ends the move if it is time to. Returns a cause to stop the mount, or else an empty string."""
        pose, move = self._pose, self._move
        if move and not (track.samples and track.samples[0].stamp_s <= move.since_s):  # another target, or none
            self._end(now_s)
        if not (move := self._move):
            self._keeps_going |= self._cued and track.status is not Status.HELD
            if track.status is Status.HELD:
                samples = since(track.samples, max(self._steady_s, now_s - pose.frame_s * 5 - 2 * SETTLE_S))
                self._move = ProvingMove.begin(pose, now_s, samples, self._failures)
            return ""
        cause = self._supervisor.judge(now_s, since(track.samples, move.since_s), move)
        if cause is None:
            return ""
        self._end(now_s)
        if cause or pose.proved:
            self._failures = 0
            return cause
        if not self._in_sight(now_s, track):
            return "" if self._cued else LOST
        self._failures += 1
        return UNCLEAR if self._failures == len(SIZES) else ""

    def _end(self, now_s: float) -> None:
        self._move, self._steady_s = None, now_s + SETTLE_S + self._pose.blind_s
        self._keeps_going = False

    def _in_sight(self, now_s: float, track: TrackStatement) -> bool:
        patience_s = max(PACE_UNSEEN_S, (PACE_UNSEEN_FRAMES + 1) * self._pose.frame_s)
        return bool(track.samples) and now_s - track.samples[-1].stamp_s < patience_s

    def rates(self, now_s: float, track: TrackStatement, cue_pace: Pair | None) -> Pair | None:
        """Returns None while there is no target to prove the mount on. `cue_pace` is the axes' rates along a cue."""
        if self._move:
            return self._move.rates(now_s, self._in_sight(now_s, track), cue_pace)
        if track.status is not Status.HELD:
            return None
        start_s = now_s + self._pose.station.mount.delay_s
        first, second = (path.motor(start_s)[1] * self._keeps_going for path in self._pose.paths)
        return first, second
