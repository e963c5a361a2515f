"""The cell probe: a thumbnail, weights by cell, or gradient histograms, in one shared store."""

from amaranth import Array, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from theodolite_hdl.features.decimator import Decimator, probe_inputs
from theodolite_hdl.features.gradients import Gradients
from theodolite_hdl.features.grid import coordinates, grid
from theodolite_hdl.link.source import REPORT_SOURCE, FloatCoder, Serialiser, hold_pending
from theodolite_hdl.parts import at_least, delayed, less
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.registers import MAX_CELL_COLUMNS, CellProbe, CellSource
from theodolite_hdl.protocol.reports import CELL_SIDE, DIRECTIONS, GRADIENT_MANTISSA_BITS, PLANE_WORDS, Grid
from theodolite_hdl.ram import Counters
from theodolite_hdl.states import States

PLANES = len(PLANE_WORDS)
SUM_BITS = (255 * CELL_SIDE**2).bit_length()


class PlaneStore(wiring.Component):
    """Adds each square into the words of its cell; `words` counts those in use, until `clear`.

    A cell is 2^`x_shift` by 2^`y_shift` squares, and has 8 words if `wide`, else 1. Cells are packed row by row.

    Latency: 3 cycles, then that of `Counters`. Rate: a square a cycle. RAM: `depth` words of `width` bits.
    """

    def __init__(self, depth: int, width: int, amount_width: int) -> None:
        self.depth, self.width = depth, width
        inputs: dict[str, int | range] = {
            "x_shift": 2,
            "y_shift": 2,
            "wide": 1,
            "valid": 1,
            "starts_row": 1,
            "column": 2,
            "row": 2,
        }
        inputs |= {"word": range(DIRECTIONS), "amount": amount_width, "take": 1, "address": range(depth), "clear": 1}
        outputs = {"words": Out(range(depth + 1)), "sum": Out(width)}
        super().__init__({name: wiring.In(shape) for name, shape in inputs.items()} | outputs)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.sums = sums = Counters(self.depth, self.width, amount_width=len(self.amount))
        cell_row_starts = (self.row & ~(Const(3, 2) << self.y_shift)[:2]) == 0
        cell_starts = (self.column & ~(Const(3, 2) << self.x_shift)[:2]) == 0
        next_cell, same_cell_row = delayed(m, self.valid & cell_starts), delayed(m, self.starts_row & ~cell_row_starts)
        next_cell_row = delayed(m, self.valid & self.starts_row & cell_row_starts)

        # `end` is one past the current cell's words. Once it is past the store it stays there.
        size = Mux(self.wide, DIRECTIONS, 1)
        end, row_base = (Signal(range(2 * self.depth)) for _ in range(2))
        base = Mux(same_cell_row, row_base, end)
        fits = Signal()
        with m.If(next_cell):
            beyond = at_least(base, self.depth)
            m.d.sync += [fits.eq(~beyond), end.eq(Mux(beyond, base, base + size))]
        with m.If(next_cell_row):
            m.d.sync += row_base.eq(end)
        with m.If(less(self.words, end)):
            m.d.sync += self.words.eq(end)
        with m.If(self.clear):
            m.d.sync += [end.eq(0), self.words.eq(0)]
        m.d.sync += [
            sums.add.eq(delayed(m, self.valid, 2) & fits),
            sums.amount.eq(delayed(m, self.amount, 2)),
            sums.take.eq(self.take),
            sums.address.eq(Mux(self.take, self.address, end - size + delayed(m, self.word, 2))),
        ]
        m.d.comb += self.sum.eq(sums.count)
        return m


