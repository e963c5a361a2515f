"""Measures the camera port, for the host to check the wiring."""

from amaranth import Array, Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.camera import SAMPLES
from theodolite_hdl.parts import delayed, layout, rose
from theodolite_hdl.protocol.service import CameraPins


class Meter(wiring.Component):
    """From `start`, makes the `Measure` that `what` names. `gate` is a square wave of period `METER_GATE_US`.

    Latency: up to two periods of what is measured. Rate: a sample a cycle. RAM: none.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "i": In(SAMPLES),
                "settings": In(layout(CameraPins)),
                "gate": In(1),
                "start": In(1),
                "what": In(2),
                "count": Out(16),
                "measured": Out(1),
                "levels": Out(4),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        what, counting = Signal(2), Signal()
        vsync, href, sampled = Signal(), Signal(), delayed(m, self.i.valid)
        with m.If(self.i.valid):
            m.d.sync += [vsync.eq(self.i.p.vsync), href.eq(self.i.p.href)]
        in_line = href ^ self.settings.invert_href
        line_starts, frame_ends = rose(m, in_line), rose(m, vsync ^ self.settings.invert_vsync)
        event = delayed(m, Array([sampled, sampled & in_line, line_starts])[what])
        edge = delayed(m, Array([rose(m, self.gate), line_starts, frame_ends])[what]) & ~delayed(m, self.start)
        with m.If(self.start):
            m.d.sync += [what.eq(self.what), self.count.eq(0), self.levels.eq(0), self.measured.eq(0), counting.eq(0)]
        with m.Else():
            with m.If(sampled):
                m.d.sync += self.levels.eq(self.levels | 1 << Cat(href, vsync))
            with m.If(counting & event):
                m.d.sync += self.count.eq(self.count + 1)
            with m.If(edge & ~self.measured):
                m.d.sync += [counting.eq(~counting), self.measured.eq(counting)]
        return m
