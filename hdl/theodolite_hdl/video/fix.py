"""The projection processor."""

from functools import reduce
from operator import or_

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring

from theodolite_hdl.divider import Divider
from theodolite_hdl.link.source import Serialiser
from theodolite_hdl.parts import at_least, delayed, layout
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.reports import EQUAL_AREAS, SUBPIXELS, Fix
from theodolite_hdl.states import States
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
        out_free = Signal(init=1)
        with m.If(out.last):
            m.d.sync += out_free.eq(1)
        offers = []

        def emit(state: str, value: Value, width: int) -> None:
            """The word follows the state whenever it is free, which keeps other conditions off its long paths."""
            offers.append(Mux(fsm[state], Cat(Const(width // 8, len(out.length)), value), 0))
            m.d.sync += [out.start.eq(1), out_free.eq(0)]

        def load_step(sixteenths: int) -> None:
            m.d.sync += [step_area.eq(entry.count * sixteenths), step_x.eq(entry.sum_x * sixteenths)]

        zeros_left = Signal(range(-1, Fix.length() // 4))  # words, less two
        nothing, blank = delayed(m, size == 0), Signal()
        fsm = States(
            m,
            "idle count size zeros rewind prime load try decide sixteenth cut"
            " divide_x divide_y centre first second cross top bottom finish",
        )
        divided = delayed(m, delayed(m, divider.busy) & ~divider.busy)
        centre_x, centre_y = (
            divider.quotient + SUBPIXELS // 2,
            Cat(Const(SUBPIXELS // 2), entry.position) - divider.quotient,
        )
        coordinate = delayed(m, Mux(fsm["centre"], centre_y, centre_x))
        m.d.sync += divider.dividend.eq(Mux(fsm["divide_x"], half_x, half_rise) * SUBPIXELS)
        with m.If(divided):
            m.d.sync += centres.eq(Cat(centres[16:], coordinate))
        pays, first_share, less_count = Signal(), delayed(m, size * 2 - 1), delayed(m, -entry.count)
        with m.If(pays | fsm["rewind"]):
            change = Mux(fsm["cut"], size * 2, less_count)
            m.d.sync += owed.eq(Mux(fsm["rewind"], first_share, Mux(fsm["decide"], trial, owed + change)))
        with fsm.state("idle"):
            m.d.sync += [rows.eq(0), zeros_left.eq(Fix.length() // 4 - 3)]
            m.d.sync += size.eq(walk.chosen("size"))
            with m.If(walk.started):
                fsm.go("count")
        with fsm.state("count"):
            fsm.go("size")
        with fsm.state("size"):
            emit("size", size, FIX["size"].width)
            with m.If(nothing):
                fsm.go("zeros")
            with m.Else():
                fsm.go("rewind")
        with fsm.state("zeros"), m.If(out_free):
            emit("zeros", Const(0), 32)
            m.d.sync += zeros_left.eq(zeros_left - 1)
            with m.If(zeros_left < 0):
                fsm.go("finish")

        with fsm.state("rewind"):
            m.d.sync += [rewind.eq(1), clear_half.eq(1), started.eq(0), cuts.eq(0)]
            fsm.go("prime")
        with fsm.state("prime"), m.If(walk.ready):  # the last fetch of the columns has landed
            m.d.sync += fetch.eq(1)
            fsm.go("load")
        with m.If(fsm["load"]):
            m.d.sync += [entry.count.eq(walk.chosen("count")), entry.sum_x.eq(walk.chosen("sum_x"))]
            m.d.sync += entry.position.eq(walk.position)
        with fsm.state("load"), m.If(walk.ready):
            m.d.sync += walk.position.eq(walk.position + 1)
            m.d.sync += [fetch.eq(1), fresh.eq(1), sixteenth.eq(0), blank.eq(walk.chosen("count") == 0)]
            fsm.go("try")
        with fsm.state("try"):
            with m.If(started):
                fsm.go("decide")
            with m.Elif(blank):
                fsm.go("load")
            with m.Elif(out_free):
                emit("try", entry.position * SUBPIXELS, 16)
                m.d.sync += started.eq(1)
                fsm.go("decide")
        with fsm.state("decide"):
            load_step(SUBPIXELS)
            with m.If(trial < 0):
                fsm.go("sixteenth")
            with m.Else():
                m.d.comb += pays.eq(1)
                m.d.sync += stepped.eq(1)
                fsm.go("load")
        with fsm.state("sixteenth"):
            m.d.comb += pays.eq(1)
            load_step(1)
            m.d.sync += stepped.eq(1)
            fsm.go("cut")
        with fsm.state("cut"):
            with m.If(at_least(cuts, EQUAL_AREAS)):
                fsm.go("first")
            with m.Elif(owed >= 0):
                m.d.sync += sixteenth.eq(sixteenth + 1)
                with m.If(sixteenth == SUBPIXELS - 1):
                    fsm.go("load")
                with m.Else():
                    fsm.go("sixteenth")
            with m.Elif(out_free):
                emit("cut", Cat(sixteenth, entry.position), 16)
                m.d.comb += pays.eq(1)
                m.d.sync += cuts.eq(cuts + 1)
                with m.If(rows & (cuts[:2] == 3)):  # the fourth cut ends the top half, the eighth the bottom
                    fsm.go("divide_x")

        with fsm.state("divide_x"):
            m.d.sync += divider.start.eq(1)
            fsm.go("divide_y")
        with fsm.state("divide_y"), m.If(divided):
            m.d.sync += divider.start.eq(1)
            fsm.go("centre")
        with fsm.state("centre"), m.If(divided):
            m.d.sync += clear_half.eq(1)
            fsm.go("cut")

        with fsm.state("first"), m.If(out_free):
            emit("first", first, FIX["x_first"].width)
            fsm.go("second")
        with fsm.state("second"), m.If(out_free):
            emit("second", second, FIX["x_second"].width)
            m.d.sync += rows.eq(1)
            with m.If(rows):
                fsm.go("cross")
            with m.Else():
                fsm.go("rewind")
        for name, value, following in (
            ("cross", cross, "top"),
            ("top", centres[:32], "bottom"),
            ("bottom", centres[32:], "finish"),
        ):
            with fsm.state(name), m.If(out_free):
                emit(name, value, FIX[name].width)
                fsm.go(following)
        with fsm.state("finish"), m.If(out_free):
            m.d.sync += done.eq(1)
            fsm.go("idle")
        with m.If(out_free):
            m.d.sync += Cat(out.length, out.word).eq(reduce(or_, offers))
        return m
