"""The local standard deviation."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.features.grid import Neighbourhood
from theodolite_hdl.multiplier import multiplied
from theodolite_hdl.parts import delayed
from theodolite_hdl.video import streams

TEXTURE = data.StructLayout({"middle": 8, "deviation": 8})


def square_root(m: Module, radicand: Value) -> Value:
    """Rounded down, one bit of the root each cycle."""
    root, remainder = Const(0, 0), Const(0, 0)
    while len(radicand):
        partial = Cat(radicand[-2:], remainder)
        trial = partial - Cat(Const(1, 2), root)
        remainder = delayed(m, Mux(trial < 0, partial, trial), shape=len(root) + 2)
        root = delayed(m, Cat(trial >= 0, root))
        radicand = delayed(m, radicand[:-2]) if len(radicand) > 2 else Const(0, 0)
    return root


class Deviation(wiring.Component):
    """For the 3 x 3 block that ends at each pixel: its middle, and sqrt(9 sum x^2 - (sum x)^2) / 4, at most 255.

    In the first two rows and columns, the pixel itself and 0.

    Latency: `LATENCY` cycles. Rate: a pixel a cycle. RAM: `max_width` words of 16 bits. Multipliers: 4.
    """

    LATENCY = Neighbourhood.LATENCY + 7 + 8

    def __init__(self, max_width: int) -> None:
        self.max_width = max_width
        super().__init__({"i": In(streams.beats(1)), "o": Out(TEXTURE)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.blocks = blocks = Neighbourhood(8, self.max_width)
        line_ended = Signal()
        with m.If(self.i.valid):
            m.d.sync += line_ended.eq(self.i.p.line_end)
        m.d.comb += [
            blocks.i.valid.eq(self.i.valid),
            blocks.i.p.value.eq(self.i.p.luma[0]),
            blocks.i.p.starts_row.eq(self.i.p.frame_start | line_ended),
            blocks.i.p.starts_grid.eq(self.i.p.frame_start),
        ]

        block = blocks.o.p.value
        newest = [line[2] for line in block]
        moved_on = delayed(m, self.i.valid, Neighbourhood.LATENCY)

        def over_three_columns(values: list[Value], valid: Value) -> Value:
            """Two cycles. Each column is summed once, and kept for the next two blocks."""
            columns = [Signal(len(values[0]) + 2, reset_less=True) for _ in range(3)]
            with m.If(valid):
                m.d.sync += Cat(columns).eq(Cat(columns[1:], values[0] + values[1] + values[2]))
            return delayed(m, columns[0] + columns[1] + columns[2])

        total = over_three_columns(newest, moved_on)
        squares = over_three_columns([multiplied(m, pixel, pixel) for pixel in newest], delayed(m, moved_on, 2))
        total = delayed(m, total[:12])
        spread = delayed(m, delayed(m, (squares << 3) + squares) - multiplied(m, total, total), shape=21)
        whole = delayed(m, blocks.o.valid, 6)
        radicand = delayed(m, Mux(whole, Mux(spread[20], 0xFFFF, spread[4:20]), 0))
        m.d.comb += [
            self.o.deviation.eq(square_root(m, radicand)),
            self.o.middle.eq(delayed(m, Mux(blocks.o.valid, block[1][1], block[2][2]), 7 + 8)),
        ]
        return m
