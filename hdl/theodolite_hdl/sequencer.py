"""The order of work in and between frames."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.parts import delayed
from theodolite_hdl.protocol.commands import MAX_AGE
from theodolite_hdl.states import States
from theodolite_hdl.video.motion import MOTION


class Sequencer(wiring.Component):
    """After each frame: let the pipelines empty, drain the reports, apply commits, place the windows, be `ready`.

    Commits are applied only at that point, so they never collide with the start of a frame. The exception is before
    the first frame, when they are applied as they come. After reset it waits `wipe_cycles` for the RAMs.

    Latency: `FLUSH_CYCLES` + 2 x `SETTLE_CYCLES` + 10 + the commit's age, besides the work it waits for.
    Rate: once a frame. RAM: none.
    """

    FLUSH_CYCLES = 48  # longer than the deepest pipeline
    SETTLE_CYCLES = 7  # for values that stages derive from their registers

    def __init__(self, wipe_cycles: int) -> None:
        self.wipe_cycles = max(wipe_cycles + self.SETTLE_CYCLES, self.FLUSH_CYCLES)
        super().__init__(
            {
                "started": In(1),
                "missed": In(1),
                "frame_end": In(1),
                "drain": Out(1),
                "drained": In(1),
                "commit_waiting": In(1),
                "commit": Out(1),
                "committed": In(1),
                "age": In(range(MAX_AGE + 1)),
                "motion": Out(MOTION),
                "ready": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        fsm = States(m, "wipe rewind advance settle ready retire frame flush drain commit")
        dwell, restart = Signal(range(self.wipe_cycles + 1)), Signal()
        m.d.sync += dwell.eq(Mux(restart, 0, dwell + 1))
        settled, flushed, wiped = (
            delayed(m, (dwell == cycles) & ~restart) & ~restart
            for cycles in (self.SETTLE_CYCLES, self.FLUSH_CYCLES, self.wipe_cycles)
        )
        running, advances = Signal(), Signal.like(self.age)
        early_commit = delayed(m, self.commit_waiting & ~running)
        pulses = restart, self.ready, self.drain, self.commit, self.motion.rewind, self.motion.advance
        m.d.sync += [pulse.eq(0) for pulse in pulses]

        def enter(state: str) -> None:
            m.d.sync += restart.eq(1)
            fsm.go(state)

        def place_again_if_missed() -> None:
            """Places the windows again after a missed frame, which makes the commit one frame older."""
            with m.If(self.missed):
                enter("rewind")

        def begin_if_started() -> None:
            with m.If(self.started):
                m.d.sync += running.eq(1)
                fsm.go("frame")

        with fsm.state("wipe"), m.If(wiped):
            enter("rewind")
        with fsm.state("rewind"):
            m.d.sync += [self.motion.rewind.eq(1), advances.eq(~self.age)]
            with m.If(settled):
                fsm.go("advance")
            place_again_if_missed()
        with fsm.state("advance"):
            m.d.sync += [self.motion.advance.eq(~advances.all()), advances.eq(advances + 1)]
            with m.If(advances.all()):
                enter("settle")
            place_again_if_missed()
        with fsm.state("settle"):
            with m.If(settled):
                fsm.go("ready")
            place_again_if_missed()
        with fsm.state("ready"):
            m.d.sync += self.ready.eq(~self.started & ~self.missed & ~early_commit)
            with m.If(early_commit):
                enter("retire")
            place_again_if_missed()
            begin_if_started()
        with fsm.state("retire"):  # a frame may have begun in the last cycle of `ready`
            with m.If(settled):
                m.d.sync += self.commit.eq(1)
                fsm.go("commit")
            begin_if_started()
        with fsm.state("frame"), m.If(self.frame_end):
            enter("flush")
        with fsm.state("flush"), m.If(flushed):
            m.d.sync += self.drain.eq(1)
            fsm.go("drain")
        with fsm.state("drain"), m.If(self.drained):
            m.d.sync += self.commit.eq(1)
            fsm.go("commit")
        with fsm.state("commit"), m.If(self.committed):
            enter("rewind")
        return m
