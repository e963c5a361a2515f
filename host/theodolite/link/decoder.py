"""Finds reports in the bytes from the device."""

import zlib
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from theodolite_hdl.protocol.reports import PACKET_OVERHEAD, SYNC, URGENT_PAYLOAD, Kind, PacketHeader, Stamp

_HEADER_BYTES = PacketHeader.length()
_AT = {field.name: field.offset // 8 for field in PacketHeader.fields()}
_SEQUENCE, _SIZE, _TAG, _FRAME = (_AT[name] for name in ("sequence", "size", "kind", "frame"))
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


class _Unwrapper:
    """Extends a wrapping counter to the nearest value to the last."""

    def __init__(self, bits: int) -> None:
        self._range = 1 << bits
        self._last: int | None = None

    def __call__(self, value: int) -> int:
        if self._last is not None:
            value = self._last + (value - self._last + self._range // 2) % self._range - self._range // 2
        self._last = value
        return value


class Decoder:
    """Takes bytes in pieces of any size, from any point in the stream. A report comes out whole or not at all."""

    def __init__(self) -> None:
        self.errors = LinkErrors()
        self._unread = b""
        self._sequence: int | None = None
        self._bulk: list[bytes] = []  # the payloads so far of the report under way
        self._bulk_frame = b""
        self._frames, self._times = _Unwrapper(16), _Unwrapper(32)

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
            if step == 0:
                self.errors.repeated_packets += 1
                return
            self.errors.lost_packets += step - 1
            self._bulk = []
        self._sequence = sequence

        kind, window, first, last, urgent = _tag(packet[_TAG])
        if not urgent:
            if first:
                self._bulk, self._bulk_frame = [], packet[_FRAME:_HEADER_BYTES]
            elif not self._bulk or packet[_FRAME:_HEADER_BYTES] != self._bulk_frame:
                self._bulk = []
                return
            self._bulk.append(payload)
            if not last:
                return
            payload, self._bulk = b"".join(self._bulk), []
        if kind is not None:
            stamp = Stamp.unpack(payload)
            frame = self._frames(int.from_bytes(packet[_FRAME:_HEADER_BYTES], "little"))
            time_s = self._times(stamp.timestamp) / 1e6
            body = payload[Stamp.length() :]
            reports.append(Report(kind, window, frame, time_s, stamp.commit, bool(stamp.damaged), body))
