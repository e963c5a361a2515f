"""The `model` engine."""

import zlib
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from theodolite_hdl.protocol import registers
from theodolite_hdl.protocol.commands import CRC_BYTES
from theodolite_hdl.protocol.profile import DEFAULT_PROFILE, Profile
from theodolite_hdl.protocol.record import Record
from theodolite_hdl.protocol.registers import LEVELS, WINDOWS, CellProbe, Features, PeakProbe, Settings, Window
from theodolite_hdl.protocol.reports import (
    BULK_PAYLOAD,
    BULK_SLOTS,
    URGENT_PAYLOAD,
    Kind,
    PacketHeader,
    Stamp,
    Status,
    wire_bytes,
)
from theodolite_sim.model.commits import Registers
from theodolite_sim.model.probes import cells, peaks
from theodolite_sim.model.window import View
from theodolite_sim.picture import Picture


@cache
def _label(size: int, kind: Kind, window: int, first: bool, last: bool) -> bytes:
    """A header's bytes between its sequence number and its frame number. Packing each header whole is slow."""
    return PacketHeader(size=size, kind=kind, window=window, first=first, last=last).pack()[2:-2]


class Model:
    """An `Engine`."""

    def __init__(self, profile: Profile = DEFAULT_PROFILE) -> None:
        self.profile = profile
        self.registers = Registers()
        self._views: list[View] = []
        self._frame = self._sequence = self._credit = self._skipped = self._first_turn = 0

    def send(self, commands: bytes) -> None:
        self.registers.stage(commands)
        if self._frame == 0:
            self.registers.apply_due(0)

    def expose(self, picture: Picture, timestamp: int) -> bytes:
        settings = self._read(Settings, registers.SETTINGS_ADDRESS)
        if picture.luma.shape != (settings.height, settings.width) or not self.profile.fits(*picture.luma.shape[::-1]):
            raise ValueError("the model takes only frames of the committed size, within its profile")
        self._views = [self._view(picture, window) for window in range(WINDOWS)]
        status = Status(self._skipped & 0xFF, 0, self.registers.applied & 0xFF, self.registers.refused & 0xFF)
        reports = [(Kind.STATUS, 0, status.pack())]
        for window, view in enumerate(self._views):
            if view.window.fix and self.profile.lean:
                reports.append((Kind.PROJECTIONS, window, view.tallies()))
            elif view.window.fix:
                reports.append((Kind.FIX, window, view.fix().pack()))
            if view.window.sharpness and self.profile.features:
                reports.append((Kind.SHARPNESS, window, view.sharpness().pack()))
            if (probe := self._optional(PeakProbe, window)).step:
                reports.append((Kind.PEAKS, window, peaks(view, probe)))

        self._credit = min(self._credit + settings.credit, settings.credit_limit)
        self._credit = max(self._credit - sum(wire_bytes(kind, len(body)) for kind, _, body in reports), 0)
        reports += self._affordable_bulk()

        stamp = Stamp(timestamp & 0xFFFFFFFF, self.registers.commit).pack()
        sent = b"".join(self._packets(kind, window, stamp + body) for kind, window, body in reports)
        self._frame += 1
        self.registers.apply_due(self._frame)
        return sent

    def _read[R: Record](self, record: type[R], address: int) -> R:
        return record.unpack(self.registers.memory[address : address + record.length()])

    def _optional[R: Record](self, record: type[R], window: int) -> R:
        """A build without the feature stages ignores their registers."""
        return self._read(record, registers.window_address(window, record)) if self.profile.features else record()

    def _view(self, picture: Picture, index: int) -> View:
        table = np.frombuffer(self.registers.memory, np.uint8, LEVELS, registers.table_address(index)).copy()
        window = self._read(Window, registers.window_address(index))
        age = 0 if self.profile.lean else self.registers.age(self._frame)
        return View(picture, window, table, age, self._optional(Features, index))

    def _bulk_source(self, kind: Kind, window: int) -> Callable[[], bytes] | None:
        view = self._views[window]
        if kind is Kind.HISTOGRAMS:
            return view.histograms if view.window.histograms else None
        probe = self._optional(CellProbe, window)
        return partial(cells, view, probe) if probe.step else None

    def _affordable_bulk(self) -> list[tuple[Kind, int, bytes]]:
        turns = [(self._first_turn + n) % len(BULK_SLOTS) for n in range(len(BULK_SLOTS))]
        wanted = [(turn, source) for turn in turns if (source := self._bulk_source(*BULK_SLOTS[turn]))]
        reports: list[tuple[Kind, int, bytes]] = []
        for turn, source in wanted:
            (kind, window), body = BULK_SLOTS[turn], source()
            cost = wire_bytes(kind, len(body))
            if cost > self._credit and not self.profile.lean:
                self._first_turn = turn
                break
            self._credit -= cost
            reports.append((kind, window, body))
        self._skipped += len(wanted) - len(reports)
        return reports

    def _packets(self, kind: Kind, window: int, report: bytes) -> bytes:
        limit = URGENT_PAYLOAD if kind.urgent else BULK_PAYLOAD
        header = PacketHeader(frame=self._frame & 0xFFFF).pack()
        packets = []
        for start in range(0, len(report), limit):
            payload = report[start : start + limit]
            label = _label(len(payload), kind, window, start == 0, start + limit >= len(report))
            packet = bytes((header[0], self._sequence)) + label + header[-2:] + payload
            packets += [packet, zlib.crc32(packet).to_bytes(CRC_BYTES, "little")]
            self._sequence = (self._sequence + 1) & 0xFF
        return b"".join(packets)
