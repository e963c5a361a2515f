"""A setup and a sequence of events give rows, command bytes and mount commands, always the same. There is no I/O."""

from collections import deque
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from theodolite.errors import InputError
from theodolite.link.commander import Commander, Program
from theodolite.link.decoder import Decoder, Report
from theodolite.link.gatherer import Bundle, Gatherer
from theodolite.link.preview import Preview, Previewer
from theodolite.methods.box import box_in_picture
from theodolite.motion import Sighting
from theodolite.mounts import Command, Reading
from theodolite.options import Options
from theodolite.run.templates import Template, finder_for
from theodolite.session import gauges
from theodolite.session.events import Action, Event, ExposureChanged, Notice, Received, Restart, Utc
from theodolite.tracking.track import Estimate
from theodolite.tracking.tracker import Duty, Tracker
from theodolite_hdl.protocol.commands import COMMAND_DELAY
from theodolite_hdl.protocol.registers import Panel, Settings, Window
from theodolite_hdl.protocol.reports import Kind

if TYPE_CHECKING:
    from theodolite.control.pointer import Pointer

STEER_EVERY_S = 0.02  # at the least
REMEMBERED_FRAMES = 4096  # how far back a target can be picked


@dataclass(frozen=True)
class Setup:
    width: int
    height: int
    options: Options = field(default_factory=Options)
    targets: Sequence[Sequence[float]] = ()  # boxes or points in the first frame
    template: Template | None = None
    live: bool = False  # the device is running already, so the first commit waits for a frame
    features: bool = True  # as in `Profile`
    lean: bool = False
    credit: int = Settings.credit
    preview_pages: int = 0
    metering: bool = False  # keep a histogram of the light about the target coming
    pointing: dict[str, Any] | None = None  # the station and the cue

    def to_json(self) -> dict[str, Any]:
        template = self.options.template
        return asdict(replace(self, options=replace(self.options, template=template and str(template))))

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        return cls(**{**fields, "options": Options(**fields["options"])})


class Tracked(NamedTuple):
    """A frame that is finished with."""

    frame: int
    time_s: float
    utc_s: float | None
    rows: list[Estimate]
    programs: Sequence[Program]  # one for each window; none if the frame was made before our first commit
    age: int  # frames for which the windows had moved by themselves
    reports: list[Report]  # those that were used, with any that came late for earlier frames
    sound: bool = True  # it had the right number of lines, of the right length


@dataclass(slots=True)
class Output:
    """What an event led to."""

    commands: bytes = b""  # for the device
    mount: Command | None = None
    frames: list[Tracked] = field(default_factory=list)
    preview: Preview | None = None
    page: int | None = None  # of the preview, to be asked for when the link has time
    notices: list[str] = field(default_factory=list)  # for the operator


def _pointer(setup: Setup) -> "Pointer | None":
    if setup.pointing is None:
        return None
    from theodolite.control.pointer import Pointer  # slow to load, and a clip has no use for it

    return Pointer(setup.pointing, setup.width, setup.height, setup.options.predictor)


