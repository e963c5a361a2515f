"""Encodes each window's program as commands to the device, and remembers what each commit asked."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from theodolite.link.decoder import Report
from theodolite_hdl.protocol import registers
from theodolite_hdl.protocol.commands import MAX_AGE, CommandHeader, encode_commit
from theodolite_hdl.protocol.record import Record
from theodolite_hdl.protocol.registers import LEVELS, WINDOWS, CellProbe, Features, Panel, PeakProbe, Settings, Window

NUMBERS = 255  # 0 is the device's own, after reset


@dataclass
class Program:
    """Everything that one window is told to do. Without a `table`, the one in the device stays."""

    window: Window = field(default_factory=Window)
    table: NDArray[np.uint8] | None = None
    features: Features = field(default_factory=Features)
    cells: CellProbe = field(default_factory=CellProbe)
    peaks: PeakProbe = field(default_factory=PeakProbe)

    @property
    def reports(self) -> int:
        """The number of reports that it asks for in each frame."""
        window = self.window
        return window.fix + window.histograms + window.sharpness + bool(self.cells.step) + bool(self.peaks.step)


class Commit(NamedTuple):
    serial: int  # never wraps
    frame: int
    programs: Sequence[Program]
    panel: Panel

    def age(self, frame: int) -> int:
        """Returns the number of frames for which its windows have moved by themselves."""
        return min(frame - self.frame, MAX_AGE)


class Commander:
    """Each commit carries all changes since the last acknowledged one, so a lost commit does no harm."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.number = 0  # of the latest commit
        self._serial = 0
        self._records: dict[int, tuple[bytes, int]] = {}  # by address, with the serial of the latest change
        self._tables: dict[int, tuple[NDArray[np.uint8], NDArray[np.int64]]] = {}  # likewise, for each entry
        self.restart()

    def restart(self) -> None:
        self._sent: dict[int, Commit] = {}
        self._in_force, self._acknowledged = 0, 0

    def commit(self, frame: int, programs: Sequence[Program], panel: Panel, frame_offset: int = 0) -> bytes:
        """Returns the command that runs `programs`, one for each window, from `frame` on. No two may name one frame."""
        self._serial += 1
        records: list[tuple[int, Record]] = [
            (registers.SETTINGS_ADDRESS, self.settings),
            (registers.PANEL_ADDRESS, panel),
        ]
        for index, program in enumerate(programs):
            parts = program.window, program.features, program.cells, program.peaks
            records += [(registers.window_address(index, type(part)), part) for part in parts]
        writes = []
        for address, record in records:
            packed, held = record.pack(), self._records.get(address)
            if held is None or held[0] != packed:
                held = self._records[address] = packed, self._serial
            if held[1] > self._acknowledged:
                writes.append((address, packed))
        for index in range(WINDOWS):
            writes += self._table_write(index, programs[index].table)

        self.number = self.number % NUMBERS + 1
        if self.number == self._in_force:
            self.number = self.number % NUMBERS + 1
        self._sent[self.number] = Commit(self._serial, frame, programs, panel)
        return encode_commit(CommandHeader(commit=self.number, frame=(frame - frame_offset) & 0xFFFF), writes)

    def _table_write(self, index: int, table: NDArray[np.uint8] | None) -> list[tuple[int, bytes]]:
        if index not in self._tables:
            if table is None:
                return []
            self._tables[index] = table, np.full(LEVELS, self._serial)
        held, changes = self._tables[index]
        if table is not None and table is not held:
            changes[held != table] = self._serial
            self._tables[index], held = (table, changes), table
        (changed,) = (changes > self._acknowledged).nonzero()
        if not len(changed):
            return []
        start, stop = int(changed[0]), int(changed[-1]) + 1
        return [(registers.table_address(index) + start, held[start:stop].tobytes())]

    def acknowledge(self, report: Report) -> None:
        """Notes which commit is in force, from a report of the newest frame."""
        if not self._sent:
            # An earlier host's last commits may still land, so keep far from their numbers.
            self.number = (report.commit + NUMBERS // 2) % NUMBERS
        commit = self.in_force(report)
        self._in_force, self._acknowledged = report.commit, commit.serial if commit else 0

    def in_force(self, report: Report) -> Commit | None:
        """Returns the commit that a report was made under, or None if that is not one of ours."""
        commit = self._sent.get(report.commit)
        return commit if commit and commit.frame <= report.frame else None