class Cells(wiring.Component):
    """Reporting the store clears it. For weights, the first plane must already be the table's bytes.

    Latency: the report can start `LATENCY` cycles after the probe's last pixel, and takes 3 cycles a word, or up
    to 16 for gradients. Rate: a pixel a cycle.
    RAM: 2048 words of 16 bits and 2 x 1024 of 12, besides the decimator and the gradients.
    """

    LATENCY = Decimator.LATENCY + Gradients.LATENCY + 8

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        super().__init__({**probe_inputs(profile, CellProbe, PLANES), "report": Out(REPORT_SOURCE)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.decimator = decimator = Decimator(self.profile, CellProbe, PLANES, MAX_CELL_COLUMNS)
        m.submodules.gradients = gradients = Gradients(PLANES, MAX_CELL_COLUMNS)
        decimator.share_inputs(m, self)
        wiring.connect(m, decimator.o, gradients.i)
        hold_pending(m, self.report, decimator.finished)
        oriented = delayed(m, self.probe.source == CellSource.GRADIENTS)

        squares = grid(0).create()
        for name in ("starts_row", "starts_grid"):
            m.d.comb += squares.p[name].eq(Mux(oriented, gradients.o.p[name], decimator.o.p[name]))
        m.d.comb += squares.valid.eq(Mux(oriented, gradients.o.valid, decimator.o.valid))
        column, row = coordinates(m, squares, 2, 2)
        odd = ~squares.p.starts_row & ~column[0]

        stores = []
        for n, depth in enumerate(PLANE_WORDS):
            m.submodules[f"plane{n}"] = store = PlaneStore(depth, SUM_BITS, 8) if n else PlaneStore(depth, 16, 16)
            stores.append(store)
            square, gradient = decimator.o.p.value[n], gradients.o.p.value[n]
            with m.If(oriented):
                m.d.sync += [store.x_shift.eq(2), store.y_shift.eq(2), store.wide.eq(1)]
                m.d.sync += [store.word.eq(gradient.direction), store.amount.eq(gradient.magnitude)]
            with m.Else():
                m.d.sync += [store.x_shift.eq(1), store.y_shift.eq(n > 0), store.wide.eq(0), store.word.eq(0)]
                m.d.sync += store.amount.eq(square if n else Mux(odd, square << 8, square))
            m.d.sync += store.valid.eq(squares.valid & (self.probe.colour if n else 1))
            m.d.sync += store.starts_row.eq(squares.p.starts_row)
            m.d.comb += [store.column.eq(column), store.row.eq(row)]
        self._report(m, decimator.grid, stores, oriented)
        return m

    def _report(self, m: Module, place: Signal, stores: list[PlaneStore], oriented: Signal) -> None:
        m.submodules.heading = heading = Serialiser(Grid.length())
        m.submodules.coder = coder = FloatCoder(SUM_BITS, GRADIENT_MANTISSA_BITS, 8)
        m.d.comb += [heading.word.eq(place), heading.start.eq(self.report.start)]
        plane, address = Signal(range(PLANES)), Signal(range(max(PLANE_WORDS) + 1))
        take, ended = Signal(), Signal()
        for n, store in enumerate(stores):
            m.d.comb += [
                store.take.eq(take & (plane == n)),
                store.address.eq(address),
                store.clear.eq(self.report.done),
            ]
        exhausted = Array(delayed(m, address == store.words) for store in stores)[plane]
        m.d.sync += [take.eq(0), ended.eq(0)]
        fsm = States(m, "idle compare check take")
        with fsm.state("idle"), m.If(heading.last):
            m.d.sync += [plane.eq(0), address.eq(0)]
            fsm.go("compare")
        with fsm.state("compare"):
            fsm.go("check")
        with fsm.state("check"):
            with m.If(~exhausted):
                m.d.sync += take.eq(1)
                fsm.go("take")
            with m.Elif(plane != PLANES - 1):
                m.d.sync += [plane.eq(plane + 1), address.eq(0)]
                fsm.go("compare")
            with m.Else():
                m.d.sync += ended.eq(1)
                fsm.go("idle")
        with fsm.state("take"), m.If(~oriented | coder.done):
            m.d.sync += address.eq(address + 1)
            fsm.go("compare")

        latency = 1 + Counters.LATENCY
        word = delayed(m, Array(store.sum for store in stores)[delayed(m, plane, latency)])
        arrived = delayed(m, take, latency + 1)
        m.d.comb += [coder.value.eq(word), coder.start.eq(arrived & oriented)]
        plain, pair = arrived & ~oriented, delayed(m, plane == 0, latency + 1)
        second_due, second = delayed(m, plain & pair), delayed(m, word[8:])
        square = Mux(second_due, second, Mux(pair, word, word >> 2))
        m.d.sync += [
            self.report.valid.eq(heading.valid | plain | second_due | coder.done),
            self.report.byte.eq(Mux(heading.valid, heading.byte, Mux(oriented, coder.code, square))),
        ]
        m.d.comb += self.report.done.eq(delayed(m, ended, latency + 1))
