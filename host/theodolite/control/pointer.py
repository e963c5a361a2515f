"""Makes each mount command from the parts of `control`."""

import math

from theodolite.control.aiming import aim
from theodolite.control.jog import Jog
from theodolite.control.limits import Limits
from theodolite.control.optics import OpticsControl
from theodolite.control.proof import Proof
from theodolite.control.safety import Safety
from theodolite.control.steering import Steering
from theodolite.control.supervisor import Supervisor
from theodolite.motion.bounds import clamp
from theodolite.mounts import SILENCE_S, Command
from theodolite.mounts.pose import Pose
from theodolite.sky import Pair
from theodolite.tracking.cueing import Cueing
from theodolite.tracking.statement import Status, TrackStatement

TOP_JOG_DEG_S = 30.0  # overtakes an aircraft that passes 300 m away at 130 m/s
MIN_PERIOD_S, PERIOD_MEMORY = 0.005, 0.99

# What the operator is told that the mount is doing.
MODES = {
    Status.HELD: "tracking",
    Status.COASTING: "coasting",
    Status.CUED: "cued",
    Status.SEARCHING: "searching",
    Status.LOST: "holding",
}
NOT_ALIGNED = "not aligned"


class Pointer:
    """A command takes two calls, `prepare` and then `steer`. Times are on the device's clock.

    `Safety` and the `Supervisor` say whether to move. A jog, the proof or the track gives the rates, and `Limits` has
    the last word on them.
    """

    def __init__(self, pose: Pose, cue: Cueing | None, confirming: bool = False) -> None:
        self.pose, self.safety = pose, Safety(pose, cue)
        self.mode = "stopped"  # for display: "stopped", "jogging", "proving", `NOT_ALIGNED`, or one of `MODES`
        self.supervisor = Supervisor(pose)
        self._proof = Proof(pose, self.supervisor, cued=cue is not None)
        self.period_s = MIN_PERIOD_S  # the longest recent time between commands
        self._jog, self._steering, self._limits, self._optics = Jog(), Steering(pose), Limits(pose), OpticsControl(pose)
        self._prepared_s, self._elapsed_s = math.nan, 0.0
        self._automatic, self._confirming, self._cue = False, confirming, cue

    @property
    def jog_deg_s(self) -> float:
        mount = self.pose.station.mount
        return mount.jog_deg_s or min(TOP_JOG_DEG_S, max(axis.max_rate_deg_s for axis in mount.axes))

    @property
    def wants_sharpness(self) -> bool:
        return self.pose.station.camera.autofocus and self.mode == MODES[Status.HELD]

    def take_sharpness(self, sharpness: float) -> None:
        if self.mode == MODES[Status.HELD]:
            self._optics.take_sharpness(sharpness)

    def set_utc(self, offset_s: float) -> None:
        """`offset_s` is the Unix time when the device's clock read 0."""
        self.safety.knows_utc, self._limits.utc_offset_s = True, offset_s

    def jog(self, now_s: float, x: float, y: float) -> None:
        if self.safety.engaged:
            self._jog.press(now_s, x, y)

    def prepare(self, now_s: float, pictured: bool = True) -> bool:
        """Checks for faults, and returns whether the coming command may go by the track.

        Unless the camera has `pictured` something lately, only a jog moves the mount.
        """
        self._elapsed_s = 0.0 if math.isnan(self._prepared_s) else clamp(now_s - self._prepared_s, 0, SILENCE_S)
        self._prepared_s, self.period_s = now_s, max(self._elapsed_s, PERIOD_MEMORY * self.period_s, MIN_PERIOD_S)
        self.safety.check(now_s)
        if not self.safety.engaged:
            self._jog.cancel()
        self._automatic = self.safety.may_move and pictured and not self._jog.active(now_s)
        return self._automatic

    def steer(self, now_s: float, track: TrackStatement) -> Command:
        command, self.mode = Command(), "stopped"
        self._limits.place_sun(now_s)
        if not self._automatic or self._barred:
            self._proof.interrupt(now_s)
        elif cause := self._supervise(now_s, track):
            self.pose.proved = False
            self.safety.trip(cause)
        if self.safety.may_move and self.pose.reading:
            self.mode, rates = self._choose(now_s, track)
            seen = track.seen if self.pose.proved else None
            searching = self.mode == MODES[Status.SEARCHING]
            optics = self._optics.goals(self.pose.reading.optics, self._elapsed_s, seen, searching)
            command = Command(self._limits.apply(now_s, rates), optics, engaged=True)
        self.pose.command(now_s, command.rates_deg_s)
        return command

    @property
    def _barred(self) -> bool:
        """Whether any move might be towards the sun. Confirming the alignment needs the proving move."""
        return self._limits.sun_is_up and not self.pose.aligned and (self.pose.proved or not self._confirming)

    def _supervise(self, now_s: float, track: TrackStatement) -> str:
        if not self.pose.proved:
            return self._proof.check(now_s, track)
        cause = self.supervisor.watch(now_s, track.samples, track.status is Status.HELD)
        return cause or (self.supervisor.watch_coast(now_s, track.samples) if track.status is Status.COASTING else "")

    def _choose(self, now_s: float, track: TrackStatement) -> tuple[str, Pair]:
        """Returns the mode and the rates."""
        if self._jog.active(now_s):
            return "jogging", self._jog.rates(self.jog_deg_s)
        if not self._automatic:
            return MODES[Status.LOST], (0.0, 0.0)
        if self._barred:
            return NOT_ALIGNED, (0.0, 0.0)
        if not self.pose.proved and (rates := self._proof.rates(now_s, track, self._cue_pace(now_s))):
            return "proving", rates
        return MODES[track.status], self._follow(now_s, track)

    def _cue_pace(self, now_s: float) -> Pair | None:
        if not (self._cue and self.pose.aligned):
            return None
        return self._steering.rates(now_s, self._cue.place, self.period_s, closes=False)

    def _follow(self, now_s: float, statement: TrackStatement) -> Pair:
        path, boresight = aim(statement, self.pose.field_deg), self.pose.boresight(now_s)
        if path is None and self._limits.skirt(boresight, boresight) == boresight:
            return 0.0, 0.0
        wanted = path or (lambda _: boresight)  # even with nothing to follow, the mount must get out of the sun's way
        return self._steering.rates(now_s, lambda t: self._limits.skirt(boresight, wanted(t)), self.period_s)
