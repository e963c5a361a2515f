"""The focus measure."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.link.source import REPORT_SOURCE, report_record
from theodolite_hdl.multiplier import multiplied
from theodolite_hdl.parts import delayed, layout
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.reports import Sharpness
from theodolite_hdl.video import streams
from theodolite_hdl.video.regions import Regions


class SharpnessSum(wiring.Component):
    """As `Sharpness` defines. `counted` and `finished` come `Regions.LATENCY` cycles after their pixel.

    Latency: the report is pending 2 cycles after `finished`. Rate: a pixel a cycle. RAM: none. Multipliers: 1.
    """

    def __init__(self, profile: Profile) -> None:
        super().__init__(
            {"i": In(streams.scan(profile)), "counted": In(1), "finished": In(1), "report": Out(REPORT_SOURCE)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        luma, left, in_line = self.i.p.luma[0], Signal(8), Signal()
        with m.If(self.i.valid):
            m.d.sync += [left.eq(luma), in_line.eq(~self.i.p.place.line_end)]
        step = delayed(m, abs(delayed(m, Mux(in_line, luma - left, 0))), Regions.LATENCY - 3, shape=8)
        addend = delayed(m, Mux(self.counted, multiplied(m, step, step), 0))
        sharpness = Signal(layout(Sharpness))
        m.d.sync += sharpness.total.eq(Mux(self.report.done, 0, sharpness.total + addend))
        report_record(m, self.report, sharpness, delayed(m, self.finished))
        return m
