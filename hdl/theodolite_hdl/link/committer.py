"""Applies staged commits between frames."""

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.link.queue import MESSAGES
from theodolite_hdl.parts import delayed, layout, pushed
from theodolite_hdl.protocol.commands import COMMIT, CRC_BYTES, MAX_AGE, MAX_LEAD, CommandHeader, Write
from theodolite_hdl.protocol.record import Record

WRITES = pushed(data.StructLayout({"address": 16, "byte": 8}))


def register(m: Module, writes: wiring.PureInterface, address: int, record: type[Record]) -> data.View:
    """A record of registers that commits write at `address`. Until then it holds the record's defaults."""
    defaults = int.from_bytes(record().pack(), "little")
    word = Signal(8 * record.length(), init=defaults, name=record.__name__.lower())
    byte = delayed(m, writes.p.byte)
    for n in range(record.length()):
        with m.If(delayed(m, writes.valid & (writes.p.address == address + n))):
            m.d.sync += word.word_select(n, 8).eq(byte)
    shape = layout(record)
    return shape(word[: shape.size])


class Committer(wiring.Component):
    """From `run` until `done`, applies in order every staged commit that is due by `next_frame`.

    A commit for a later frame waits, and holds up those behind it. One that names an earlier frame than the commit
    in force, or is more than `MAX_AGE` late or `MAX_LEAD` early, is refused. So a repeat changes nothing.
    `age` counts frames from the commit in force to `next_frame`, up to `MAX_AGE`.

    Latency: 4 cycles for each byte of a command, and 20 for each command. Rate: as the queue gives. RAM: none.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "i": In(MESSAGES),
                "empty": In(1),
                "next_frame": In(16),
                "run": In(1),
                "done": Out(1),
                "waiting": Out(1),
                "writes": Out(WRITES),
                "commit": Out(8),
                "age": Out(range(MAX_AGE + 1), init=MAX_AGE),
                "applied": Out(1),
                "refused": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        header, write = Signal(layout(CommandHeader)), Signal(layout(Write))
        in_force = Signal(16)  # the frame that the commit in force named
        expired = Signal(init=1)  # sticky, as frame numbers wrap
        since = delayed(m, self.next_frame - in_force, shape=16)
        with m.If(since >= MAX_AGE):
            m.d.sync += expired.eq(1)
        m.d.sync += self.age.eq(Mux(expired | (since >= MAX_AGE), MAX_AGE, since))

        lateness = delayed(m, self.next_frame - header.frame, shape=signed(16))
        early = delayed(m, lateness < 0)
        unfit = delayed(m, (header.kind != COMMIT) | (lateness < -MAX_LEAD) | (lateness > self.age))

        index = Signal(range(CommandHeader.length()))
        holding = Signal()  # `header` is that of a commit which is not yet due
        m.d.comb += self.waiting.eq(~holding & ~self.empty)
        m.d.sync += [self.done.eq(0), self.applied.eq(0), self.refused.eq(0), self.writes.valid.eq(0)]
        in_crc = self.i.p.after < CRC_BYTES

        def collect(record: data.View, following: str) -> None:
            word = record.as_value()
            m.d.sync += [word.eq(Cat(word[8:], self.i.p.byte)), index.eq(index + 1)]
            with m.If(index == len(word) // 8 - 1):
                m.d.sync += index.eq(0)
                m.next = following

        with m.FSM():
            with m.State("idle"), m.If(self.run):
                m.next = "look"
            with m.State("look"):
                m.d.sync += index.eq(0)
                with m.If(holding):
                    m.next = "subtract"
                with m.Elif(self.empty):
                    m.d.sync += self.done.eq(1)
                    m.next = "idle"
                with m.Else():
                    m.next = "header"
            with m.State("header"):
                m.d.comb += self.i.ready.eq(1)
                with m.If(self.i.valid):
                    collect(header, "subtract")
            with m.State("subtract"):
                m.next = "compare"
            with m.State("compare"):
                m.next = "judge"
            with m.State("judge"):
                m.d.sync += holding.eq(0)
                with m.If(unfit):
                    m.d.sync += self.refused.eq(1)
                    m.next = "discard"
                with m.Elif(early):
                    m.d.sync += [holding.eq(1), self.done.eq(1)]
                    m.next = "idle"
                with m.Else():
                    m.d.sync += [self.applied.eq(1), self.commit.eq(header.commit), in_force.eq(header.frame)]
                    m.next = "write"
            with m.State("write"):
                m.d.comb += self.i.ready.eq(1)
                with m.If(self.i.valid):
                    collect(write, "bytes")
                    with m.If(in_crc):
                        m.next = "discard"
            with m.State("bytes"):
                m.d.comb += self.i.ready.eq(1)
                with m.If(self.i.valid):
                    m.d.sync += [
                        self.writes.valid.eq(~in_crc),
                        self.writes.p.address.eq(write.address),
                        self.writes.p.byte.eq(self.i.p.byte),
                        write.address.eq(write.address + 1),
                        write.extra.eq(write.extra - 1),
                    ]
                    with m.If(in_crc):
                        m.next = "discard"
                    with m.Elif(write.extra == 0):
                        m.next = "write"
            with m.State("discard"):
                m.d.comb += self.i.ready.eq(1)
                with m.If(self.i.valid & (self.i.p.after == 0)):
                    m.next = "look"
        with m.If(self.applied):  # by the next cycle `since` has caught up
            m.d.sync += expired.eq(0)
        return m
