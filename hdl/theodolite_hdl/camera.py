"""The parallel (DVP) camera input."""

from amaranth import Array, Module, Mux, Signal
from amaranth.lib import cdc, data, memory, wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.parts import delayed, layout, pushed
from theodolite_hdl.protocol.service import CameraPins
from theodolite_hdl.video import streams

PINS = data.StructLayout({"data": 8, "href": 1, "vsync": 1})
SAMPLES = pushed(PINS)
NEUTRAL_CHROMA = 128
_GRAY = [n ^ n >> 1 for n in range(16)]


class ParallelCamera(wiring.Component):
    """Samples `pins` in the `pixel` domain and makes one-lane beats in `sync`, which must be the faster clock.

    Only a ring's writer runs on the pixel clock, which stops and changes rate while a sensor is set up.
    A pixel carries the latest chroma bytes that had arrived by the next pixel.

    Latency: one pixel time plus about 8 cycles. Rate: a byte for each pixel clock. RAM: 16 samples.
    """

    def __init__(self) -> None:
        super().__init__(
            {"pins": In(PINS), "settings": In(layout(CameraPins)), "samples": Out(SAMPLES), "o": Out(streams.beats(1))}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        crossed, pins = self._cross(m)
        m.d.comb += [self.samples.valid.eq(crossed), self.samples.p.eq(pins)]
        blank = pins.vsync ^ self.settings.invert_vsync
        arrived, byte, between_frames, in_line = (
            delayed(m, value) for value in (crossed, pins.data, blank, (pins.href ^ self.settings.invert_href) & ~blank)
        )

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
                m.d.sync += [held.eq(1), luma.eq(byte)]
            with m.Elif(phase[1]):
                m.d.sync += cr.eq(byte)
            with m.Else():
                m.d.sync += cb.eq(byte)
        return m

    def _cross(self, m: Module) -> tuple[Signal, data.View]:
        """A ring with Gray-coded places. The reader is the faster, so the writer needs nothing back, and the logic
        is half as deep as a general FIFO's.
        """
        m.submodules.ring = ring = memory.Memory(shape=PINS, depth=len(_GRAY), init=[])
        write, read = ring.write_port(domain="pixel"), ring.read_port()
        following = Array(_GRAY[(_GRAY.index(code) + 1) % len(_GRAY)] for code in range(len(_GRAY)))
        written, unread = Signal.like(write.addr), Signal()
        m.submodules.written = cdc.FFSynchronizer(write.addr, written)
        m.d.comb += [write.en.eq(1), write.data.eq(self.pins), unread.eq(read.addr != written)]
        m.d.pixel += write.addr.eq(following[write.addr])
        with m.If(unread):
            m.d.sync += read.addr.eq(following[read.addr])
        return delayed(m, unread, 2), delayed(m, read.data)
