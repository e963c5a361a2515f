"""The order of work in and between frames."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.protocol.commands import MAX_AGE
from theodolite_hdl.video.motion import MOTION


class Sequencer(wiring.Component):
    """After each frame: let the pipelines empty, drain the reports, apply commits, place the windows, be `ready`.

    Commits are applied only at that point, so they never collide with the start of a frame. The exception is before
    the first frame, when they are applied as they come. After reset it waits `wipe_cycles` for the RAMs.

    Latency: `FLUSH_CYCLES` + `SETTLE_CYCLES` + the commit's age, besides the work it waits for. Rate: once a frame.
    RAM: none.
    """

    FLUSH_CYCLES = 48  # longer than the deepest pipeline
    SETTLE_CYCLES = 6  # for values that stages derive from their registers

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
        timer = Signal(range(-1, max(self.wipe_cycles, MAX_AGE) + 1), init=self.wipe_cycles)
        elapsed = timer[-1]
        with m.If(~elapsed):
            m.d.sync += timer.eq(timer - 1)
        running = Signal()
        m.d.sync += [pulse.eq(0) for pulse in (self.drain, self.commit, self.motion.rewind, self.motion.advance)]

        def wait(cycles: int, state: str) -> None:
            m.d.sync += timer.eq(cycles - 1)
            m.next = state

        def place_again_if_missed() -> None:
            """A missed frame ages the commit."""
            with m.If(self.missed):
                wait(self.SETTLE_CYCLES, "rewind")

        with m.FSM():
            with m.State("wipe"), m.If(elapsed):
                m.next = "rewind"
            with m.State("rewind"):
                with m.If(elapsed):
                    m.d.sync += self.motion.rewind.eq(1)
                    wait(self.age, "advance")
                place_again_if_missed()
            with m.State("advance"):
                m.d.sync += self.motion.advance.eq(~elapsed)
                with m.If(elapsed):
                    wait(self.SETTLE_CYCLES, "settle")
                place_again_if_missed()
            with m.State("settle"):
                with m.If(elapsed):
                    m.next = "ready"
                place_again_if_missed()
            with m.State("ready"):
                # `started` and `missed` lag the beat by a cycle, so `ready` drops before anything is decided.
                early_commit = self.commit_waiting & ~running
                m.d.comb += self.ready.eq(~self.started & ~self.missed & ~early_commit)
                with m.If(self.started):
                    m.d.sync += running.eq(1)
                    m.next = "frame"
                with m.Elif(early_commit):
                    m.d.sync += self.commit.eq(1)
                    m.next = "commit"
                place_again_if_missed()
            with m.State("frame"), m.If(self.frame_end):
                wait(self.FLUSH_CYCLES, "flush")
            with m.State("flush"), m.If(elapsed):
                m.d.sync += self.drain.eq(1)
                m.next = "drain"
            with m.State("drain"), m.If(self.drained):
                m.d.sync += self.commit.eq(1)
                m.next = "commit"
            with m.State("commit"), m.If(self.committed):
                wait(self.SETTLE_CYCLES, "rewind")
        return m
