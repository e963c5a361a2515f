"""The host's side of the link: report bytes in, estimates and command bytes out. It never sees a frame."""

import math
from collections.abc import Callable, Sequence
from operator import attrgetter

from theodolite.acquire import Finder
from theodolite.errors import InputError
from theodolite.link.commander import Commander, Program
from theodolite.link.decoder import Decoder, Report
from theodolite.methods.auto.method import Auto
from theodolite.methods.base import Method
from theodolite.methods.gilbert import Gilbert
from theodolite.methods.gmm import Gmm
from theodolite.methods.hog import Hog
from theodolite.methods.meanshift import MeanShift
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

METHODS: dict[str, Callable[[Box, int, int, int], Method]] = {
    "auto": Auto,
    "gilbert": Gilbert,
    "gmm": Gmm,
    "meanshift": MeanShift,
    "hog": Hog,
}
PREDICTORS: dict[str, Callable[[complex, float, float], MotionFilter]] = {"kalman": Kalman, "paper": LinearQuadratic}
PLUME_REACH = 1.5  # target sizes; smoke further back has been left behind
PLUME_CONFIDENCE = 0.2  # how far a plume's motion is trusted as that of its hidden target


class Tracker:
    """Send `commands()` before the first frame, and again after each `receive`."""

    def __init__(self, width: int, height: int, start: Sequence[Box] | Finder, options: Options) -> None:
        """`start` is the targets' boxes in the first frame, or a way to find one."""
        self._targets = (len(start) if isinstance(start, Sequence) else 1) + options.plume
        if self._targets > WINDOWS:
            raise InputError(f"give one or two targets, or one and its plume; got {self._targets}")
        if options.plume and options.method != "gilbert":
            raise InputError(f"only the gilbert method has a plume class, not {options.method}")
        self.decoder, self.commander = Decoder(), Commander(Settings(width, height))
        self.status: Report | None = None  # of the latest frame
        self.tracks: list[TargetTrack] = []
        self._width, self._height, self._options = width, height, options
        self._windows_each = WINDOWS // self._targets
        self._frame_s = 0.0
        self._plume_offset = 0j
        self._first_tracked = -math.inf  # reports under commits for earlier frames are the finder's
        self._finder: Finder | None = None
        if isinstance(start, Sequence):
            self._start_tracks(start)
        else:
            self._finder = start

    def _start_tracks(self, boxes: Sequence[Box]) -> None:
        methods = [METHODS[self._options.method](box, self._width, self._height, self._windows_each) for box in boxes]
        if self._options.plume and isinstance(methods[0], Gilbert):
            methods.append(Plume(methods[0]))
        predictor, field = PREDICTORS[self._options.predictor], max(self._width, self._height)
        self.tracks = [TargetTrack(method, predictor(method.box.centre, method.box.sigma, field)) for method in methods]

    def _take_over(self, finder: Finder, frame: int) -> None:
        first, *later = finder.sightings
        box = Box(later[-1].position, finder.size.real, finder.size.imag, from_point=not finder.size_is_known)
        self._start_tracks([box])
        for track in self.tracks:
            track.motion.restart(*first, box.sigma)
            for sighting in later:
                if not track.motion.correct(*sighting, box.sigma / 2, 1.0):
                    track.motion.restart(*sighting, box.sigma)
        self._finder, self._first_tracked = None, frame + COMMAND_DELAY

    def receive(self, data: bytes) -> None:
        # Which window finishes first depends on clock cycles, and must not change the track.
        for report in sorted(self.decoder.feed(data), key=attrgetter("frame", "kind", "window")):
            if report.kind is Kind.STATUS:
                self._begin_frame(report)
            elif not report.damaged and (in_force := self.commander.in_force(report)):
                self._dispatch(report, *in_force)
        if self._finder and self._finder.sightings and self.status:
            self._take_over(self._finder, self.status.frame)
        if self._options.plume and self.tracks and self.status:
            self._tie_plume_to_target(self.status.time_s)

    def _dispatch(self, report: Report, programs: Sequence[Program], age: int) -> None:
        if self._finder:
            self._finder.observe(report, programs[report.window])
        elif report.frame - age >= self._first_tracked:
            target = report.window // self._windows_each
            own = programs[target * self._windows_each :][: self._windows_each]
            self.tracks[target].observe(report, own, age, self._frame_s)

    def _begin_frame(self, status: Report) -> None:
        if self.status is None:
            for track in self.tracks:
                track.motion.restart(status.time_s, track.method.box.centre, track.method.box.sigma)
        elif status.frame > self.status.frame:
            self._frame_s = (status.time_s - self.status.time_s) / (status.frame - self.status.frame)
        self.status = status
        self.commander.acknowledge(status)

    def _tie_plume_to_target(self, time_s: float) -> None:
        """Whichever of the two is held carries the other."""
        (target, plume), (seen, plume_seen) = self.tracks, (estimate.locked for estimate in self.estimates())
        here, there = (track.motion.predict(time_s) for track in self.tracks)
        size = max(target.method.box.width, target.method.box.height)
        if seen and plume_seen and abs(there.position - here.position) < PLUME_REACH * size:
            self._plume_offset = there.position - here.position
        elif plume_seen and not seen and target.state is not State.ACQUISITION:
            target.motion.correct(time_s, there.position - self._plume_offset, size / 4, PLUME_CONFIDENCE)
        elif seen and here.velocity:
            plume.motion.restart(time_s, here.position - size * here.velocity / abs(here.velocity), size / 4)

    def estimates(self) -> list[Estimate]:
        """For the latest frame, from what has arrived so far."""
        if self.status is None:
            return []
        if self._finder:
            return [Estimate.unknown(self.status.frame, self.status.time_s, n) for n in range(self._targets)]
        return [track.estimate(self.status.frame, self.status.time_s, n) for n, track in enumerate(self.tracks)]

    def commands(self) -> bytes:
        frame, time_s = 0, 0.0
        if self.status:
            frame, time_s = self.status.frame + COMMAND_DELAY, self.status.time_s + COMMAND_DELAY * self._frame_s
        programs = self._finder.plan() if self._finder else []
        for track in self.tracks:
            planned = track.method.plan(track.situation(time_s, self._frame_s))
            programs += planned + [Program()] * (self._windows_each - len(planned))
        return self.commander.commit(frame, programs)
