"""Commands, from bytes to the registers that they set."""

import re
import zlib
from collections import deque

from theodolite_hdl.protocol import commands
from theodolite_hdl.protocol.commands import CRC_BYTES, MAX_AGE, MAX_LEAD, CommandHeader, Write
from theodolite_hdl.protocol.registers import RESET_VALUES

_ESCAPED = re.compile(re.escape(bytes([commands.ESCAPE])) + b"(.?)", re.DOTALL)
_MEANINGS = {bytes([commands.ESCAPED_END]): bytes([commands.END]), b"": b""}


class Registers:
    """The device's address space, and the commits staged for it. The stage has no limit here."""

    def __init__(self) -> None:
        self.memory = bytearray(1 << 16)
        for address, record in RESET_VALUES.items():
            self.memory[address : address + record.length()] = record.pack()
        self.commit = self.applied = self.refused = 0
        self._frame_in_force = -MAX_AGE
        self._partial = b""
        self._staged: deque[bytes] = deque()

    def age(self, frame: int) -> int:
        return min(frame - self._frame_in_force, MAX_AGE)

    def stage(self, data: bytes) -> list[bytes]:
        """Returns the intact commands that are not commits."""
        immediate = []
        *whole, self._partial = (self._partial + data).split(bytes([commands.END]))
        for escaped in whole:
            command = _ESCAPED.sub(lambda match: _MEANINGS.get(match[1], bytes([commands.ESCAPE])), escaped)
            body, check = command[:-CRC_BYTES], int.from_bytes(command[-CRC_BYTES:], "little")
            if len(body) < CommandHeader.length() or zlib.crc32(body) != check:
                self.refused += bool(command)
            elif body[0] == commands.COMMIT:
                self._staged.append(command)
            else:
                immediate.append(body)
        return immediate

    def apply_due(self, frame: int) -> None:
        """Get ready for `frame`."""
        while self._staged:
            header = CommandHeader.unpack(self._staged[0])
            lateness = (frame - header.frame + 0x8000) % 0x10000 - 0x8000
            if not -MAX_LEAD <= lateness <= self.age(frame):
                self.refused += 1
            elif lateness < 0:
                return
            else:
                self.applied += 1
                self.commit, self._frame_in_force = header.commit, frame - lateness
                self._write(self._staged[0][CommandHeader.length() :])
            self._staged.popleft()

    def _write(self, writes: bytes) -> None:
        while len(writes) > Write.length():
            write = Write.unpack(writes)
            end = Write.length() + write.extra + 1
            run = writes[Write.length() : end]
            self.memory[write.address : write.address + len(run)] = run
            writes = writes[end:]
