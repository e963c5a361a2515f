"""Finds reports in the bytes from the device."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from theodolite_hdl.protocol.figures import fix_of_tallies
from theodolite_hdl.protocol.reports import PACKET_OVERHEAD, SYNC, URGENT_PAYLOAD, Kind, PacketHeader, Stamp

_HEADER_BYTES = PacketHeader.length()
_AT = {field.name: field.offset // 8 for field in PacketHeader.fields()}
_SEQUENCE, _SIZE, _TAG, _FRAME = (_AT[name] for name in ("sequence", "size", "kind", "frame"))
_STAMP_BYTES = Stamp.length()
_REPEAT_REACH = 64  # a sequence number up to so far back is a repeat, and not a loss of nearly 256 packets
_CRC_RESIDUE = 0x2144DF1C  # the CRC-32 of any message followed by its own CRC


class Report(NamedTuple):
    kind: Kind
    window: int
    frame: int  # unwrapped
    time_s: float  # on the device's clock, unwrapped
    commit: int
    damaged: bool
    body: bytes


@dataclass
class LinkErrors:
    stray_bytes: int = 0
    lost_packets: int = 0
    repeated_packets: int = 0


@cache
def _tag(byte: int) -> tuple[Kind | None, int, int, int, bool]:
    """Kind, window, first, last and urgency. Unpacking each header whole would take most of a frame's time."""
    header = PacketHeader.unpack(bytes(_TAG) + bytes([byte]))
    kind = Kind(header.kind) if header.kind in list(Kind) else None
    return kind, header.window, header.first, header.last, kind is not None and kind.urgent


class Unwrapper:
    """Extends a wrapping counter to the nearest value to the last."""

    def __init__(self, bits: int, start: int | None = None) -> None:
        self._range = 1 << bits
        self._last = start

    def near(self, value: int) -> int:
        if self._last is None:
            return value
        return self._last + (value - self._last + self._range // 2) % self._range - self._range // 2

    def __call__(self, value: int) -> int:
        self._last = self.near(value)
        return self._last


class Decoder:
    """Takes bytes in pieces of any size, from any point in the stream. A report comes out whole or not at all.

    A lean build's projections come out as the fix that they give.
    """

    def __init__(self, kinds: Iterable[Kind] = Kind) -> None:
        self._kinds = frozenset(kinds)
        self.errors = LinkErrors()
        self.endings = 0  # packets that ended a report, of whatever kind
        self.frame_offset = 0  # a report's `frame`, less the device's number for it
        self.restart()

    def restart(self, now_s: float = 0.0, clock_us: int | None = None, next_frame: int | None = None) -> None:
        """Times go on from `now_s`, when the device's clock read `clock_us`, and frames from `next_frame`."""
        self._unread = b""
        self._sequence: int | None = None
        self._under_way: dict[bool, tuple[object, list[bytes]]] = {}  # by urgency: whose report, and its payloads
        self._frames, self._times = Unwrapper(16), Unwrapper(32, clock_us)
        self._origin_us = (clock_us or 0) - round(now_s * 1e6)
        self._next_frame = next_frame

    def feed(self, data: bytes) -> list[Report]:
        data = self._unread + data
        reports: list[Report] = []
        at = 0
        while at + _HEADER_BYTES <= len(data):
            size = data[at + _SIZE]
            if data[at] == SYNC and size <= URGENT_PAYLOAD:
                end = at + PACKET_OVERHEAD + size
                if end > len(data):
                    break
                packet = data[at:end]
                if zlib.crc32(packet) == _CRC_RESIDUE:
                    self._accept(packet, packet[_HEADER_BYTES : _HEADER_BYTES + size], reports)
                    at = end
                    continue
            self.errors.stray_bytes += 1
            at += 1
        self._unread = data[at:]
        return reports

    def _accept(self, packet: bytes, payload: bytes, reports: list[Report]) -> None:
        sequence = packet[_SEQUENCE]
        if self._sequence is not None and (step := (sequence - self._sequence) & 0xFF) != 1:
            if -step & 0xFF < _REPEAT_REACH:
                self.errors.repeated_packets += (-step & 0xFF) + 1
            else:
                self.errors.lost_packets += step - 1
            if step == 0:
                return
            self._under_way.clear()
        self._sequence = sequence

        kind, window, first, last, urgent = _tag(packet[_TAG])
        self.endings += last
        if kind is None or kind not in self._kinds:
            return
        number = packet[_FRAME:_HEADER_BYTES]
        if not (first and last):
            owner = kind, window, number
            if first:
                self._under_way[urgent] = owner, []
            begun, payloads = self._under_way.pop(urgent, (None, []))
            if begun != owner:
                return
            payloads.append(payload)
            if not last:
                self._under_way[urgent] = owner, payloads
                return
            payload = b"".join(payloads)
        stamp, body = Stamp.unpack(payload), payload[_STAMP_BYTES:]
        if kind is Kind.PROJECTIONS:
            kind, body = Kind.FIX, fix_of_tallies(body).pack()
        frame = self._frames(int.from_bytes(number, "little"))
        if self._next_frame is not None:
            if kind is Kind.STATUS:
                self.frame_offset, self._next_frame = self._next_frame - frame, None
            elif not kind.service:
                return
        # A service report carries the latest frame's stamp, which is long past if the camera has stopped.
        time_s = ((self._times.near if kind.service else self._times)(stamp.timestamp) - self._origin_us) / 1e6
        reports.append(Report(kind, window, frame + self.frame_offset, time_s, stamp.commit, bool(stamp.damaged), body))
