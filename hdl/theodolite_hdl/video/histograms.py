"""A window's three histograms."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.link.source import ENCODE_LATENCY, REPORT_SOURCE, encode_float, hold_pending
from theodolite_hdl.parts import delayed, pipelined_sum, sum_latency
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.registers import LEVELS, Label
from theodolite_hdl.protocol.reports import COUNT_MANTISSA_BITS
from theodolite_hdl.ram import Counters
from theodolite_hdl.video.regions import OUTSIDE


class Histograms(wiring.Component):
    """Counts each region's values while `enable`; reporting the counts, up to `last_bin`, clears them.

    Each lane has its own counters, wide enough for every pixel that it can carry in a frame.

    Latency: the report can start 5 cycles after `finished`, and takes 2 cycles a bin. Rate: a beat a cycle.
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
        reading, take = Signal(), Signal()
        address = Signal(range(self.DEPTH))
        region_ends = address[:8] == self.last_bin
        last = take & region_ends & (address[8:] == max(Label))
        m.d.sync += take.eq(reading & ~take)
        with m.If(self.report.start):
            m.d.sync += [reading.eq(1), address.eq(0)]
        with m.If(take):
            m.d.sync += [address.eq(Mux(region_ends, address | LEVELS - 1, address) + 1), reading.eq(~last)]

        counts = []
        for lane, (value, region) in enumerate(zip(self.values, self.regions, strict=True)):
            bank = Counters(self.DEPTH, (self.profile.max_beats * self.profile.max_height).bit_length())
            m.submodules[f"lane{lane}"] = bank
            m.d.sync += [bank.address.eq(Cat(value, region)), bank.add.eq(self.enable & (region != OUTSIDE))]
            m.d.sync += bank.take.eq(take)
            with m.If(take):
                m.d.sync += bank.address.eq(address)
            counts.append(bank.count)

        code = encode_float(m, pipelined_sum(m, counts), COUNT_MANTISSA_BITS, 16)
        latency = 1 + Counters.LATENCY + sum_latency(len(counts)) + ENCODE_LATENCY
        low = delayed(m, take, latency)
        m.d.sync += [self.report.valid.eq(low | delayed(m, low)), self.report.byte.eq(delayed(m, code[8:]))]
        with m.If(low):
            m.d.sync += self.report.byte.eq(code[:8])
        m.d.comb += self.report.done.eq(delayed(m, last, latency + 2))
        return m
