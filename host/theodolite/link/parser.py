"""Finds packets in the bytes from the device, checks them, and joins their payloads into messages."""

import zlib
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from theodolite_hdl.protocol.reports import PACKET_OVERHEAD, SYNC, URGENT_PAYLOAD, Kind, PacketHeader, Stamp

_HEADER_BYTES = PacketHeader.length()
_AT = {field.name: field.offset // 8 for field in PacketHeader.fields()}
_SEQUENCE, _SIZE, _TAG, _FRAME = (_AT[name] for name in ("sequence", "size", "kind", "frame"))
_STAMP_BYTES = Stamp.length()
_REPEAT_REACH = 64  # a sequence number up to so far back is a repeat, and not a loss of nearly 256 packets
_CRC_RESIDUE = 0x2144DF1C  # the CRC-32 of any message followed by its own CRC


class Message(NamedTuple):
    """A report as it was sent, with counters that wrap."""

    kind: Kind
    window: int
    frame: int
    stamp: Stamp
    body: bytes


@dataclass
class LinkErrors:
    stray_bytes: int = 0
    lost_packets: int = 0
    repeated_packets: int = 0

    def add(self, more: LinkErrors) -> None:
        self.stray_bytes += more.stray_bytes
        self.lost_packets += more.lost_packets
        self.repeated_packets += more.repeated_packets


class Parsed(NamedTuple):
    messages: list[Message]
    errors: LinkErrors


@cache
def _tag(byte: int) -> tuple[Kind | None, int, int, int, bool]:
    """Kind, window, first, last and urgency. Unpacking each header whole would take most of a frame's time."""
    header = PacketHeader.unpack(bytes(_TAG) + bytes([byte]))
    kind = Kind(header.kind) if header.kind in list(Kind) else None
    return kind, header.window, header.first, header.last, kind is not None and kind.urgent


class Parser:
    """A message comes out whole or not at all."""

    def __init__(self) -> None:
        self.endings = 0  # packets that ended a message, of whatever kind
        self._messages: list[Message] = []
        self._errors = LinkErrors()
        self.restart()

    def restart(self) -> None:
        """Drops any packet or message that is under way."""
        self._unread = b""
        self._sequence: int | None = None
        self._under_way: dict[bool, tuple[object, list[bytes]]] = {}  # by urgency: whose message, and its payloads

    def take(self) -> Parsed:
        """Returns what has been found since the last call."""
        parsed = Parsed(self._messages, self._errors)
        self._messages, self._errors = [], LinkErrors()
        return parsed

    def feed(self, data: bytes) -> None:
        data = self._unread + data
        at = 0
        while at + _HEADER_BYTES <= len(data):
            size = data[at + _SIZE]
            if data[at] == SYNC and size <= URGENT_PAYLOAD:
                end = at + PACKET_OVERHEAD + size
                if end > len(data):
                    break
                packet = data[at:end]
                if zlib.crc32(packet) == _CRC_RESIDUE:
                    self._accept(packet, packet[_HEADER_BYTES : _HEADER_BYTES + size])
                    at = end
                    continue
            self._errors.stray_bytes += 1
            at += 1
        self._unread = data[at:]

    def _accept(self, packet: bytes, payload: bytes) -> None:
        sequence = packet[_SEQUENCE]
        if self._sequence is not None and (step := (sequence - self._sequence) & 0xFF) != 1:
            if -step & 0xFF < _REPEAT_REACH:
                self._errors.repeated_packets += (-step & 0xFF) + 1
            else:
                self._errors.lost_packets += step - 1
            if step == 0:
                return
            self._under_way.clear()
        self._sequence = sequence

        kind, window, first, last, urgent = _tag(packet[_TAG])
        self.endings += last
        if kind is None:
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
        frame = int.from_bytes(number, "little")
        self._messages.append(Message(kind, window, frame, Stamp.unpack(payload), payload[_STAMP_BYTES:]))
