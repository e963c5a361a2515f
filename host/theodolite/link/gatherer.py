"""Sorts reports into frames. On a real link a frame's bulk reports come after the next frame's urgent ones."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from theodolite.link.decoder import Report
from theodolite_hdl.protocol.reports import Kind, Status

MAX_LAG_S = 0.2  # a host that is too slow must not steer by ever older frames
MEMORY = 64  # frames for which a late report is still taken


@dataclass
class FrameErrors:
    damaged_frames: int = 0
    lost_frames: int = 0  # nothing came of them: the device missed them, or the link lost them
    shed_frames: int = 0  # the host had fallen too far behind to look at them
    stale_reports: int = 0
    skipped_reports: int = 0
    refused_commands: int = 0


@dataclass
class Bundle:
    """A frame's reports. The device knows of a missing or extra line only at the end, so `sound` comes late."""

    opening: Report  # the first to come
    reports: dict[tuple[Kind, int], Report] = field(default_factory=dict)
    sound: bool | None = None
    skipped: int = 0
    late: list[Report] = field(default_factory=list)  # of sound frames that were closed without them


class Gatherer:
    """`asked` gives the number of reports, besides its status, that a report's frame was told to make."""

    def __init__(self, asked: Callable[[Report], int]) -> None:
        self.errors = FrameErrors()
        self.latest: Report | None = None  # the opening of the newest frame
        self._asked = asked
        self._open: dict[int, Bundle] = {}
        self._closed: dict[int, Bundle] = {}
        self._late: list[Report] = []
        self._status: tuple[int, Status] | None = None
        self._bulk_frame = -1

    def add(self, report: Report) -> bool:
        """Files a report under its frame. Returns False if it is old, or a repeat."""
        frame, latest = report.frame, self.latest
        bundle = self._open.get(frame) or self._closed.get(frame)
        if bundle is None and (latest is None or (frame > latest.frame and report.time_s >= latest.time_s)):
            self.errors.lost_frames += frame - latest.frame - 1 if latest else 0
            self.latest = report
            bundle = self._open[frame] = Bundle(report)
        key = report.kind, report.window
        if bundle is None or key in bundle.reports or report.time_s != bundle.opening.time_s:
            self.errors.stale_reports += 1
            return False
        bundle.reports[key] = report
        if report.kind is Kind.STATUS:
            self._judge(frame, Status.unpack(report.body))
        elif frame in self._closed:
            self._late += [report] * bool(bundle.sound)
        elif not report.kind.urgent:
            self._bulk_frame = frame
        return True

    def _judge(self, frame: int, status: Status) -> None:
        since, before = self._status or (frame, status)
        if frame < since:
            return
        self._status = frame, status
        damaged, skipped = (status.damaged - before.damaged) & 0xFF, (status.skipped - before.skipped) & 0xFF
        self.errors.damaged_frames += damaged
        self.errors.skipped_reports += skipped
        self.errors.refused_commands += (status.refused - before.refused) & 0xFF
        for number, bundle in self._open.items():
            if number < frame and bundle.sound is None:
                bundle.sound = number >= since and not damaged
                bundle.skipped = skipped if frame == since + 1 else 0

    def _is_due(self, frame: int, bundle: Bundle) -> bool:
        assert self.latest
        if bundle.sound is None:
            return self.latest.frame > frame + MEMORY
        came = len(bundle.reports) - ((Kind.STATUS, 0) in bundle.reports)
        overtaken = self.latest.frame > frame + 1 or self._bulk_frame > frame
        return not bundle.sound or overtaken or came + bundle.skipped >= self._asked(bundle.opening)

    def close(self, whole: bool = False) -> Iterable[Bundle]:
        """Yields, in order, the frames for which there is no more to wait for."""
        closed = []
        for frame, bundle in self._open.items():
            if whole:
                bundle.sound = bundle.sound is not False
            elif not self._is_due(frame, bundle):
                break
            elif (
                self.latest and self.latest.frame > frame + 2 and self.latest.time_s > bundle.opening.time_s + MAX_LAG_S
            ):
                self.errors.shed_frames += 1
                bundle.sound = False
            bundle.late, self._late = self._late, []
            closed.append(bundle)
        for bundle in closed:
            self._closed[bundle.opening.frame] = self._open.pop(bundle.opening.frame)
            if len(self._closed) > MEMORY:
                del self._closed[next(iter(self._closed))]
        return closed

    def restart(self) -> Iterable[Bundle]:
        """The device's counters begin again. Returns the frames that were still open."""
        for bundle in self._open.values():
            bundle.sound = bool(bundle.sound)
        self._status = None
        return self.close(whole=True)