class Session:
    def __init__(self, setup: Setup) -> None:
        self.setup, self.pointer = setup, _pointer(setup)
        width, height = setup.width, setup.height
        credit = setup.credit - gauges.LIGHT_BYTES * setup.metering
        self.tracker = Tracker(width, height, setup.options, credit, self.pointer.motion if self.pointer else None)
        self.decoder, self.commander = Decoder(), Commander(Settings(width, height, setup.credit))
        self.gatherer = Gatherer(self._asked)
        self.previewer = Previewer(width, height, setup.preview_pages) if setup.preview_pages else None
        self.latest: Tracked | None = None
        self.exposure: ExposureChanged | None = None
        self._steered_s = 0.0
        self._duties: dict[int, list[Duty]] = {}  # by commit number
        self._times: dict[int, float] = {}  # by frame
        # A camera's rate is steady, but for pauses; a clip's may vary from frame to frame.
        self._periods: deque[float] = deque(maxlen=2 if setup.live else 1)
        self._committed = -1  # the frame that the latest commit named
        self._restarted = False  # since the latest frame
        self._utc: Utc | None = None
        for target, place in enumerate(setup.targets):
            self.tracker.pick(target, box_in_picture(place, width, height), None)
        self._look_for_target()

    def counts(self) -> dict[str, int]:
        """Of the faults so far."""
        return vars(self.decoder.errors) | vars(self.gatherer.errors)

    def handle(self, event: Event) -> Output:
        output, early_position = Output(), None
        if self._committed < 0 and not self.setup.live:
            output.commands = self._commit(0, 0.0)
        match event:
            case Received():
                early_position = self._receive(event, output)
            case Action():
                try:
                    self._act(event)
                except InputError as error:
                    output.notices.append(str(error))
            case Restart():
                self._restart(event, output)
            case Utc():
                self._utc = event
            case ExposureChanged():
                self.exposure = event
            case Notice():
                output.notices.append(event.text)
        output.page = self.previewer.wanted_page if self.previewer else None
        if self.pointer:
            self._point(self.pointer, event, output, early_position)
        return output

    def _point(self, pointer: "Pointer", event: Event, output: Output, early_position: Sighting | None) -> None:
        match event:
            case Reading():
                pointer.read(event)
                return
            case Received() if not (early_position or output.frames or event.now_s - self._steered_s > STEER_EVERY_S):
                return
            case Utc():
                pointer.set_utc(event.now_s, event.utc_s)
            case ExposureChanged():
                pointer.set_exposure(event.exposure_s)
            case Action(name="engage"):
                pointer.engage()
            case Action(name="stop"):
                pointer.stop()
            case Action(name="jog", values=(x, y)):
                pointer.jog(event.now_s, x, y)
        fault = pointer.fault
        output.mount, self._steered_s = (
            pointer.steer(event.now_s, self.tracker.tracks.get(0), early_position),
            event.now_s,
        )
        if pointer.fault and pointer.fault != fault:
            output.notices.append(f"the mount has been stopped: {pointer.fault}")

    def _look_for_target(self) -> None:
        setup = self.setup
        if not self.tracker.tracks:
            finder = finder_for(setup.width, setup.height, setup.options.acquire, setup.template)
            self.tracker.finder = finder or (self.pointer.finder() if self.pointer else None)

    def _act(self, action: Action) -> None:
        place, frame = action.values, action.frame
        if action.name == "nudge":
            if self.latest is None or action.target not in self.tracker.tracks or len(place) != 2:
                raise InputError(f"target {action.target} cannot be nudged: pick it first")
            row, frame = self.tracker.tracks[action.target].estimate(*self.latest[:2], action.target), None
            place = row.x + place[0] - row.width / 2, row.y + place[1] - row.height / 2, row.width, row.height
        if action.name in ("pick", "nudge"):
            if frame is not None and frame not in self._times:
                raise InputError(f"frame {frame} is not one of the last {REMEMBERED_FRAMES}; pick again")
            time_s = self._times[frame] if frame is not None else self.latest and self.latest.time_s
            self.tracker.pick(action.target, box_in_picture(place, self.setup.width, self.setup.height), time_s)
        elif action.name == "release":
            self.tracker.release(action.target)
            self._look_for_target()

    def _restart(self, event: Restart, output: Output) -> None:
        output.frames += map(self._close, self.gatherer.restart())
        self.commander.restart()
        self.decoder.restart(event.now_s, event.clock_us, self.latest.frame + 1 if self.latest else 0)
        self._committed, self._restarted = -1, True
        if self.pointer:  # the mount's angles so far may mean nothing now
            self.pointer.restart()
            self.tracker.forget_motion(event.now_s)
            self._look_for_target()
        if self.previewer:
            self.previewer.restart()

    def _receive(self, event: Received, output: Output) -> Sighting | None:
        """Returns target 0's place in a frame that is not complete yet, if these bytes show it."""
        urgent = []
        for report in self.decoder.feed(event.data):
            if report.kind.service:
                self._serve(report, output)
            elif self.gatherer.add(report):
                if report is self.gatherer.latest:
                    self.commander.acknowledge(report)
                elif self.pointer and report.kind.urgent and not report.damaged:
                    urgent.append(report)
                    if report.kind is Kind.SHARPNESS:
                        self.pointer.observe(report)
        output.frames += map(self._close, self.gatherer.close(event.whole))
        newest, latest = self.gatherer.latest, self.latest
        if output.frames and newest and latest:
            frame = max(latest.frame + COMMAND_DELAY, newest.frame + 1)
            if frame > self._committed:
                output.commands += self._commit(frame, latest.time_s + (frame - latest.frame) * self.tracker.frame_s)
        return next(filter(None, map(self._early_position, reversed(urgent))), None)

    def _serve(self, report: Report, output: Output) -> None:
        if report.kind is Kind.PREVIEW and self.previewer:
            output.preview = self.previewer.take(report) or output.preview
        elif report.kind is Kind.AXES and self.pointer:
            self.pointer.observe(report)

    def _early_position(self, report: Report) -> Sighting | None:
        if self.latest and report.frame > self.latest.frame and self.commander.in_force(report):
            position = self.tracker.early_position(report, self._duties[report.commit][report.window])
            if position is not None:
                return Sighting(report.time_s, position)
        return None

    def _asked(self, report: Report) -> int:
        commit = self.commander.in_force(report)
        return sum(program.reports for program in commit.programs) if commit else 0

    def _age(self, report: Report) -> int | None:
        """None if the commit is not ours."""
        commit = self.commander.in_force(report)
        return commit and (0 if self.setup.lean else commit.age(report.frame))

    def _close(self, bundle: Bundle) -> Tracked:
        frame, time_s = bundle.opening.frame, bundle.opening.time_s
        self._time_frame(frame, time_s)
        used, sound = [], bool(bundle.sound)
        # Which window finishes first depends on clock cycles, and must not change the track.
        reports = bundle.late + list(bundle.reports.values() if sound else ())
        for report in sorted(reports, key=attrgetter("frame", "kind", "window")):
            if report.kind is not Kind.STATUS and not report.damaged and (age := self._age(report)) is not None:
                self.tracker.observe(report, self._duties[report.commit][report.window], age)
                used.append(report)
        rows = self.tracker.end_frame(frame, time_s)
        if self.pointer:
            rows = [self.pointer.locate(row) for row in rows]
            if self.pointer.wants_finder and 0 in self.tracker.tracks:
                self.tracker.tracks.clear()
                self._look_for_target()
        commit = self.commander.in_force(bundle.opening)
        if self.previewer and commit:
            self.previewer.frame_closed(frame, commit.panel.preview_step, sound)
        utc_s, programs = self._utc.at(time_s) if self._utc else None, commit.programs if commit else ()
        self.latest = Tracked(frame, time_s, utc_s, rows, programs, self._age(bundle.opening) or 0, used, sound)
        return self.latest

    def _time_frame(self, frame: int, time_s: float) -> None:
        if self.latest is None:
            self.tracker.begin(time_s)
        elif not self._restarted:
            self._periods.append((time_s - self.latest.time_s) / (frame - self.latest.frame))
            self.tracker.frame_s = min(self._periods)
        self._times[frame], self._restarted = time_s, False
        if len(self._times) > REMEMBERED_FRAMES:
            del self._times[next(iter(self._times))]

    def _commit(self, frame: int, time_s: float) -> bytes:
        duties = self.tracker.plan(time_s)
        programs = self._with_gauges([duty.program(window) for window, duty in enumerate(duties)], frame, time_s)
        locked = bool(self.latest and self.latest.rows[0].locked)
        panel = Panel(self.previewer.wanted_step if self.previewer else 0, locked)
        command = self.commander.commit(frame, programs, panel, self.decoder.frame_offset)
        self._duties[self.commander.number], self._committed = duties, frame
        return command

    def _with_gauges(self, programs: list[Program], frame: int, time_s: float) -> list[Program]:
        light = self.setup.metering and frame % gauges.LIGHT_EVERY == 0 and not any(map(gauges.shows_light, programs))
        sharpness = bool(self.pointer and self.pointer.wants_sharpness and self.setup.features)
        if not (light or sharpness):
            return programs
        track, area = self.tracker.tracks.get(0), Window(width=self.setup.width, height=self.setup.height)
        area = gauges.window_on(track, time_s, self.tracker.frame_s) if track else area
        return gauges.with_gauges(programs, area, light, sharpness)
