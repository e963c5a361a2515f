"""Gives each beat its place in the frame, and checks the frame's shape."""

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.parts import at_least, delayed, layout
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.registers import Settings
from theodolite_hdl.video import streams


class Raster(wiring.Component):
    """Passes on frames that begin while `ready`, and pulses `missed` for the others.

    A frame ends after `height` lines, or where the next begins; that next one is missed. `damaged` rises if a line
    is not `width` long or the frame is cut short or goes on, and holds until the next frame is `started`.
    The set size must be within the profile.

    Latency: `LATENCY` cycles. Rate: a beat a cycle. RAM: none.
    """

    LATENCY = 2

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        super().__init__(
            {
                "i": In(streams.beats(profile.lanes)),
                "o": Out(streams.scan(profile)),
                "settings": In(layout(Settings)),
                "ready": In(1),
                "started": Out(1),
                "missed": Out(1),
                "damaged": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        profile, lanes = self.profile, self.profile.lanes
        width = self.settings.width[: profile.max_width.bit_length()]
        height = self.settings.height[: profile.max_height.bit_length()]
        last_pixel = delayed(m, width - 1)

        active, trailing = Signal(), Signal()  # in a frame; after one, until the next begins
        to_come = Signal(signed(len(width) + 1))  # pixels of this line, less one
        lines_left = Signal(signed(len(height) + 1))  # less two
        begins = self.i.valid & self.i.p.frame_start
        accepted = begins & self.ready & ~active & ~self.missed
        cut_short = begins & active
        taken = accepted | (self.i.valid & active)
        line_end = self.i.p.line_end | cut_short
        frame_end = (self.i.p.line_end & lines_left[-1]) | cut_short
        m.d.sync += [self.started.eq(accepted), self.missed.eq(begins & ~accepted)]
        with m.If(taken):
            m.d.sync += [active.eq(~frame_end), trailing.eq(~cut_short)]
        with m.Elif(begins):
            m.d.sync += trailing.eq(0)
        with m.If(~active & ~begins):
            m.d.sync += [to_come.eq(last_pixel), lines_left.eq(height - 2)]
        with m.Elif(self.i.valid & self.i.p.line_end):
            m.d.sync += [to_come.eq(last_pixel), lines_left.eq(lines_left - 1)]
        with m.Elif(self.i.valid):
            m.d.sync += to_come.eq(to_come - lanes)

        expected = delayed(m, Cat(at_least(to_come, lane) for lane in range(lanes + 1)))
        stray = delayed(m, self.i.valid & ~self.i.p.frame_start & ~active & trailing)
        taken, pixels, cut_short, line_end, frame_end = (
            delayed(m, value) for value in (taken, self.i.p, cut_short, line_end, frame_end)
        )
        wrong = cut_short | (pixels.present != expected[:lanes]) | (line_end & expected[lanes])
        spoilt = self.damaged & ~self.started
        m.d.sync += [
            self.damaged.eq(spoilt | stray | (taken & wrong)),
            self.o.valid.eq(taken & (expected[0] | line_end)),
            # Nothing more is counted in a damaged frame, whose lines may be too close together for the RAMs.
            self.o.p.present.eq(Mux(taken & ~cut_short & ~spoilt, pixels.present & expected, 0)),
            *(self.o.p[plane].eq(pixels[plane]) for plane in ("luma", "cb", "cr")),
        ]
        m.d.comb += self.o.p.place.eq(
            streams.locate(m, profile, self.o.valid, *(delayed(m, end) for end in (line_end, frame_end)))
        )
        return m
