"""Checks commands as they arrive, and stages the good ones."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.link.framing import crc32
from theodolite_hdl.link.queue import MESSAGES, MessageQueue
from theodolite_hdl.parts import delayed, pushed
from theodolite_hdl.protocol import commands


class Receiver(wiring.Component):
    """Unescapes commands and queues those whose CRC is right, CRC included. `refused` pulses for the others.

    Latency: 18 cycles from a command's delimiter to its first byte. Rate: a byte in `BYTE_CYCLES` cycles.
    RAM: `commands.QUEUE_BYTES`.
    """

    BYTE_CYCLES = 4
    SHORTEST = commands.CommandHeader.length() + commands.CRC_BYTES

    def __init__(self) -> None:
        super().__init__({"i": In(pushed(8)), "o": Out(MESSAGES), "empty": Out(1), "refused": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.queue = queue = MessageQueue(commands.QUEUE_BYTES)
        m.submodules.check = check = crc32()
        wiring.connect(m, queue.o, wiring.flipped(self.o))
        m.d.comb += [
            self.empty.eq(queue.empty),
            self.refused.eq(queue.drop),
            check.data.eq(queue.byte),
            check.valid.eq(queue.push),
        ]
        escaped = Signal()
        received = Signal(self.SHORTEST)  # a bit for each byte
        intact = delayed(m, check.match_detected & received[-1] & ~queue.overflow)
        byte = self.i.payload
        m.d.sync += [queue.push.eq(0), queue.keep.eq(0), queue.drop.eq(0), check.start.eq(0)]
        with m.If(self.i.valid):
            m.d.sync += escaped.eq(0)
            with m.If(byte == commands.END):
                m.d.sync += [queue.keep.eq(intact), queue.drop.eq(~intact & received[0])]
                m.d.sync += [received.eq(0), check.start.eq(1)]
            with m.Elif((byte == commands.ESCAPE) & ~escaped):
                m.d.sync += escaped.eq(1)
            with m.Else():
                unescaped = Mux(byte == commands.ESCAPED_END, commands.END, commands.ESCAPE)
                m.d.sync += [queue.byte.eq(Mux(escaped, unescaped, byte)), queue.push.eq(1)]
                m.d.sync += received.eq(received << 1 | 1)
        return m
