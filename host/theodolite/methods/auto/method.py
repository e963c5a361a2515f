"""Makes `auto` a method: asks for the planner's probes, and hands their reports to the pick or the follower."""

import math
from itertools import zip_longest

from theodolite.link.bodies import decode_cells, decode_peaks
from theodolite.link.commander import Program
from theodolite.link.decoder import Report
from theodolite.methods.auto.follower import Follower
from theodolite.methods.auto.matcher import Thumbnail
from theodolite.methods.auto.picking import first_steps, object_at, pick_probability
from theodolite.methods.auto.planner import Planner
from theodolite.methods.auto.spots import Spots
from theodolite.methods.base import Measurement, Method, Situation
from theodolite.methods.box import Box
from theodolite.methods.probes import carrier
from theodolite_hdl.protocol.registers import CellProbe, PeakProbe
from theodolite_hdl.protocol.reports import Kind


class Auto(Method):
    def __init__(self, box: Box, width: int, height: int, windows: int) -> None:
        super().__init__(box, width, height, windows)
        self._planner = Planner(self)
        self._follower: Follower | None = None  # once the pick has found an object
        self._first_look_s, self._failed_looks = math.inf, 0
        self._frame = -1
        self._thumbnails: list[Thumbnail] = []  # of that frame
        self._peak_lists: list[tuple[bytes, PeakProbe]] = []

    def plan(self, situation: Situation) -> list[Program]:
        if follower := self._follower:
            thumbnails = self._planner.thumbnails(follower.belief, situation)
            peaks = self._planner.peaks(follower.belief, situation, follower.belief.size, follower.own_peak)
        else:
            size, steps = complex(self.box.width, self.box.height), first_steps(self.box, max(self.width, self.height))
            thumbnails = self._planner.first_thumbnails(self._picked_place(situation), size, steps)
            peaks = self._planner.peaks(None, situation, size, 0.0)
        window = carrier(situation)
        return [
            Program(window, cells=cells or CellProbe(), peaks=probe) for cells, probe in zip_longest(thumbnails, peaks)
        ]

    def early_position(self, report: Report, program: Program, situation: Situation) -> complex | None:
        follower = self._follower
        if report.kind is not Kind.PEAKS or not (follower and follower.own_peak and follower.belief.is_locked):
            return None
        expected, positions = situation.expected, decode_peaks(report.body, program.peaks).positions
        near = positions[abs(positions - expected.position) < abs(follower.belief.size) + 3 * expected.sigma]
        return complex(near[0]) if len(near) == 1 else None

    def observe(self, report: Report, program: Program, age: int, situation: Situation) -> Measurement | None:
        if report.frame > self._frame:
            self._frame, self._thumbnails, self._peak_lists = report.frame, [], []
        if report.frame < self._frame or (self._follower and report.time_s <= self._follower.belief.time_s):
            return None
        if report.kind is Kind.PEAKS:
            self._peak_lists.append((report.body, program.peaks))
            return None
        cells = decode_cells(report.body, program.cells)
        if not cells.values.size:
            return Measurement()
        self._thumbnails.append(Thumbnail.of(cells))
        if len(self._thumbnails) < sum(bool(each.cells.step) for each in situation.programs):
            return None
        if self._follower:
            return self._follower.follow(situation, self._thumbnails, self._spots)
        return self._pick(situation)

    def _picked_place(self, situation: Situation) -> complex:
        """The first look is for a thing that stays put in the picture, and the next for one fixed to the scenery."""
        self._first_look_s = min(self._first_look_s, situation.time_s)
        if self.picked_s is None or situation.time_s < self._first_look_s + situation.frame_s / 2:
            return situation.expected.position
        return self.box.centre + situation.scene_shift(self.picked_s)

    def _pick(self, situation: Situation) -> Measurement:
        match = object_at(self._picked_place(situation), self.box, self._thumbnails)
        if match is None:
            self._failed_looks += 1
            return Measurement(nothing_there=self._failed_looks > 1)
        self._follower = Follower(self.box, match, self._spots(), complex(self.width, self.height), situation.time_s)
        return self._follower.measure(match, pick_probability(match), situation.expected)

    def _spots(self) -> Spots:
        return Spots(self._peak_lists, complex(self.width, self.height))
