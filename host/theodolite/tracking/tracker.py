"""Owns the tracks, shares the device's windows among them, and hands each its reports. It never sees a picture."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from theodolite.errors import InputError
from theodolite.link.commander import Program
from theodolite.link.decoder import Report
from theodolite.methods import method_class
from theodolite.methods.base import Method
from theodolite.methods.box import Box, box_in_picture
from theodolite.methods.gilbert import Gilbert
from theodolite.methods.plume import Plume
from theodolite.methods.states import State
from theodolite.motion import MotionFilter
from theodolite.motion.blend import LinearQuadratic
from theodolite.motion.kalman import Kalman
from theodolite.options import Options
from theodolite.tracking.finders import Finder
from theodolite.tracking.track import Estimate, TargetTrack
from theodolite_hdl.protocol.registers import WINDOWS
from theodolite_hdl.protocol.reports import Kind

if TYPE_CHECKING:
    from theodolite.tracking.sky_tracker import SkyTracker

Predictor = Callable[[complex, float, float], MotionFilter]  # from a position, its sigma and the field of view
PREDICTORS: dict[str, Predictor] = {"kalman": Kalman, "paper": LinearQuadratic}
PLUME_REACH = 1.5  # target sizes; smoke further back has been left behind
PLUME_CONFIDENCE = 0.2  # how far a plume's motion is trusted as that of its hidden target


class Duty(NamedTuple):
    """The track or finder that a window works for in a commit, and all the programs that this owner has in it."""

    owner: TargetTrack | Finder | None
    programs: Sequence[Program]

    def program(self, window: int) -> Program:
        return self.programs[window % len(self.programs)]


class Tracker:
    """Makes and drops every track. With a mount, `sky` filters the targets in azimuth and elevation.

    `new_finder` gives what should look for a target while there is none, if anything should.
    """

    def __init__(
        self,
        width: int,
        height: int,
        options: Options,
        credit: int,
        new_finder: Callable[[], Finder | None],
        sky: SkyTracker | None = None,
    ) -> None:
        self._method_class = method_class(options.method)
        if options.plume and options.method != "gilbert":
            raise InputError(f"only the gilbert method has a plume class, not {options.method}")
        self.tracks: dict[int, TargetTrack] = {}  # by target
        self.finder: Finder | None = None  # looks for target 0 while it has no track
        self.notices: list[str] = []  # for the operator; whoever passes them on empties the list
        self._replaced: dict[int, TargetTrack] = {}  # comes back if the pick that replaced it was of nothing
        self._unfound: set[int] = set()  # targets whose pick was of nothing, which still get their rows
        self._waits: dict[int, bool] = {}  # by target, as given to `pick`
        self._found: TargetTrack | None = None  # the latest that a finder began
        self.frame_s = 0.0  # the measured time between frames
        self._width, self._height, self._options, self._credit = width, height, options, credit
        self._new_finder, self._sky = new_finder, sky
        self._motion: Predictor = sky.new_motion if sky else PREDICTORS[options.predictor]
        self._plume_offset = 0j
        self.seeking = True  # a finder may look for a target
        self._look_for_target()

    def pick(self, target: int, place: Sequence[float], time_s: float | None, waits: bool = False) -> None:
        """Follows what was in a box, or at a point, at `time_s`. With no time, `begin` gives it later.

        If it `waits`, an empty place is watched until something enters it.
        """
        self._waits[target] = waits
        self._start_track(target, box_in_picture(place, self._width, self._height), time_s)

    @property
    def followed(self) -> TargetTrack | None:
        """The track for a mount to follow. A pick moves nothing until its target has been seen."""
        track = self.tracks.get(0)
        return track if track and track.has_locked else self._replaced.get(0)

    def _look_for_target(self) -> None:
        self.finder = None
        if self.seeking and 0 not in self.tracks:
            self.finder = self._new_finder()
        if self._sky and 0 not in self.tracks:
            self._sky.given_up = False
            self.finder = self.finder or (self._sky.new_finder() if self.seeking else None)
        self._share_windows()

    def seek(self, wanted: bool) -> None:
        """Allows or forbids the taking of a target that nobody has picked."""
        self.seeking = wanted
        if self._sky:
            self._sky.seeking = wanted
        self._look_for_target()

    def _start_track(self, target: int, box: Box, time_s: float | None) -> None:
        if not 0 <= target < WINDOWS - self._options.plume:
            raise InputError(f"give one or two targets, or one and its plume; got {target + 1 + self._options.plume}")
        methods = {target: self._method_class(box, self._width, self._height, WINDOWS)}
        if self._options.plume and isinstance(source := methods[target], Gilbert):
            methods[1] = Plume(source)
        for number, method in methods.items():
            method.credit, method.picked_s = self._credit, time_s
            if (old := self.tracks.get(number)) and old.has_locked:
                self._replaced[number] = old
            # A second pick of the same target must not lose what is known of its motion.
            same = old and old.has_locked and time_s is not None and old.covers(box.centre, time_s)
            motion = old.motion if old and same else self._new_motion(box.centre, box.sigma, time_s)
            self.tracks[number] = TargetTrack(method, motion, self._sky.scene_shift if self._sky else None)
        if target == 0:
            self.finder = None
        self._share_windows()

    def _new_motion(self, position: complex, sigma: float, time_s: float | None) -> MotionFilter:
        motion = self._motion(position, sigma, max(self._width, self._height))
        if time_s is not None:
            motion.restart(time_s, position, sigma)
        return motion

    def forget_motion(self, time_s: float) -> None:
        """Replaces every filter, so that each target is looked for where it was last seen."""
        self._replaced.clear()
        for track in self.tracks.values():
            track.motion = self._new_motion(track.held.position, track.method.box.sigma, time_s)
        self._look_for_target()

    def release(self, target: int) -> None:
        self.tracks = {n: track for n, track in self.tracks.items() if n != target and not self._options.plume}
        self._unfound.discard(target)
        self._waits.pop(target, None)
        self._replaced = {n: track for n, track in self._replaced.items() if n in self.tracks}
        self._look_for_target()

    def _share_windows(self) -> None:
        self.tracks = dict(sorted(self.tracks.items()))
        users: list[Method | Finder] = [track.method for track in self.tracks.values()]
        users += [self.finder] if self.finder else []
        for user in users:
            user.windows = WINDOWS // len(users)

    def begin(self, time_s: float) -> None:
        """Starts the filters at the time of the first frame."""
        for track in self.tracks.values():
            track.motion.restart(time_s, track.method.box.centre, track.method.box.sigma)

    def plan(self, time_s: float) -> list[Duty]:
        """Returns a duty for each window, for the frame at `time_s`."""
        duties = [Duty(self.finder, self.finder.plan())] * self.finder.windows if self.finder else []
        for track in self.tracks.values():
            planned, windows = track.method.plan(track.situation(time_s, self.frame_s)), track.method.windows
            duties += [Duty(track, planned + [Program()] * (windows - len(planned)))] * windows
        return duties or [Duty(None, [Program()])] * WINDOWS

    def observe(self, report: Report, duty: Duty, age: int) -> None:
        program = duty.program(report.window)
        if report.kind is Kind.SHARPNESS or (report.kind is Kind.HISTOGRAMS and not program.window.histograms):
            return  # a gauge's, and not the owner's
        if isinstance(duty.owner, TargetTrack):
            duty.owner.observe(report, duty.programs, age, self.frame_s)
        elif duty.owner and duty.owner is self.finder:
            duty.owner.observe(report, program)

    def early_position(self, report: Report, duty: Duty) -> complex | None:
        """Returns where an urgent report shows target 0."""
        track = self.tracks.get(0)
        if track is None or duty.owner is not track or report.kind not in (Kind.FIX, Kind.PEAKS):
            return None
        situation = track.situation(report.time_s, self.frame_s)._replace(programs=duty.programs)
        return track.method.early_position(report, duty.program(report.window), situation)

    def end_frame(self, frame: int, time_s: float) -> list[Estimate]:
        """Returns a row for each target, once all of the frame's reports have been observed."""
        for target, track in list(self.tracks.items()):
            if track.nothing_there and self._waits.get(target):
                self._start_track(target, track.method.box, time_s)
            elif track.nothing_there:
                self._undo_pick(target)
            elif track.has_locked:
                self._replaced.pop(target, None)
        if self.finder and self.finder.sightings:
            self._take_over(self.finder)
        if self._options.plume and self.tracks:
            self._tie_plume_to_target(frame, time_s)
        targets = range(max([*self.tracks, int(self._options.plume), *self._unfound]) + 1)
        rows = [
            self.tracks[n].estimate(frame, time_s, n) if n in self.tracks else Estimate.unknown(frame, time_s, n)
            for n in targets
        ]
        if not self._sky:
            return rows
        if self._sky.given_up and 0 in self.tracks:
            self.release(0)
        return [self._sky.locate(row) for row in rows]

    def _undo_pick(self, target: int) -> None:
        track = self.tracks.pop(target)
        if track is not self._found:
            place = track.method.box.centre
            self._unfound.add(target)
            self.notices.append(f"there is nothing to follow at {place.real:.0f},{place.imag:.0f}")
        if target in self._replaced:
            self.tracks[target] = self._replaced.pop(target)
        self._look_for_target()

    def _take_over(self, finder: Finder) -> None:
        first, *later = finder.sightings
        position = finder.sightings[-1].position
        box = Box(position, finder.size.real, finder.size.imag, from_point=not finder.size_is_known)
        self._start_track(0, box, None)
        self._found = self.tracks[0]
        for track in self.tracks.values() if self._options.plume else [self._found]:
            track.motion.restart(*first, box.sigma)
            for sighting in later:
                if not track.motion.correct(*sighting, box.sigma / 2, 1.0):
                    track.motion.restart(*sighting, box.sigma)

    def _tie_plume_to_target(self, frame: int, time_s: float) -> None:
        """Predicts the target from its plume, or the plume from its target, when only one of them is seen."""
        target, plume = self.tracks.values()
        seen, plume_seen = (track.estimate(frame, time_s, n).locked for n, track in self.tracks.items())
        here, there = (track.motion.predict(time_s) for track in (target, plume))
        size = max(target.method.box.width, target.method.box.height)
        if seen and plume_seen and abs(there.position - here.position) < PLUME_REACH * size:
            self._plume_offset = there.position - here.position
        elif plume_seen and not seen and target.state is not State.ACQUISITION:
            target.motion.correct(time_s, there.position - self._plume_offset, size / 4, PLUME_CONFIDENCE)
        elif seen and here.velocity:
            plume.motion.restart(time_s, here.position - size * here.velocity / abs(here.velocity), size / 4)
