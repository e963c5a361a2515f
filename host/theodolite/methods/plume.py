"""Follows the first target's plume with the second window."""

from theodolite.link.commander import Program
from theodolite.link.decoder import Report
from theodolite.methods.base import Situation
from theodolite.methods.projected import ProjectedMethod
from theodolite.methods.windows import window_about
from theodolite_hdl.protocol.registers import Label


class Plume(ProjectedMethod):
    """Projects the plume class of the table that `source` has learned for its own target."""

    def __init__(self, source: ProjectedMethod) -> None:
        super().__init__(source.box, source.width, source.height, windows=1)
        self._source = source
        self.confirmed = True  # the pick was of the target, and its own method checks that

    def plan_following(self, situation: Situation) -> list[Program]:
        self.table = self._source.table
        # A trail has no end, so the window takes its size from the target and not from what it sees.
        side = max(self._source.extent.real, self._source.extent.imag)
        window = window_about(situation, 1.5 * side, 1.5 * side)
        window.fix, window.project = self.table is not None, Label.PLUME
        return [Program(window, self.table)]

    def learn(self, report: Report, program: Program, situation: Situation) -> None:
        raise AssertionError("the plume's window asks for no histograms")
