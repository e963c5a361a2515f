"""The queue of staged commits."""

from amaranth import Cat, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.parts import delayed
from theodolite_hdl.ram import Ram

# A message is its bytes, then a word with `end` set.
MESSAGES = stream.Signature(data.StructLayout({"byte": 8, "end": 1}))


class MessageQueue(wiring.Component):
    """Bytes are pushed on trial; `keep` makes them a message and `drop` forgets them. These three are 3 cycles apart.

    `overflow` says, from the cycle after a push, that the bytes on trial did not fit and must be dropped.

    Latency: 6 cycles from `keep` to the first byte. Rate: a byte in 4 cycles out. RAM: `depth` words of 9 bits.
    """

    def __init__(self, depth: int) -> None:
        if depth & (depth - 1) or depth < 64:
            raise ValueError("a queue's depth must be a power of two, from 64")
        self.depth = depth
        super().__init__(
            {
                "push": In(1),
                "byte": In(8),
                "keep": In(1),
                "drop": In(1),
                "overflow": Out(1),
                "empty": Out(1),
                "o": Out(MESSAGES),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.ram = ram = Ram(self.o.p.shape(), self.depth, single_port=True)
        head, kept, tail = (Signal(range(self.depth), name=name) for name in ("head", "kept", "tail"))
        # Judged by sixteenths of the ring, which always leaves room for a message's end.
        full = delayed(m, (head[-4:] + 1)[:4] == tail[-4:])
        m.d.comb += [
            ram.write.eq(self.keep | (self.push & ~full)),
            ram.write_address.eq(head),
            ram.write_data.eq(Cat(self.byte, self.keep)),
            ram.read_address.eq(tail),
        ]
        with m.If(self.drop):
            m.d.sync += [head.eq(kept), self.overflow.eq(0)]
        with m.Elif(ram.write):
            m.d.sync += head.eq(head + 1)
        with m.Elif(self.push):
            m.d.sync += self.overflow.eq(1)
        with m.If(delayed(m, self.keep)):
            m.d.sync += kept.eq(head)

        waiting = delayed(m, kept != tail)
        fetching = Signal(Ram.LATENCY)
        fetch = waiting & ~ram.write & ~fetching.any() & ~self.o.valid
        m.d.sync += fetching.eq(Cat(fetch, fetching))
        with m.If(fetching[0]):
            m.d.sync += tail.eq(tail + 1)
        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.If(fetching[-1]):
            m.d.sync += [self.o.valid.eq(1), self.o.p.eq(ram.read_data)]
        m.d.comb += self.empty.eq(~waiting & ~fetching.any() & ~self.o.valid)
        return m
