"""A window's three histograms."""

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.link.source import REPORT_SOURCE, FloatCoder, hold_pending
from theodolite_hdl.parts import delayed, pipelined_sum, sum_latency
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.registers import LEVELS, Label
from theodolite_hdl.protocol.reports import COUNT_MANTISSA_BITS
from theodolite_hdl.ram import Counters
from theodolite_hdl.video.regions import OUTSIDE


class Histograms(wiring.Component):
    """Counts each region's values while `enable`; reporting the counts, up to `last_bin`, clears them.

    Each lane has its own counters, wide enough for every pixel that it can carry in a frame.

    Latency: the report can start 5 cycles after `finished`, and takes 6 cycles a bin, or a few more for large
    counts. Rate: a beat a cycle.
    RAM: for each lane, 768 words of log2(pixels / lanes) bits.
    """

    DEPTH = len(Label) * LEVELS

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        super().__init__(
            {
                "enable": In(1),
                "last_bin": In(8),
                "values": In(data.ArrayLayout(8, profile.lanes)),
                "regions": In(data.ArrayLayout(2, profile.lanes)),
                "finished": In(1),
                "report": Out(REPORT_SOURCE),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        hold_pending(m, self.report, self.finished & self.enable)
        take = Signal()
        address = Signal(range(self.DEPTH))
        counts = []
        for lane, (value, region) in enumerate(zip(self.values, self.regions, strict=True)):
            width = (self.profile.max_beats * self.profile.max_height).bit_length()
            m.submodules[f"lane{lane}"] = bank = Counters(self.DEPTH, width, wipe=not self.profile.lean)
            m.d.sync += [bank.address.eq(Cat(value, region)), bank.add.eq(self.enable & (region != OUTSIDE))]
            m.d.sync += bank.take.eq(take)
            with m.If(take):
                m.d.sync += bank.address.eq(address)
            counts.append(bank.count)

        total = pipelined_sum(m, counts)
        m.submodules.coder = coder = FloatCoder(len(total), COUNT_MANTISSA_BITS, 16)
        high = delayed(m, coder.done)
        m.d.comb += [
            coder.value.eq(total),
            coder.start.eq(delayed(m, take, 1 + Counters.LATENCY + sum_latency(len(counts)))),
            self.report.valid.eq(coder.done | high),
            self.report.byte.eq(coder.code.word_select(high, 8)),
        ]
        region_ends = delayed(m, address[:8] == self.last_bin)
        last = region_ends & (address[8:] == max(Label))
        m.d.sync += [take.eq(self.report.start | (coder.done & ~last)), self.report.done.eq(coder.done & last)]
        with m.If(self.report.start):
            m.d.sync += address.eq(0)
        with m.Elif(coder.done):
            m.d.sync += address.eq(Mux(region_ends, Cat(Const(0, 8), address[8:] + 1), address + 1))
        return m
