"""One tracking window: the paper's video processor and projection accumulation module, and the probes."""

from amaranth import Cat, Module, Mux
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.features.cells import Cells
from theodolite_hdl.features.deviation import TEXTURE
from theodolite_hdl.features.peaks import Peaks
from theodolite_hdl.features.quantiser import Quantiser
from theodolite_hdl.features.sharpness import SharpnessSum
from theodolite_hdl.link.committer import WRITES, register
from theodolite_hdl.link.source import REPORT_SOURCE
from theodolite_hdl.parts import delayed, layout, pushed
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.registers import (
    LEVELS,
    CellProbe,
    CellSource,
    Features,
    Label,
    PeakProbe,
    Settings,
    Window,
    table_address,
    window_address,
)
from theodolite_hdl.protocol.reports import Kind
from theodolite_hdl.video import streams
from theodolite_hdl.video.classifier import Classifier
from theodolite_hdl.video.histograms import Histograms
from theodolite_hdl.video.motion import MOTION
from theodolite_hdl.video.projections import Projections, cursor_signature
from theodolite_hdl.video.regions import Regions


class TrackingWindow(wiring.Component):
    """Window number `index`, with its registers. It has a report source for each of `kinds`.

    `late` gives the places of the beats of `i`, `LATENCY` cycles after them.

    Latency: `LATENCY` cycles to the projections and probes. Rate: a beat a cycle. RAM: that of its parts.
    """

    LATENCY = Regions.LATENCY + 1

    def __init__(self, profile: Profile, index: int) -> None:
        self.profile, self.index = profile, index
        self.kinds = (Kind.HISTOGRAMS, *(Kind.PEAKS, Kind.CELLS, Kind.SHARPNESS) * profile.features)
        super().__init__(
            {
                "i": In(streams.scan(profile)),
                "late": In(pushed(streams.place(profile))),
                "texture": In(TEXTURE),
                "settings": In(layout(Settings)),
                "writes": In(WRITES),
                "motion": In(MOTION),
                "fix": Out(1),
                "cursor": Out(cursor_signature(profile)),
                "reports": Out(REPORT_SOURCE).array(len(self.kinds)),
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
        wiring.connect(m, histograms.report, wiring.flipped(self.reports[0]))
        wiring.connect(m, projections.cursor, wiring.flipped(self.cursor))

        m.d.comb += [
            self.fix.eq(window.fix),
            regions.window.eq(window),
            histograms.enable.eq(window.histograms),
            histograms.values.eq(delayed(m, classifier.values, Classifier.LATENCY)),
            histograms.regions.eq(regions.regions),
            histograms.finished.eq(regions.finished),
        ]
        if self.profile.features:
            self._add_features(m, window, regions, classifier, histograms)
        else:
            m.d.comb += classifier.values.eq(delayed(m, self.i.p.luma, Regions.LATENCY - Classifier.LATENCY))
            m.d.comb += histograms.last_bin.eq(LEVELS - 1)
        marks = Cat(
            window.fix & (region == Label.TARGET) & (entry[:2] == window.project)
            for region, entry in zip(regions.regions, classifier.entries, strict=True)
        )
        m.d.comb += [
            projections.i.valid.eq(self.late.valid),
            projections.i.p.place.eq(self.late.p),
            projections.i.p.marks.eq(delayed(m, marks)),
            projections.i.p.finished.eq(delayed(m, regions.finished)),
        ]
        return m

    def _add_features(
        self, m: Module, window: data.View, regions: Regions, classifier: Classifier, histograms: Histograms
    ) -> None:
        assert Quantiser.LATENCY + Classifier.LATENCY == Regions.LATENCY
        m.submodules.quantiser = quantiser = Quantiser()
        m.submodules.peaks = peaks = Peaks(self.profile)
        m.submodules.cells = cells = Cells(self.profile)
        pixel = self.i.p
        m.d.comb += [
            quantiser.features.eq(register(m, self.writes, window_address(self.index, Features), Features)),
            quantiser.colour.eq(Cat(pixel.luma, pixel.cb, pixel.cr)),
            quantiser.texture.eq(self.texture),
            classifier.values.eq(quantiser.value),
            histograms.last_bin.eq(quantiser.last_bin),
        ]
        luma = delayed(m, pixel.luma[0], Regions.LATENCY)
        first_plane = Mux(delayed(m, cells.probe.source == CellSource.WEIGHTS), classifier.entries[0], luma)
        for block, record, planes, report in (
            (peaks, PeakProbe, delayed(m, luma), self.reports[1]),
            (
                cells,
                CellProbe,
                Cat(delayed(m, first_plane), delayed(m, Cat(pixel.cb, pixel.cr), self.LATENCY)),
                self.reports[2],
            ),
        ):
            wiring.connect(m, wiring.flipped(self.motion), block.motion)
            wiring.connect(m, block.report, wiring.flipped(report))
            m.d.comb += [
                block.probe.eq(register(m, self.writes, window_address(self.index, record), record)),
                block.window.eq(window),
                block.settings.eq(self.settings),
                block.i.valid.eq(self.late.valid),
                block.i.p.place.eq(self.late.p),
                block.i.p.planes.eq(planes),
            ]
        m.submodules.sharpness = sharpness = SharpnessSum(self.profile)
        wiring.connect(m, wiring.flipped(self.i), sharpness.i)
        wiring.connect(m, sharpness.report, wiring.flipped(self.reports[3]))
        m.d.comb += [
            sharpness.counted.eq(window.sharpness & (regions.regions[0] == Label.TARGET)),
            sharpness.finished.eq(window.sharpness & regions.finished),
        ]
