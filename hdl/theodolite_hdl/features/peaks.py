"""The peak probe: the candidate list."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.features.decimator import Decimator, probe_inputs
from theodolite_hdl.features.grid import Neighbourhood, coordinates, follow
from theodolite_hdl.link.source import REPORT_SOURCE, Serialiser, hold_pending
from theodolite_hdl.parts import delayed, layout, less, pushed
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.registers import MAX_PEAK_COLUMNS, PeakProbe
from theodolite_hdl.protocol.reports import MAX_PEAKS, Grid, Peak

PEAK = layout(Peak)
SPOT = data.StructLayout({"response": PEAK["response"].shape, "dark": 1})


class Strongest(wiring.Component):
    """Keeps the `MAX_PEAKS` strongest in order, the earlier of equals first, until `clear`. `o` is the one at `rank`,
    two cycles later; an empty place has response 0.

    Latency: 2 cycles. Rate: a peak in 2 cycles, which is as close as two local maxima can be. RAM: none.
    """

    def __init__(self) -> None:
        super().__init__({"i": In(pushed(PEAK)), "clear": In(1), "rank": In(range(MAX_PEAKS + 1)), "o": Out(PEAK)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        ranks = [Signal(PEAK, name=f"rank{n}") for n in range(MAX_PEAKS)]
        beaten = [delayed(m, self.i.valid & (less(rank.response, self.i.p.response))) for rank in ranks]
        newcomer = delayed(m, self.i.p)
        for n, rank in enumerate(ranks):
            with m.If(self.clear):
                m.d.sync += rank.eq(0)
            with m.Elif(beaten[n]):
                m.d.sync += rank.eq(Mux(beaten[n - 1], ranks[n - 1], newcomer) if n else newcomer)
        fours = [
            delayed(m, Cat(ranks[n : n + 4]).word_select(self.rank[:2], PEAK.size)) for n in range(0, MAX_PEAKS, 4)
        ]
        m.d.sync += self.o.eq(Mux(self.rank[-1], 0, Cat(fours).word_select(self.rank[2:-1], PEAK.size)))
        return m


class Peaks(wiring.Component):
    """As `PeakProbe` defines. A peak is above its four earlier neighbours and not below its four later ones.

    Latency: the report is pending `LATENCY` cycles after the probe's last pixel, and takes 10 cycles a peak.
    Rate: a pixel a cycle. RAM: 512 words of 8, 60 and 24 bits, besides the decimator.
    """

    LATENCY = Decimator.LATENCY + 3 * Neighbourhood.LATENCY + 12

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        super().__init__({**probe_inputs(profile, PeakProbe, 1), "report": Out(REPORT_SOURCE)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.decimator = decimator = Decimator(self.profile, PeakProbe, 1, MAX_PEAK_COLUMNS)
        m.submodules.boxes = boxes = Neighbourhood(8, MAX_PEAK_COLUMNS, size=2)
        m.submodules.rings = rings = Neighbourhood(10, MAX_PEAK_COLUMNS, spacing=3)
        m.submodules.maxima = maxima = Neighbourhood(SPOT, MAX_PEAK_COLUMNS)
        m.submodules.strongest = strongest = Strongest()
        decimator.share_inputs(m, self)
        wiring.connect(m, decimator.o, boxes.i)
        upper, lower = (delayed(m, line[0] + line[1]) for line in boxes.o.p.value)
        follow(m, boxes.o, rings.i, delayed(m, upper + lower), 2)
        follow(m, rings.o, maxima.i, self._response(m, [box for line in rings.o.p.value for box in line]), 5)

        spots = [spot for line in maxima.o.p.value for spot in line]
        response = spots[4].response
        column, row = coordinates(m, maxima.o, PEAK["column"].width, PEAK["row"].width)
        tests = [maxima.o.valid, less(self.probe.floor, response), ~less(self.probe.ceiling, response)]
        tests += [less(spot.response, response) for spot in spots[:4]] + [
            ~less(response, spot.response) for spot in spots[5:]
        ]
        m.d.sync += [
            strongest.i.valid.eq(delayed(m, Cat(tests)).all()),
            strongest.i.p.eq(Cat(column, row, delayed(m, spots[4]))),
        ]

        hold_pending(m, self.report, delayed(m, decimator.finished, self.LATENCY - Decimator.LATENCY - 1))
        m.submodules.out = out = Serialiser(Grid.length())
        m.d.comb += [self.report.valid.eq(out.valid), self.report.byte.eq(out.byte)]
        heading, between = Signal(), delayed(m, out.last, 3)
        more = strongest.o.response != 0
        m.d.comb += [
            out.word.eq(Mux(heading, decimator.grid, strongest.o)),
            out.length.eq(Mux(heading, Grid.length(), Peak.length())),
            strongest.clear.eq(self.report.done),
        ]
        m.d.sync += [out.start.eq(self.report.start | (between & more)), self.report.done.eq(between & ~more)]
        with m.If(self.report.start):
            m.d.sync += [heading.eq(1), strongest.rank.eq(0)]
        with m.Elif(out.last):
            m.d.sync += [heading.eq(0), strongest.rank.eq(strongest.rank + ~heading)]
        return m

    def _response(self, m: Module, boxes: list[Value]) -> Value:
        """A `SPOT`, 5 cycles later."""
        pairs = [delayed(m, boxes[n] + boxes[-1 - n]) for n in range(4)]
        highs, lows = pairs, pairs
        while len(highs) > 1:
            highs = [delayed(m, Mux(less(a, b), b, a)) for a, b in zip(highs[::2], highs[1::2], strict=True)]
            lows = [delayed(m, Mux(less(a, b), a, b)) for a, b in zip(lows[::2], lows[1::2], strict=True)]
        centre = delayed(m, boxes[4], 3) << 1
        bright, dark = delayed(m, centre - highs[0]), delayed(m, lows[0] - centre)
        is_bright, is_dark = self.probe.bright & (bright >= 0), self.probe.dark & (dark >= 0)
        return delayed(m, Cat(Mux(is_dark, dark, Mux(is_bright, bright, 0))[: SPOT["response"].width], is_dark))
