"""Turns what the methods want of each window into commits, and remembers what each commit asked."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from theodolite.link.decoder import Report
from theodolite_hdl.protocol import registers
from theodolite_hdl.protocol.commands import MAX_AGE, CommandHeader, encode_commit
from theodolite_hdl.protocol.registers import LEVELS, WINDOWS, CellProbe, Features, PeakProbe, Settings, Window
from theodolite_hdl.protocol.reports import Status


@dataclass
class Program:
    """Everything that one window is told to do. Without a `table`, the one in the device stays."""

    window: Window = field(default_factory=Window)
    table: NDArray[np.uint8] | None = None
    features: Features = field(default_factory=Features)
    cells: CellProbe = field(default_factory=CellProbe)
    peaks: PeakProbe = field(default_factory=PeakProbe)


class Commander:
    """Every commit carries all registers, so a lost one never leaves a window half set. Tables go as changes."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._commit = 0
        self._sent: dict[int, tuple[int, Sequence[Program]]] = {}
        self._tables: list[NDArray[np.uint8] | None] = [None] * WINDOWS
        self._not_applied: int | None = None

    def commit(self, frame: int, programs: Sequence[Program]) -> bytes:
        """The command that runs `programs`, one for each window, from `frame` on."""
        writes = [(registers.SETTINGS_ADDRESS, self.settings.pack())]
        for index, program in enumerate(programs):
            for record in (program.window, program.features, program.cells, program.peaks):
                writes.append((registers.window_address(index, type(record)), record.pack()))
            if program.table is not None:
                held, self._tables[index] = self._tables[index], program.table
                changed = np.arange(LEVELS) if held is None else np.flatnonzero(held != program.table)
                if len(changed):
                    start, stop = int(changed[0]), int(changed[-1]) + 1
                    writes.append((registers.table_address(index) + start, program.table[start:stop].tobytes()))
        self._commit = self._commit % 255 + 1  # 0 is the device's own, after reset
        self._sent[self._commit] = frame, programs
        return encode_commit(CommandHeader(commit=self._commit, frame=frame & 0xFFFF), writes)

    def acknowledge(self, report: Report) -> None:
        """Take a status report. If a commit was lost, the tables are sent whole again."""
        not_applied = (report.commit - Status.unpack(report.body).applied) & 0xFF
        if self._not_applied not in (None, not_applied):
            self._tables = [None] * WINDOWS
        self._not_applied = not_applied

    def in_force(self, report: Report) -> tuple[Sequence[Program], int] | None:
        """The programs that ran for this report, and for how many frames their windows had moved by themselves."""
        if report.commit not in self._sent:
            return None
        frame, programs = self._sent[report.commit]
        return programs, min(report.frame - frame, MAX_AGE)
