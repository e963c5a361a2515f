"""Host to device. A command is a header, writes and a CRC-32, escaped and delimited as in SLIP (RFC 1055).

A delimiter ends a command whatever came before it, so a lost byte costs one command and never the next.
"""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass

from theodolite_hdl.protocol.record import Record, bits

END, ESCAPE, ESCAPED_END, ESCAPED_ESCAPE = 0xC0, 0xDB, 0xDC, 0xDD
CRC_BYTES = 4
COMMIT = 1
QUEUE_BYTES = 2048

COMMAND_DELAY = 2  # commands made from frame n act on frame n + 2
MAX_LEAD = 8  # a commit for a frame further ahead is refused, or it would hold up all later ones
MAX_AGE = 63  # frames after its commit's frame at which a window stops moving


@dataclass
class CommandHeader(Record):
    """The start of a command."""

    kind: int = bits(8, "1: commit", default=COMMIT)
    commit: int = bits(8, "a number that reports made under this commit will carry")
    frame: int = bits(16, "the first frame to be processed under this commit")


@dataclass
class Write(Record):
    """Comes before each run of bytes in a commit."""

    spare: int = bits(8, "0")
    extra: int = bits(8, "bytes that follow, less one")
    address: int = bits(16, "where the first byte goes")


def encode(body: bytes) -> bytes:
    """The bytes of a command, with its CRC and delimiters."""
    body += zlib.crc32(body).to_bytes(CRC_BYTES, "little")
    end, escape = bytes([END]), bytes([ESCAPE])
    body = body.replace(escape, bytes([ESCAPE, ESCAPED_ESCAPE])).replace(end, bytes([ESCAPE, ESCAPED_END]))
    return end + body + end


def encode_commit(header: CommandHeader, writes: Iterable[tuple[int, bytes]]) -> bytes:
    """The bytes of a commit that stores each run of 1 to 256 bytes at its address."""
    return encode(header.pack() + b"".join(Write(0, len(run) - 1, address).pack() + run for address, run in writes))
