"""Tells which region of a window each pixel lies in."""

from amaranth import Cat, Const, Module, Mux, Signal, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.parts import delayed, layout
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
        self.lanes = profile.lanes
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

        def edges(size: Signal) -> list[Signal]:
            """Where the near border, the middle, the far border and the outside begin."""
            return [0, window.border, delayed(m, size - window.border), size]

        # Stage 1: the row. Stage 2: the column, which depends on how many rows have been sheared.
        row = delayed(m, place.y - moving(m, self.motion, window.y, window.vy))
        start = moving(m, self.motion, window.x, window.vx)
        left = Signal(signed(COORDINATE.width + SHEAR_FRACTION_BITS), reset_less=True)
        in_frame = Signal()
        line_end, frame_end = delayed(m, line_end), delayed(m, frame_end)
        with m.If(frame_end):
            m.d.sync += in_frame.eq(0)
        with m.Elif(line_end):
            m.d.sync += in_frame.eq(1)
            with m.If(row >= 0):
                m.d.sync += left.eq(left + window.shear)
        with m.Elif(~in_frame):
            m.d.sync += left.eq(Cat(Const(1 << (SHEAR_FRACTION_BITS - 1), SHEAR_FRACTION_BITS), start))
        column = delayed(m, delayed(m, place.x) - left[SHEAR_FRACTION_BITS:].as_signed())

        # Stages 3 and 4: four subtractions serve all lanes.
        past_rows = delayed(m, Cat(row >= edge for edge in edges(window.height)), 3)
        distances = [delayed(m, column - edge) for edge in edges(window.width)]
        present = delayed(m, self.i.p.present, 4)

        def part(past: Signal) -> Signal:
            return Mux(past[1], Mux(past[2], 2, 1), 0)

        plume_row = Mux(past_rows[1], Mux(past_rows[2], window.plume[6:], window.plume[3:6]), window.plume[:3])
        for lane in range(self.lanes):
            past = delayed(m, Cat(distance >= -lane for distance in distances))
            with m.If(~(present[lane] & past[0] & ~past[3] & past_rows[0] & ~past_rows[3])):
                m.d.sync += self.regions[lane].eq(OUTSIDE)
            with m.Elif((part(past) == 1) & (part(past_rows) == 1)):
                m.d.sync += self.regions[lane].eq(Label.TARGET)
            with m.Else():
                m.d.sync += self.regions[lane].eq(Mux(plume_row.bit_select(part(past), 1), Label.PLUME, 0))

        last_row = delayed(m, row >= delayed(m, window.height - 1), 3)
        line_end, frame_end = delayed(m, line_end, 3), delayed(m, frame_end, 3)
        over = Signal()
        m.d.sync += self.finished.eq(line_end & (last_row | frame_end) & ~over)
        with m.If(line_end):
            m.d.sync += over.eq(last_row & ~frame_end)
        return m
