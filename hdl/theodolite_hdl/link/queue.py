"""A queue of messages that are kept whole or not at all."""

from amaranth import Cat, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.parts import delayed
from theodolite_hdl.ram import Ram

# `after` counts the message's bytes that follow this one.
MESSAGES = stream.Signature(data.StructLayout({"byte": 8, "after": 16}))


class MessageQueue(wiring.Component):
    """Bytes are pushed on trial; `keep` makes them a message and `drop` forgets them.

    `overflow` says, from the cycle after a push, that the bytes on trial did not fit and must be dropped.
    After `keep` or `drop`, nothing may be pushed for `CLOSE_CYCLES`. A message has at least one byte.

    Latency: 15 cycles from `keep` to the first byte. Rate: a byte a cycle in, a byte in 4 cycles out.
    RAM: `depth` bytes, of which each message uses two for its length.
    """

    CLOSE_CYCLES = 2
    MARGIN = 8  # room for the next length, and for pushes during the two cycles that `full` lags

    def __init__(self, depth: int) -> None:
        if depth & (depth - 1) or not 16 <= depth <= 1 << 16:
            raise ValueError("a queue's depth must be a power of two from 16 to 65536")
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
        m.submodules.ram = ram = Ram(8, self.depth)
        kept = Signal(range(self.depth))  # the end of the last whole message
        head = Signal.like(kept, init=2)
        tail = Signal.like(kept)
        length = Signal.like(kept)
        full = delayed(m, delayed(m, head - tail, shape=kept.shape()) >= self.depth - self.MARGIN)

        def store(address: Signal, byte: Signal) -> None:
            m.d.sync += [ram.write.eq(1), ram.write_address.eq(address), ram.write_data.eq(byte)]

        m.d.sync += ram.write.eq(0)
        with m.If(self.push):
            with m.If(full | self.overflow):
                m.d.sync += self.overflow.eq(1)
            with m.Else():
                store(head, self.byte)
                m.d.sync += [head.eq(head + 1), length.eq(length + 1)]
        closing = Signal()
        m.d.sync += closing.eq(self.keep)
        with m.If(self.keep):
            store(kept, length[:8])
        with m.If(closing):
            store(kept + 1, length >> 8)
            m.d.sync += [kept.eq(head), head.eq(head + 2), length.eq(0)]
        with m.If(self.drop):
            m.d.sync += [head.eq(kept + 2), length.eq(0), self.overflow.eq(0)]

        m.d.comb += ram.read_address.eq(tail)
        settled = Signal(Ram.LATENCY)  # fills with ones once `tail` has stopped moving
        m.d.sync += settled.eq(Cat(1, settled))
        waiting = delayed(m, kept != tail)

        def consume() -> None:
            m.d.sync += [tail.eq(tail + 1), settled.eq(0)]

        with m.FSM():
            with m.State("empty"):
                m.d.comb += self.empty.eq(~waiting)
                m.d.sync += settled.eq(0)
                with m.If(waiting):
                    m.next = "length low"
            for half, name, following in ((0, "length low", "length high"), (1, "length high", "fetch")):
                with m.State(name), m.If(settled[-1]):
                    m.d.sync += self.o.p.after.word_select(half, 8).eq(ram.read_data)
                    consume()
                    m.next = following
            with m.State("fetch"), m.If(settled[-1]):
                m.d.sync += [self.o.p.byte.eq(ram.read_data), self.o.p.after.eq(self.o.p.after - 1), self.o.valid.eq(1)]
                consume()
                m.next = "offer"
            with m.State("offer"), m.If(self.o.ready):
                m.d.sync += self.o.valid.eq(0)
                with m.If(self.o.p.after == 0):
                    m.next = "empty"
                with m.Else():
                    m.next = "fetch"
        return m
