"""What a lean build has in place of the projection processor."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring

from theodolite_hdl.link.source import Serialiser
from theodolite_hdl.parts import delayed, layout
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.reports import Tally
from theodolite_hdl.states import States
from theodolite_hdl.video.walk import Walk, reader_signature


class Tallies(wiring.Component):
    """Sends a `Tally` for each of a window's columns and rows that is not empty.

    Latency: 6 cycles for each column of the profile and each row down to the window's last, and 7 more for each
    tally. Rate: one window at a time. RAM: none.
    """

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        super().__init__(reader_signature(profile))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.out = out = Serialiser(Tally.length())
        walk = Walk(m, self, out)
        tally = Signal(layout(Tally))
        m.d.comb += [
            tally.position.eq(walk.position),
            tally.count.eq(walk.chosen("count")),
            tally.sum_x.eq(Mux(walk.rows, walk.chosen("sum_x"), 0)),
            tally.is_row.eq(walk.rows),
            out.word.eq(tally),
        ]
        at_end = delayed(m, walk.position == Mux(walk.rows, walk.chosen("last_row"), self.profile.max_width - 1))
        m.d.sync += [walk.fetch.eq(0), walk.done.eq(0), out.start.eq(0)]
        fsm = States(m, "idle look step")
        with fsm.state("idle"), m.If(walk.started):
            m.d.sync += walk.fetch.eq(1)
            fsm.go("look")
        with fsm.state("look"), m.If(walk.ready):
            m.d.sync += out.start.eq(tally.count != 0)
            fsm.go("step")
        with fsm.state("step"), m.If(~out.start & ~out.busy):
            m.d.sync += [walk.position.eq(Mux(at_end, 0, walk.position + 1)), walk.rows.eq(walk.rows ^ at_end)]
            with m.If(at_end & walk.rows):
                m.d.sync += walk.done.eq(1)
                fsm.go("idle")
            with m.Else():
                m.d.sync += walk.fetch.eq(1)
                fsm.go("look")
        return m
