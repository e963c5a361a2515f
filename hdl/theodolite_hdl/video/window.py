"""One tracking window: the paper's video processor, and its projection accumulation module."""

from amaranth import Cat, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.link.committer import WRITES, register
from theodolite_hdl.link.source import REPORT_SOURCE
from theodolite_hdl.parts import delayed
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.registers import Label, Window, table_address, window_address
from theodolite_hdl.video import streams
from theodolite_hdl.video.classifier import Classifier
from theodolite_hdl.video.histograms import Histograms
from theodolite_hdl.video.motion import MOTION
from theodolite_hdl.video.projections import Projections, cursor_signature
from theodolite_hdl.video.regions import Regions


class TrackingWindow(wiring.Component):
    """Window number `index`, with its registers.

    Latency: `Regions.LATENCY` + 1 cycles to the projections. Rate: a beat a cycle. RAM: that of its parts.
    """

    def __init__(self, profile: Profile, index: int) -> None:
        self.profile, self.index = profile, index
        super().__init__(
            {
                "i": In(streams.scan(profile)),
                "writes": In(WRITES),
                "motion": In(MOTION),
                "fix": Out(1),
                "cursor": Out(cursor_signature(profile)),
                "histograms": Out(REPORT_SOURCE),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        window = register(m, self.writes, window_address(self.index), Window)
        m.submodules.regions = regions = Regions(self.profile)
        m.submodules.histograms = histograms = Histograms(self.profile)
        m.submodules.classifier = classifier = Classifier(self.profile.lanes, table_address(self.index))
        m.submodules.projections = projections = Projections(self.profile)
        wiring.connect(m, wiring.flipped(self.i), regions.i)
        wiring.connect(m, wiring.flipped(self.motion), regions.motion)
        wiring.connect(m, wiring.flipped(self.writes), classifier.writes)
        wiring.connect(m, histograms.report, wiring.flipped(self.histograms))
        wiring.connect(m, projections.cursor, wiring.flipped(self.cursor))

        m.d.comb += [
            self.fix.eq(window.fix),
            regions.window.eq(window),
            classifier.values.eq(delayed(m, self.i.p.luma, Regions.LATENCY - Classifier.LATENCY)),
            histograms.enable.eq(window.histograms),
            histograms.values.eq(delayed(m, classifier.values, Classifier.LATENCY)),
            histograms.regions.eq(regions.regions),
            histograms.finished.eq(regions.finished),
        ]
        marks = Cat(
            window.fix & (region == Label.TARGET) & (entry[:2] == window.project)
            for region, entry in zip(regions.regions, classifier.entries, strict=True)
        )
        m.d.sync += [
            projections.i.valid.eq(delayed(m, self.i.valid, Regions.LATENCY)),
            projections.i.p.place.eq(delayed(m, self.i.p.place, Regions.LATENCY)),
            projections.i.p.marks.eq(marks),
            projections.i.p.finished.eq(regions.finished),
        ]
        return m
