"""Gives each beat its place in the frame, and checks the frame's shape."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.parts import delayed, layout
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.registers import Settings
from theodolite_hdl.video import streams


class Raster(wiring.Component):
    """Passes on frames that begin while `ready`, and pulses `missed` for the others.

    A frame ends after `height` lines, or where the next begins; that next one is missed. `damaged` rises if a line
    is not `width` long or the frame is cut short, and holds until the next frame is `started`.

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

        def limited(size: Signal, limit: int) -> Signal:
            return delayed(m, Mux(size > limit, limit, size), shape=range(limit + 1))

        width = limited(self.settings.width, profile.max_width)
        height = limited(self.settings.height, profile.max_height)

        active = Signal()
        x = Signal(range(profile.max_width + 2 * lanes))
        place = Signal(streams.place(profile))
        lines_left = Signal.like(height)
        begins = self.i.valid & self.i.p.frame_start
        accepted = begins & self.ready & ~active
        cut_short = begins & active
        taken = accepted | (self.i.valid & active)
        m.d.comb += [
            place.x.eq(x),
            place.line_end.eq(self.i.p.line_end | cut_short),
            place.frame_end.eq((self.i.p.line_end & (lines_left <= 1)) | cut_short),
        ]
        beat, y = Signal.like(place.beat), Signal.like(place.y)
        m.d.comb += [place.beat.eq(beat), place.y.eq(y)]
        m.d.sync += [self.started.eq(accepted), self.missed.eq(begins & ~accepted)]
        with m.If(~active):
            m.d.sync += lines_left.eq(height)
        with m.If(taken):
            m.d.sync += active.eq(~place.frame_end)
            with m.If(place.line_end):
                m.d.sync += [x.eq(0), beat.eq(0), y.eq(Mux(place.frame_end, 0, y + 1)), lines_left.eq(lines_left - 1)]
            with m.Elif(x < profile.max_width):  # an endless line must not wrap back into the picture
                m.d.sync += [x.eq(x + lanes), beat.eq(beat + 1)]

        valid, pixels, place, cut_short = (delayed(m, value) for value in (taken, self.i.p, place, cut_short))
        to_come = delayed(m, width - x)
        expected = Cat(to_come > lane for lane in range(lanes))
        m.d.sync += [
            self.o.valid.eq(valid),
            self.o.p.place.eq(place),
            self.o.p.present.eq(Mux(valid & ~cut_short, pixels.present & expected, 0)),
            *(self.o.p[plane].eq(pixels[plane]) for plane in ("luma", "cb", "cr")),
        ]
        with m.If(self.started):
            m.d.sync += self.damaged.eq(0)
        with m.If(valid & (cut_short | (pixels.present != expected) | (place.line_end & (to_come > lanes)))):
            m.d.sync += self.damaged.eq(1)
        return m
