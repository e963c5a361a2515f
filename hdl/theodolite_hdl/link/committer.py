"""Applies staged commits between frames."""

from amaranth import Cat, Module, Signal, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.link.queue import MESSAGES
from theodolite_hdl.parts import at_least, delayed, layout, less, pushed
from theodolite_hdl.protocol.commands import MAX_AGE, MAX_LEAD, CommandHeader, Write
from theodolite_hdl.protocol.record import Record
from theodolite_hdl.states import States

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
        # A write's header has the shape of a command's, and one register holds both in turn.
        header = Signal(layout(CommandHeader))
        lateness = Signal(signed(16))
        holding = Signal()  # `header` is that of a commit which is not yet due
        write = layout(Write)(header.as_value())
        m.d.sync += lateness.eq(self.next_frame - header.frame)
        too_late = at_least(lateness, MAX_AGE + 1) | (~lateness[-1] & less(self.age, lateness[: len(self.age)]))
        unfit = delayed(m, ~at_least(lateness, -MAX_LEAD) | too_late)
        with m.If(self.tick):
            m.d.sync += [self.next_frame.eq(self.next_frame + 1), self.age.eq(self.age + (self.age != MAX_AGE))]

        index = Signal(range(CommandHeader.length()))
        settled = Signal(2)  # fills with ones while neither the header nor the frame changes
        m.d.sync += settled.eq(Cat(1, settled) & ~self.tick.replicate(2))
        m.d.sync += [self.done.eq(0), self.applied.eq(0), self.refused.eq(0), self.writes.valid.eq(0)]
        m.d.comb += self.waiting.eq(~holding & ~self.empty)

        byte_arrives = self.i.valid & ~self.i.p.end

        def read_on() -> None:
            m.d.comb += self.i.ready.eq(1)
            with m.If(self.i.valid & self.i.p.end):
                fsm.go("look")

        def read_header(following: str) -> None:
            read_on()
            with m.If(byte_arrives):
                m.d.sync += [header.eq(Cat(header.as_value()[8:], self.i.p.byte)), index.eq(index + 1), settled.eq(0)]
                with m.If(index == CommandHeader.length() - 1):
                    fsm.go(following)

        fsm = States(m, "idle look header judge write bytes step discard")
        with fsm.state("idle"), m.If(self.run):
            fsm.go("look")
        with fsm.state("look"):
            m.d.sync += index.eq(0)
            with m.If(holding):
                fsm.go("judge")
            with m.Elif(self.empty):
                m.d.sync += self.done.eq(1)
                fsm.go("idle")
            with m.Else():
                fsm.go("header")
        with fsm.state("header"):
            read_header("judge")
        with fsm.state("judge"), m.If(settled.all() & ~self.tick):
            m.d.sync += holding.eq(0)
            with m.If(unfit):
                m.d.sync += self.refused.eq(1)
                fsm.go("discard")
            with m.Elif(lateness < 0):
                m.d.sync += [holding.eq(1), self.done.eq(1)]
                fsm.go("idle")
            with m.Else():
                m.d.sync += [self.applied.eq(1), self.commit.eq(header.commit), self.age.eq(lateness)]
                fsm.go("write")
        # The CRC is as long as a write's header, so it passes as one that has no bytes.
        with fsm.state("write"):
            read_header("bytes")
        with fsm.state("bytes"):
            read_on()
            with m.If(byte_arrives):
                m.d.sync += [self.writes.valid.eq(1), self.writes.p.byte.eq(self.i.p.byte)]
                fsm.go("step")
        with fsm.state("step"):
            m.d.sync += [write.address.eq(write.address + 1), write.extra.eq(write.extra - 1)]
            with m.If(write.extra == 0):
                fsm.go("write")
            with m.Else():
                fsm.go("bytes")
        with fsm.state("discard"):
            read_on()
        m.d.comb += self.writes.p.address.eq(write.address)
        return m
