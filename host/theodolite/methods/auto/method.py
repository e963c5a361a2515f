"""One tracker for points, aircraft and textured things."""

from itertools import zip_longest

from theodolite.link.bodies import Cells, Peaks, decode_cells, decode_peaks
from theodolite.link.commander import Program
from theodolite.link.decoder import Report
from theodolite.methods.auto.follower import Follower
from theodolite.methods.auto.planning import Planner, first_thumbnail
from theodolite.methods.auto.target import Target
from theodolite.methods.base import Measurement, Method, Situation
from theodolite.methods.box import Box
from theodolite.methods.probes import carrier
from theodolite_hdl.protocol.registers import CellProbe
from theodolite_hdl.protocol.reports import Kind


class Auto(Method):
    """Gathers each frame's peak lists and thumbnails for a `Follower`, and runs the probes of a `Planner`."""

    def __init__(self, box: Box, width: int, height: int, windows: int) -> None:
        super().__init__(box, width, height, windows)
        self._parts: tuple[Follower, Planner] | None = None
        self._peaks: dict[int, list[Peaks]] = {}  # of the latest frame only
        self._thumbnails: dict[int, list[Cells]] = {}

    def plan(self, situation: Situation) -> list[Program]:
        window, expected = carrier(situation), situation.expected
        if self._parts is None:
            return [Program(window, cells=first_thumbnail(expected.position, self.box, self.windows, self.credit))]
        follower, planner = self._parts
        probes = zip_longest(planner.thumbnails(expected, follower.suspect, follower.lead), planner.peaks(expected))
        return [Program(window, cells=cells or CellProbe(), peaks=peaks) for cells, peaks in probes]

    def early_position(self, report: Report, program: Program, situation: Situation) -> complex | None:
        if report.kind is not Kind.PEAKS or not self._parts:
            return None
        positions, responses, _ = decode_peaks(report.body, program.peaks)
        return self._parts[0].fitting_peak(report.frame, positions, responses, situation.expected)

    def observe(self, report: Report, program: Program, age: int, situation: Situation) -> Measurement | None:
        frame, expected = report.frame, situation.expected
        if report.kind is Kind.PEAKS and self._parts:
            peaks = [*self._peaks.get(frame, ()), decode_peaks(report.body, program.peaks)]
            self._peaks = {frame: peaks}
            whole = len(peaks) == sum(bool(each.peaks.step) for each in situation.programs)
            return self._parts[0].take_peaks(frame, peaks, expected) if whole else None

        thumbnail = decode_cells(report.body, program.cells)
        if min(thumbnail.values.shape) < 2:
            return Measurement()
        if self._parts is None:
            target, position = Target.first_seen(thumbnail, expected.position, self.box)
            follower = Follower(target, position, frame)
            follower.history.expect(frame, expected)
            self._parts = follower, Planner(target, follower.history, follower.candidates, self)
            return follower.hold(position, 1.0, target.zoom / 2)
        thumbnails = [*self._thumbnails.get(frame, ()), thumbnail]
        self._thumbnails = {frame: thumbnails}
        whole = len(thumbnails) == sum(bool(each.cells.step) for each in situation.programs)
        return self._parts[0].take_thumbnails(frame, thumbnails, expected) if whole else None
