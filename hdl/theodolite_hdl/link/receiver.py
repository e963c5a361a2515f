"""Checks commands as they arrive, and stages the good commits."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.link.checksum import Checksum
from theodolite_hdl.link.queue import MESSAGES, MessageQueue
from theodolite_hdl.parts import at_least, delayed, pushed
from theodolite_hdl.protocol import commands
from theodolite_hdl.protocol.record import Record

MAX_INDEX = 31

# Every command, for the blocks that act at once. `index` counts the bytes before this one, up to `MAX_INDEX`.
# `kind` is the first byte, or 0 if that is above 3. `accepted` pulses at the end of a command whose CRC is right.
COMMANDS = wiring.Signature(
    {"valid": Out(1), "byte": Out(8), "index": Out(range(MAX_INDEX + 1)), "kind": Out(2), "accepted": Out(1)}
)


def overhear(m: Module, command: wiring.PureInterface, record: type[Record]) -> tuple[Value, Value]:
    """Watches the command stream.

    Pulses for each byte of a command that starts as `record` does, and at its intact end.
    """
    ours = command.kind == record().pack()[0]
    whole = command.accepted & (command.index == record.length() + commands.CRC_BYTES)
    return delayed(m, ours & command.valid & ~at_least(command.index, record.length())), delayed(m, ours & whole)


class Receiver(wiring.Component):
    """Unescapes commands and queues the commits whose CRC is right, CRC included. `refused` pulses for a command
    that is corrupt or too short, and for a commit that does not fit.

    Latency: 8 cycles from a commit's delimiter to its first byte. Rate: a byte in `BYTE_CYCLES` cycles.
    RAM: `queue_bytes` words of 9 bits.
    """

    BYTE_CYCLES = Checksum.CYCLES + 3
    SHORTEST = commands.CommandHeader.length() + commands.CRC_BYTES

    def __init__(self, queue_bytes: int = commands.QUEUE_BYTES) -> None:
        self.queue_bytes = queue_bytes
        super().__init__(
            {"i": In(pushed(8)), "o": Out(MESSAGES), "commands": Out(COMMANDS), "empty": Out(1), "refused": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.queue = queue = MessageQueue(self.queue_bytes)
        m.submodules.check = check = Checksum()
        wiring.connect(m, queue.o, wiring.flipped(self.o))
        command = self.commands
        escaped = Signal()
        decoded, ended = Signal(), Signal()
        byte = self.i.payload
        m.d.sync += [decoded.eq(0), ended.eq(0)]
        with m.If(self.i.valid):
            unescaped = Mux(byte == commands.ESCAPED_END, commands.END, commands.ESCAPE)
            m.d.sync += [escaped.eq(0), command.byte.eq(Mux(escaped, unescaped, byte))]
            with m.If(byte == commands.END):
                m.d.sync += ended.eq(1)
            with m.Elif((byte == commands.ESCAPE) & ~escaped):
                m.d.sync += escaped.eq(1)
            with m.Else():
                m.d.sync += decoded.eq(1)

        with m.If(decoded & (command.index == 0)):
            m.d.sync += command.kind.eq(Mux(command.byte[2:].any(), 0, command.byte))
        intact, is_commit = check.intact & at_least(command.index, self.SHORTEST), command.kind == commands.COMMIT
        good = intact & ~(is_commit & queue.overflow)
        m.d.sync += [
            command.valid.eq(decoded),
            command.accepted.eq(ended & intact),
            queue.keep.eq(ended & good & is_commit),
            queue.drop.eq(ended & ~(good & is_commit)),
            self.refused.eq(ended & ~good & (command.index != 0)),
            check.clear.eq(ended),
        ]
        with m.If(check.clear):
            m.d.sync += command.index.eq(0)
        with m.Elif(command.valid & (command.index != MAX_INDEX)):
            m.d.sync += command.index.eq(command.index + 1)
        m.d.comb += [
            self.empty.eq(queue.empty),
            queue.push.eq(command.valid),
            queue.byte.eq(command.byte),
            check.add.eq(command.valid),
            check.byte.eq(command.byte),
        ]
        return m
