"""Applies staged commits between frames."""

from amaranth import Cat, Module, Signal, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.link.queue import MESSAGES
from theodolite_hdl.parts import delayed, layout, pushed
from theodolite_hdl.protocol.commands import MAX_AGE, MAX_LEAD, CommandHeader, Write
from theodolite_hdl.protocol.record import Record

WRITES = pushed(data.StructLayout({"address": 16, "byte": 8}))
RECORD_SPACING = 16


def register(m: Module, writes: wiring.PureInterface, address: int, record: type[Record]) -> data.View:
    """A record of registers that commits write at `address`. Until then it holds the record's defaults."""
    if address % RECORD_SPACING or record.length() > RECORD_SPACING:
        raise ValueError(f"a record must lie within one block of {RECORD_SPACING} addresses")
    defaults = int.from_bytes(record().pack(), "little")
    word = Signal(8 * record.length(), init=defaults, name=record.__name__.lower())
    chosen = delayed(m, writes.valid & (writes.p.address[4:] == address // RECORD_SPACING))
    offset, byte = delayed(m, writes.p.address[:4]), delayed(m, writes.p.byte)
    for n in range(record.length()):
        with m.If(chosen & (offset == n)):
            m.d.sync += word.word_select(n, 8).eq(byte)
    shape = layout(record)
    return shape(word[: shape.size])


class Committer(wiring.Component):
    """From `run` until `done`, applies in order every staged commit that is due by `next_frame`.

    A commit for a later frame waits, and holds up those behind it. One that names an earlier frame than the commit
    in force, or is more than `MAX_AGE` late or `MAX_LEAD` early, is refused. So a repeat changes nothing.
    `tick` says that a frame has begun. `age` counts frames from the commit in force to `next_frame`, up to `MAX_AGE`.

    Latency: 4 cycles for each byte of a command, and 10 for each command. Rate: as the queue gives. RAM: none.
    """

    def __init__(self) -> None:
        # A write's header has the shape of a command's, and one register holds both in turn.
        self.header = Signal(layout(CommandHeader))
        self.lateness = Signal(signed(16))
        self.holding = Signal()  # `header` is that of a commit which is not yet due
        super().__init__(
            {
                "i": In(MESSAGES),
                "empty": In(1),
                "tick": In(1),
                "next_frame": Out(16),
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
        header, lateness, holding = self.header, self.lateness, self.holding
        write = layout(Write)(header.as_value())
        m.d.sync += lateness.eq(self.next_frame - header.frame)
        self.unfit = unfit = delayed(m, (lateness < -MAX_LEAD) | (lateness > self.age))
        with m.If(self.tick):
            m.d.sync += [self.next_frame.eq(self.next_frame + 1), self.age.eq(self.age + (self.age != MAX_AGE))]

        self.index = index = Signal(range(CommandHeader.length()))
        self.settled = settled = Signal(2)  # fills with ones while neither the header nor the frame changes
        m.d.sync += settled.eq(Cat(1, settled) & ~self.tick.replicate(2))
        m.d.sync += [self.done.eq(0), self.applied.eq(0), self.refused.eq(0), self.writes.valid.eq(0)]
        m.d.comb += self.waiting.eq(~holding & ~self.empty)

        byte_arrives = self.i.valid & ~self.i.p.end

        def read_on() -> None:
            m.d.comb += self.i.ready.eq(1)
            with m.If(self.i.valid & self.i.p.end):
                m.next = "look"

        def read_header(following: str) -> None:
            read_on()
            with m.If(byte_arrives):
                m.d.sync += [header.eq(Cat(header.as_value()[8:], self.i.p.byte)), index.eq(index + 1), settled.eq(0)]
                with m.If(index == CommandHeader.length() - 1):
                    m.next = following

        with m.FSM() as self.fsm:
            with m.State("idle"), m.If(self.run):
                m.next = "look"
            with m.State("look"):
                m.d.sync += index.eq(0)
                with m.If(holding):
                    m.next = "judge"
                with m.Elif(self.empty):
                    m.d.sync += self.done.eq(1)
                    m.next = "idle"
                with m.Else():
                    m.next = "header"
            with m.State("header"):
                read_header("judge")
            with m.State("judge"), m.If(settled.all() & ~self.tick):
                m.d.sync += holding.eq(0)
                with m.If(unfit):
                    m.d.sync += self.refused.eq(1)
                    m.next = "discard"
                with m.Elif(lateness < 0):
                    m.d.sync += [holding.eq(1), self.done.eq(1)]
                    m.next = "idle"
                with m.Else():
                    m.d.sync += [self.applied.eq(1), self.commit.eq(header.commit), self.age.eq(lateness)]
                    m.next = "write"
            # The CRC is as long as a write's header, so it passes as one that has no bytes.
            with m.State("write"):
                read_header("bytes")
            with m.State("bytes"):
                read_on()
                with m.If(byte_arrives):
                    m.d.sync += [self.writes.valid.eq(1), self.writes.p.byte.eq(self.i.p.byte)]
                    m.next = "step"
            with m.State("step"):
                m.d.sync += [write.address.eq(write.address + 1), write.extra.eq(write.extra - 1)]
                with m.If(write.extra == 0):
                    m.next = "write"
                with m.Else():
                    m.next = "bytes"
            with m.State("discard"):
                read_on()
        m.d.comb += self.writes.p.address.eq(write.address)
        return m
