"""The session's bookkeeping of the link: which commit each report answers, and which frames are complete."""

from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from theodolite.link.answers import answers
from theodolite.link.commander import Commander, Program
from theodolite.link.decoder import Decoder, Report
from theodolite.link.gatherer import Bundle, Gatherer
from theodolite.link.preview import Preview, Previewer
from theodolite.session.events import Received, Restart
from theodolite.session.setup import Setup
from theodolite.tracking.tracker import Duty
from theodolite_hdl.protocol.registers import Panel, Settings
from theodolite_hdl.protocol.reports import Kind


class Arrivals(NamedTuple):
    """What some bytes brought that should not wait for the end of its frame."""

    urgent: list[Report]
    axes: list[Report]  # the board's motor counters
    preview: Preview | None


class Exchange:
    def __init__(self, setup: Setup) -> None:
        self.committed = -1  # the frame that the latest commit named
        self._lean = setup.lean
        self._decoder, self._commander = Decoder(), Commander(Settings(setup.width, setup.height, setup.credit))
        self._gatherer = Gatherer(self._asked)
        self._previewer = Previewer(setup.width, setup.height, setup.preview_pages) if setup.preview_pages else None
        self._duties: dict[int, list[Duty]] = {}  # by commit number

    def counts(self) -> dict[str, int]:
        """Returns the number of faults of each kind so far."""
        return vars(self._decoder.errors) | vars(self._gatherer.errors)

    @property
    def newest_frame(self) -> int | None:
        """The latest frame that the device is known to have begun."""
        return self._gatherer.latest.frame if self._gatherer.latest else None

    @property
    def wanted_page(self) -> int | None:
        return self._previewer.wanted_page if self._previewer else None

    def receive(self, event: Received) -> Arrivals:
        urgent, axes, preview = [], [], None
        for report in self._decoder.place(event.parsed) if event.parsed else self._decoder.feed(event.data):
            if report.kind is Kind.PREVIEW and self._previewer:
                preview = self._previewer.take(report) or preview
            elif report.kind is Kind.AXES:
                axes.append(report)
            elif not report.kind.service and self._gatherer.add(report):
                if report is self._gatherer.latest:
                    self._commander.acknowledge(report)
                elif report.kind.urgent and not report.damaged:
                    urgent.append(report)
        return Arrivals(urgent, axes, preview)

    def complete_frames(self, whole: bool) -> list[Bundle]:
        return list(self._gatherer.close(whole))

    def flush(self) -> list[Bundle]:
        """Gives up waiting for the frames that are under way, and returns them as they are."""
        return list(self._gatherer.restart())

    def restart(self, event: Restart, next_frame: int) -> None:
        self._commander.restart()
        self._decoder.restart(event.now_s, event.clock_us, next_frame)
        self.committed = -1
        if self._previewer:
            self._previewer.restart()

    def duty(self, report: Report) -> Duty | None:
        """Returns whom a report is for, or None if no commit of ours asked for it."""
        commit = self._commander.in_force(report)
        if commit and answers(report, commit.programs[report.window], self._commander.settings):
            return self._duties[report.commit][report.window]
        return None

    def age(self, report: Report) -> int:
        """Returns the number of frames for which the report's window had moved by itself."""
        commit = self._commander.in_force(report)
        return commit.age(report.frame) if commit and not self._lean else 0

    def usable(self, bundle: Bundle) -> Iterator[tuple[Report, Duty]]:
        reports = bundle.late + list(bundle.reports.values() if bundle.sound else ())
        # Which window finishes first depends on clock cycles, and must not change the track.
        for report in sorted(reports, key=attrgetter("frame", "kind", "window")):
            if report.kind is not Kind.STATUS and not report.damaged and (duty := self.duty(report)):
                yield report, duty

    def finish(self, bundle: Bundle) -> Sequence[Program]:
        """Notes that a frame has been dealt with, and returns the programs that it was made under."""
        commit = self._commander.in_force(bundle.opening)
        if self._previewer and commit:
            self._previewer.frame_closed(bundle.opening.frame, commit.panel.preview_step, bool(bundle.sound))
        return commit.programs if commit else ()

    def commit(self, frame: int, programs: list[Program], duties: list[Duty], locked: bool) -> bytes:
        """Returns the bytes that make the device run `programs` from `frame` on."""
        panel = Panel(self._previewer.wanted_step if self._previewer else 0, locked)
        command = self._commander.commit(frame, programs, panel, self._decoder.frame_offset)
        self._duties[self._commander.number], self.committed = duties, frame
        return command

    def _asked(self, report: Report) -> int:
        commit = self._commander.in_force(report)
        return sum(program.reports for program in commit.programs) if commit else 0
