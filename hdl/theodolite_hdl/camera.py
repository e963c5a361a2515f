"""The parallel (DVP) camera input."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, fifo, wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.parts import delayed, layout, pushed
from theodolite_hdl.protocol.service import Camera
from theodolite_hdl.video import streams

PINS = data.StructLayout({"data": 8, "href": 1, "vsync": 1})
SAMPLES = pushed(PINS)
NEUTRAL_CHROMA = 128


class ParallelCamera(wiring.Component):
    """Samples `pins` in the `pixel` domain and makes one-lane beats in `sync`, which must be the faster clock.

    Only a FIFO runs on the pixel clock, which stops and changes rate while a sensor is set up. A pixel carries the
    latest chroma bytes that had arrived by the next pixel.

    Latency: one pixel time plus about 8 cycles. Rate: a byte for each pixel clock. RAM: 16 samples.
    """

    def __init__(self) -> None:
        super().__init__(
            {"pins": In(PINS), "settings": In(layout(Camera)), "samples": Out(SAMPLES), "o": Out(streams.beats(1))}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.crossing = crossing = fifo.AsyncFIFO(width=PINS.size, depth=16, w_domain="pixel", r_domain="sync")
        m.d.comb += [crossing.w_data.eq(self.pins), crossing.w_en.eq(1), crossing.r_en.eq(1)]
        arrived, sample = delayed(m, crossing.r_rdy), delayed(m, PINS(crossing.r_data))
        m.d.comb += [self.samples.valid.eq(arrived), self.samples.p.eq(sample)]
        between_frames = sample.vsync ^ self.settings.invert_vsync
        in_line = (sample.href ^ self.settings.invert_href) & ~between_frames

        # A pixel is held back until the next luma byte, or the end of the line, shows whether it was the last.
        held, luma = Signal(), Signal(8)
        cb, cr = Signal(8, init=NEUTRAL_CHROMA), Signal(8, init=NEUTRAL_CHROMA)
        phase = Signal(2)
        first = Signal()
        is_luma = self.settings.mono | (phase[0] == self.settings.chroma_first)
        m.d.sync += self.o.valid.eq(0)
        with m.If(arrived):
            with m.If(held & (is_luma | ~in_line)):
                m.d.sync += [
                    self.o.valid.eq(1),
                    self.o.p.present.eq(1),
                    self.o.p.luma[0].eq(luma),
                    self.o.p.cb[0].eq(cb),
                    self.o.p.cr[0].eq(cr),
                    self.o.p.frame_start.eq(first),
                    self.o.p.line_end.eq(~in_line),
                    first.eq(0),
                ]
            with m.If(between_frames):
                m.d.sync += first.eq(1)
            m.d.sync += phase.eq(Mux(in_line, phase + 1, 0))
            with m.If(~in_line):
                m.d.sync += [held.eq(0), cb.eq(NEUTRAL_CHROMA), cr.eq(NEUTRAL_CHROMA)]
            with m.Elif(is_luma):
                m.d.sync += [held.eq(1), luma.eq(sample.data)]
            with m.Elif(phase[1]):
                m.d.sync += cr.eq(sample.data)
            with m.Else():
                m.d.sync += cb.eq(sample.data)
        return m
