"""Finds the sound chunks of an MCAP file, whatever lies between them. MCAP's own readers stop at the first damage."""

import errno
import io
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Chunk, McapRecord
from mcap.stream_reader import breakup_chunk
from zstandard import ZstdError

MAX_RECORD_BYTES = 64 << 20
DAMAGE = (McapError, ZstdError, struct.error, ValueError, MemoryError, OverflowError)
SECTOR_BYTES, SEARCH_BYTES = 4096, 1 << 16
RECORD_HEADER = struct.Struct("<BQ")  # an opcode and a length
# Every chunk names its compression, after its record header, two times, a size and a CRC.
SIGNATURE, SIGNATURE_AT = b"\4\0\0\0zstd", RECORD_HEADER.size + struct.calcsize("<QQQI")


class _Padded(io.RawIOBase):
    """Gives zeros for the sectors that the disk cannot read."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("rb", buffering=0)

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int | None:
        at = self._file.tell()
        try:
            return self._file.readinto(buffer)
        except OSError as error:
            if error.errno != errno.EIO:
                raise
        count = min(len(buffer), SECTOR_BYTES - at % SECTOR_BYTES, max(os.fstat(self._file.fileno()).st_size - at, 0))
        buffer[:count] = bytes(count)
        self._file.seek(at + count)
        return count

    def close(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()


def open_damaged(path: Path) -> IO[bytes]:
    return io.BufferedReader(_Padded(path))


def _next_chunk(file: IO[bytes], start: int) -> int | None:
    """Returns where the first chunk from `start` on seems to begin."""
    while True:
        file.seek(start + SIGNATURE_AT)
        block = file.read(SEARCH_BYTES + len(SIGNATURE))
        if (found := block.find(SIGNATURE)) >= 0:
            return start + found
        if len(block) <= SEARCH_BYTES:
            return None
        start += SEARCH_BYTES


def chunks(file: IO[bytes], start: int) -> Iterator[list[McapRecord] | None]:
    """Yields the records of each sound chunk, and None wherever data is missing. The first is due at `start`."""
    due = start
    while (at := _next_chunk(file, start)) is not None:
        file.seek(at)
        _, length = RECORD_HEADER.unpack(file.read(RECORD_HEADER.size))
        try:
            body = io.BytesIO(file.read(length if length <= MAX_RECORD_BYTES else 0))
            records = breakup_chunk(Chunk.read(ReadDataStream(body)), validate_crc=True)
        except DAMAGE:
            start = at + 1
            continue
        if at != due:
            yield None
        start = due = at + RECORD_HEADER.size + body.tell()
        yield records
    file.seek(due)
    if file.read(1) != bytes([Opcode.DATA_END]):
        yield None
