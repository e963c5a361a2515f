"""The host's side of the link: report bytes in, estimates and command bytes out. It never sees a frame."""

from collections.abc import Callable, Sequence

from theodolite.errors import InputError
from theodolite.link.commander import Commander, Program
from theodolite.link.decoder import Decoder, Report
from theodolite.methods.base import Method
from theodolite.methods.gilbert import Gilbert
from theodolite.methods.plume import Plume
from theodolite.motion import MotionFilter
from theodolite.motion.blend import LinearQuadratic
from theodolite.motion.kalman import Kalman
from theodolite.options import Options
from theodolite.states import State
from theodolite.target_track import Estimate, TargetTrack
from theodolite.targets import Box
from theodolite_hdl.protocol.commands import COMMAND_DELAY
from theodolite_hdl.protocol.registers import WINDOWS, Settings
from theodolite_hdl.protocol.reports import Kind

METHODS: dict[str, Callable[[Box, int, int, int], Method]] = {"gilbert": Gilbert}
PREDICTORS: dict[str, Callable[[complex, float, float], MotionFilter]] = {"kalman": Kalman, "paper": LinearQuadratic}
PLUME_REACH = 1.5  # target sizes; smoke further back has been left behind
PLUME_CONFIDENCE = 0.2  # how far a plume's motion is trusted as that of its hidden target


class Tracker:
    """Send `commands()` before the first frame, and again after each `receive`."""

    def __init__(self, width: int, height: int, boxes: Sequence[Box], options: Options) -> None:
        targets = len(boxes) + options.plume
        if not boxes or targets > WINDOWS:
            raise InputError(f"give one or two targets, or one and its plume; got {targets}")
        self.decoder, self.commander = Decoder(), Commander(Settings(width, height))
        self._windows_each = WINDOWS // targets
        methods = [METHODS[options.method](box, width, height, self._windows_each) for box in boxes]
        if options.plume:
            if not isinstance(methods[0], Gilbert):
                raise InputError(f"only the gilbert method has a plume class, not {options.method}")
            methods.append(Plume(methods[0]))

        def motion(box: Box) -> MotionFilter:
            return PREDICTORS[options.predictor](box.centre, max(box.width, box.height) / 8, max(width, height))

        self.tracks = [TargetTrack(method, motion(method.box)) for method in methods]
        self.status: Report | None = None  # of the latest frame
        self._frame_s = 0.0
        self._plume_offset = 0j if options.plume else None

    def receive(self, data: bytes) -> None:
        for report in self.decoder.feed(data):
            if report.kind is Kind.STATUS:
                self._begin_frame(report)
                continue
            target = report.window // self._windows_each
            if not report.damaged and (in_force := self.commander.in_force(report, report.window)):
                self.tracks[target].observe(report, *in_force, self._frame_s)
        if self._plume_offset is not None and self.status:
            self._tie_plume_to_target(self.status.time_s, self._plume_offset)

    def _begin_frame(self, status: Report) -> None:
        if self.status is None:
            for track in self.tracks:
                box = track.method.box
                track.motion.restart(status.time_s, box.centre, max(box.width, box.height) / 8)
        elif status.frame > self.status.frame:
            self._frame_s = (status.time_s - self.status.time_s) / (status.frame - self.status.frame)
        self.status = status
        self.commander.acknowledge(status)

    def _tie_plume_to_target(self, time_s: float, offset: complex) -> None:
        """Whichever of the two is held carries the other."""
        (target, plume), (seen, plume_seen) = self.tracks, (estimate.locked for estimate in self.estimates())
        here, there = (track.motion.predict(time_s) for track in self.tracks)
        size = max(target.method.box.width, target.method.box.height)
        if seen and plume_seen and abs(there.position - here.position) < PLUME_REACH * size:
            self._plume_offset = there.position - here.position
        elif plume_seen and not seen and target.state is not State.ACQUISITION:
            target.motion.correct(time_s, there.position - offset, size / 4, PLUME_CONFIDENCE)
        elif seen and here.velocity:
            plume.motion.restart(time_s, here.position - size * here.velocity / abs(here.velocity), size / 4)

    def estimates(self) -> list[Estimate]:
        """For the latest frame, from what has arrived so far."""
        if self.status is None:
            return []
        return [track.estimate(self.status.frame, self.status.time_s, n) for n, track in enumerate(self.tracks)]

    def commands(self) -> bytes:
        frame, time_s = 0, 0.0
        if self.status:
            frame, time_s = self.status.frame + COMMAND_DELAY, self.status.time_s + COMMAND_DELAY * self._frame_s
        programs: list[Program] = []
        for track in self.tracks:
            planned = track.method.plan(track.situation(time_s, self._frame_s))
            programs += planned + [Program()] * (self._windows_each - len(planned))
        return self.commander.commit(frame, programs)
