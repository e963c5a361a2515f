"""The projection processor."""

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring

from theodolite_hdl.divider import Divider
from theodolite_hdl.link.source import Serialiser
from theodolite_hdl.parts import delayed, layout
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.reports import EQUAL_AREAS, SUBPIXELS, Fix
from theodolite_hdl.video.projections import entry_layout
from theodolite_hdl.video.walk import Walk, reader_signature

FIX = layout(Fix)


class ProjectionProcessor(wiring.Component):
    """Turns each window's projections into its fix, one window at a time, sending each figure as it is found.

    It walks from the first occupied column to the last, then likewise down the rows. An entry that holds a cut is
    walked again in sixteenths, and moments come from summing running sums, so there is no multiplier.

    Latency: 6 cycles for each column and row of the marked pixels' extent, plus at most 900. Rate: one fix at a time.
    RAM: none.
    """

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        super().__init__(reader_signature(profile))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.out = out = Serialiser(FIX["cross"].width // 8)
        walk = Walk(m, self, out)
        rows, rewind, fetch, done = walk.rows, Signal(), walk.fetch, walk.done
        with m.If(rewind):
            m.d.sync += walk.position.eq(Mux(rows, walk.chosen("first_row"), walk.chosen("first_column")))

        pixels = self.profile.max_pixels
        side = max(self.profile.max_width, self.profile.max_height)

        def total(most: int, name: str) -> Signal:
            return Signal(range(most + 1), name=name, reset_less=True)

        size = total(pixels, "size")
        entry = Signal(entry_layout(self.profile), reset_less=True)
        started = Signal()
        cuts = Signal(range(EQUAL_AREAS + 1))
        sixteenth = Signal(range(SUBPIXELS))
        # Areas are in sixteenths of a pixel. `owed` is the area missing to the next cut, less one: negative at a cut.
        owed = Signal(signed((SUBPIXELS * pixels).bit_length() + 1), reset_less=True)
        trial = delayed(m, owed - entry.count * SUBPIXELS)

        area, first, second = (
            total(pixels, "area"),
            total(pixels * side, "first"),
            total(pixels * side**2 // 2, "second"),
        )
        sum_x, cross = total(pixels * side // 2, "sum_x"), total(pixels * side**2 // 2, "cross")
        fresh = Signal()  # `entry` has just been loaded
        with m.If(fresh):
            m.d.sync += [area.eq(area + entry.count), sum_x.eq(sum_x + entry.sum_x)]
        with m.If(delayed(m, fresh)):
            m.d.sync += [first.eq(first + area), cross.eq(cross + sum_x)]
        with m.If(delayed(m, fresh, 2)):
            m.d.sync += second.eq(second + first)

        # The same three sums serve the top half and then the bottom. `half_rise` weighs area by rows above this one.
        half_area = total(SUBPIXELS * pixels, "half_area")
        half_x, half_rise = (total(SUBPIXELS * pixels * side, name) for name in ("half_x", "half_rise"))
        step_area, step_x = total(SUBPIXELS * side, "step_area"), total(SUBPIXELS * side**2 // 2, "step_x")
        stepped, clear_half = Signal(), Signal()
        with m.If(fresh):
            m.d.sync += half_rise.eq(half_rise + half_area)
        with m.If(stepped):
            m.d.sync += [half_area.eq(half_area + step_area), half_x.eq(half_x + step_x)]
        with m.If(clear_half):
            m.d.sync += [half_area.eq(0), half_x.eq(0), half_rise.eq(0)]
        with m.If(rewind):
            m.d.sync += [figure.eq(0) for figure in (area, first, second, sum_x, cross)]
        m.submodules.divider = divider = Divider(len(half_area), 16)
        m.d.comb += divider.divisor.eq(half_area)
        centres = Signal(FIX["top"].width + FIX["bottom"].width, reset_less=True)

        pulses = (rewind, fetch, done, fresh, stepped, clear_half, out.start, divider.start)
        m.d.sync += [pulse.eq(0) for pulse in pulses]
        out_free = ~out.busy & ~out.start

        def emit(value: Value, width: int) -> None:
            m.d.sync += [out.word.eq(value), out.length.eq(width // 8), out.start.eq(1)]

        def step(sixteenths: int) -> None:
            m.d.sync += [step_area.eq(entry.count * sixteenths), step_x.eq(entry.sum_x * sixteenths), stepped.eq(1)]

        def push_centre(coordinate: Value) -> None:
            m.d.sync += centres.eq(Cat(centres[16:], coordinate))

        zeros_left = Signal(range(Fix.length()))
        with m.FSM():
            with m.State("idle"):
                m.d.sync += [rows.eq(0), zeros_left.eq(Fix.length() - FIX["size"].width // 8)]
                m.d.sync += size.eq(walk.chosen("size"))
                with m.If(walk.started):
                    m.next = "size"
            with m.State("size"):
                emit(size, FIX["size"].width)
                with m.If(size == 0):
                    m.next = "zeros"
                with m.Else():
                    m.next = "rewind"
            with m.State("zeros"), m.If(out_free):
                emit(0, 32)
                m.d.sync += zeros_left.eq(zeros_left - 4)
                with m.If(zeros_left == 4):
                    m.next = "finish"

            with m.State("rewind"):
                m.d.sync += [rewind.eq(1), clear_half.eq(1), started.eq(0), cuts.eq(0), owed.eq(size * 2 - 1)]
                m.next = "prime"
            with m.State("prime"), m.If(walk.ready):  # the last fetch of the columns has landed
                m.d.sync += fetch.eq(1)
                m.next = "load"
            with m.State("load"), m.If(walk.ready):
                m.d.sync += [entry.count.eq(walk.chosen("count")), entry.sum_x.eq(walk.chosen("sum_x"))]
                m.d.sync += [entry.position.eq(walk.position), walk.position.eq(walk.position + 1)]
                m.d.sync += [fetch.eq(1), fresh.eq(1), sixteenth.eq(0)]
                m.next = "try"
            with m.State("try"):
                with m.If(started):
                    m.next = "decide"
                with m.Elif(entry.count == 0):
                    m.next = "load"
                with m.Elif(out_free):
                    emit(entry.position * SUBPIXELS, 16)
                    m.d.sync += started.eq(1)
                    m.next = "decide"
            with m.State("decide"):
                with m.If(trial < 0):
                    m.next = "sixteenth"
                with m.Else():
                    m.d.sync += owed.eq(trial)
                    step(SUBPIXELS)
                    m.next = "load"
            with m.State("sixteenth"):
                m.d.sync += owed.eq(owed - entry.count)
                step(1)
                m.next = "cut"
            with m.State("cut"):
                with m.If(cuts == EQUAL_AREAS):
                    m.next = "first"
                with m.Elif(owed >= 0):
                    m.d.sync += sixteenth.eq(sixteenth + 1)
                    with m.If(sixteenth == SUBPIXELS - 1):
                        m.next = "load"
                    with m.Else():
                        m.next = "sixteenth"
                with m.Elif(out_free):
                    emit(Cat(sixteenth, entry.position), 16)
                    m.d.sync += [owed.eq(owed + size * 2), cuts.eq(cuts + 1)]
                    with m.If(rows & (cuts[:2] == 3)):  # the fourth cut ends the top half, the eighth the bottom
                        m.next = "divide x"

            with m.State("divide x"):
                m.d.sync += [divider.dividend.eq(half_x * SUBPIXELS), divider.start.eq(1)]
                m.next = "divide y"
            with m.State("divide y"), m.If(~divider.start & ~divider.busy):
                push_centre(divider.quotient + SUBPIXELS // 2)
                m.d.sync += [divider.dividend.eq(half_rise * SUBPIXELS), divider.start.eq(1)]
                m.next = "centre"
            with m.State("centre"), m.If(~divider.start & ~divider.busy):
                push_centre(entry.position * SUBPIXELS + SUBPIXELS // 2 - divider.quotient)
                m.d.sync += clear_half.eq(1)
                m.next = "cut"

            with m.State("first"), m.If(out_free):
                emit(first, FIX["x_first"].width)
                m.next = "second"
            with m.State("second"), m.If(out_free):
                emit(second, FIX["x_second"].width)
                m.d.sync += rows.eq(1)
                with m.If(rows):
                    m.next = "cross"
                with m.Else():
                    m.next = "rewind"
            for name, value, following in (
                ("cross", cross, "top"),
                ("top", centres[:32], "bottom"),
                ("bottom", centres[32:], "finish"),
            ):
                with m.State(name), m.If(out_free):
                    emit(value, FIX[name].width)
                    m.next = following
            with m.State("finish"), m.If(out_free):
                m.d.sync += done.eq(1)
                m.next = "idle"
        return m
