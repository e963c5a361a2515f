"""The `Model`, with its reports kept apart so that each can leave when it would on a board."""

from collections import deque
from typing import NamedTuple

import numpy as np

from theodolite_hdl.protocol import registers
from theodolite_hdl.protocol.commands import CRC_BYTES
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.registers import MAX_PEAK_COLUMNS, Panel, PeakProbe, Settings
from theodolite_hdl.protocol.reports import Kind, PacketHeader, Stamp, Status
from theodolite_sim.model.device import Model
from theodolite_sim.model.probes import locate
from theodolite_sim.picture import Picture


class Made(NamedTuple):
    rows: int  # that must have passed before it exists
    kind: Kind
    body: bytes
    window: int


class Device(Model):
    """`urgent` and `bulk` hold packets without their CRCs, as sequence numbers are given only when they leave."""

    def __init__(self, profile: Profile) -> None:
        super().__init__(profile)
        self.urgent: deque[bytes] = deque()
        self.bulk: deque[bytes] = deque()
        self._missed = self._damaged = self._number = 0
        self._stamp, self._made = Stamp(), list[Made]()

    @property
    def preview_step(self) -> int:
        return self._read(Panel, registers.PANEL_ADDRESS).preview_step

    def _packets(self, kind: Kind, window: int, report: bytes) -> bytes:
        view = self._views[window]
        area = locate(view, self._optional(PeakProbe, window), MAX_PEAK_COLUMNS)[1] if kind is Kind.PEAKS else view.area
        if kind is not Kind.STATUS:
            rows = area[0].stop if kind.urgent else len(view.picture.luma)
            self._made.append(Made(rows, kind, report[Stamp.length() :], window))
        return b""

    def queue(self, kind: Kind, body: bytes, window: int = 0) -> None:
        frame, self._frame = self._frame, self._number
        data, self._frame = super()._packets(kind, window, self._stamp.pack() + body), frame
        while data:
            size = PacketHeader.length() + data[2]
            (self.urgent if kind.urgent else self.bulk).append(data[:size])
            data = data[size + CRC_BYTES :]

    def take(self, commands: bytes) -> list[bytes]:
        """Returns those that act at once."""
        immediate = self.registers.stage(commands)
        if self._frame == 0:
            self.end()
        return immediate

    def begin(self, picture: Picture, timestamp: int) -> list[Made]:
        """Queues the frame's status, and returns its other reports in order."""
        self._stamp, self._number, self._made = Stamp(timestamp, self.registers.commit), self._frame, []
        counts = self._skipped, self._missed, self.registers.applied, self.registers.refused, self._damaged
        self.queue(Kind.STATUS, Status(*(count & 0xFF for count in counts)).pack())
        settings = self._read(Settings, registers.SETTINGS_ADDRESS)
        (height, width), shape = picture.luma.shape, (settings.height, settings.width)
        if (height, width) != shape:
            # The fix has left before a missing or extra line is known of.
            self._stamp.damaged, self._damaged = width != settings.width, self._damaged + 1
            short = [(0, max(wanted - side, 0)) for wanted, side in zip(shape, (height, width), strict=True)]
            picture = Picture(np.pad(picture.luma, short, "edge")[: settings.height, : settings.width])
        if picture.luma.size:
            self.expose(picture, timestamp)
        else:
            self._frame += 1
        return sorted(self._made, key=lambda made: made.rows)

    def miss(self) -> None:
        self._missed, self._frame = self._missed + 1, self._frame + 1
        self.end()

    def end(self) -> None:
        """Apply the commits that came during the frame."""
        self.registers.apply_due(self._frame)
