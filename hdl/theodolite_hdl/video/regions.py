"""Tells which region of a window each pixel lies in."""

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.parts import at_least, delayed, layout
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.registers import SHEAR_FRACTION_BITS, Label, Window
from theodolite_hdl.video import streams
from theodolite_hdl.video.motion import COORDINATE, MOTION, moving

OUTSIDE = 3


class Regions(wiring.Component):
    """Labels each pixel background, plume, target or `OUTSIDE`.

    `finished` pulses once a frame: with the last beat of the window's last row or, failing that, of the frame.

    Latency: `LATENCY` cycles. Rate: a beat a cycle. RAM: none.
    """

    LATENCY = 5

    def __init__(self, profile: Profile) -> None:
        self.lanes, self.moves = profile.lanes, not profile.lean
        super().__init__(
            {
                "i": In(streams.scan(profile)),
                "window": In(layout(Window)),
                "motion": In(MOTION),
                "regions": Out(data.ArrayLayout(2, profile.lanes)),
                "finished": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        window, place = self.window, self.i.p.place
        line_end, frame_end = self.i.valid & place.line_end, self.i.valid & place.frame_end
        start, top = window.x, window.y
        if self.moves:
            start, top = moving(m, self.motion, start, window.vx), moving(m, self.motion, top, window.vy)

        def distances(near: Value, position: Value, size: Value) -> list[Value]:
            """To where the near border, the middle, the far border and the outside begin, less one; two cycles later.

            Only sums: on an iCE40 each subtraction costs as much again in inverters.
            """
            first = delayed(m, near + Cat(~position, 1).as_signed())
            return [delayed(m, first + edge) for edge in (0, window.border, delayed(m, size - window.border), size)]

        down = distances(top, place.y, window.height)
        left = Signal(signed(COORDINATE.width + SHEAR_FRACTION_BITS), reset_less=True)
        in_frame = Signal()
        with m.If(line_end):
            m.d.sync += in_frame.eq(~frame_end)
            with m.If(down[0] < 0):  # it has had most of a line to settle
                m.d.sync += left.eq(left + window.shear)
        with m.Elif(~in_frame):
            m.d.sync += left.eq(Cat(Const(1 << (SHEAR_FRACTION_BITS - 1), SHEAR_FRACTION_BITS), start).as_signed())
        across = distances(left[SHEAR_FRACTION_BITS:].as_signed(), place.x, window.width)

        past_rows = delayed(m, Cat(distance < 0 for distance in down))
        plume_row = Mux(past_rows[1], Mux(past_rows[2], window.plume[6:], window.plume[3:6]), window.plume[:3])
        plume_row, middle_row = delayed(m, plume_row), delayed(m, past_rows[1] & ~past_rows[2])
        present = delayed(m, self.i.p.present, 3)
        for lane in range(self.lanes):
            past = delayed(m, Cat(~at_least(distance, lane) for distance in across))
            inside = delayed(m, present[lane] & past[0] & ~past[3] & past_rows[0] & ~past_rows[3])
            part = delayed(m, Mux(past[1], Mux(past[2], 2, 1), 0))
            with m.If(~inside):
                m.d.sync += self.regions[lane].eq(OUTSIDE)
            with m.Elif(part[0] & middle_row):
                m.d.sync += self.regions[lane].eq(Label.TARGET)
            with m.Else():
                m.d.sync += self.regions[lane].eq(Mux(plume_row.bit_select(part, 1), Label.PLUME, 0))

        last_row = delayed(m, ~at_least(down[3], 1), 2)
        line_end, frame_end = delayed(m, line_end, 4), delayed(m, frame_end, 4)
        over = Signal()
        m.d.sync += self.finished.eq(line_end & (last_row | frame_end) & ~over)
        with m.If(line_end):
            m.d.sync += over.eq(last_row & ~frame_end)
        return m
