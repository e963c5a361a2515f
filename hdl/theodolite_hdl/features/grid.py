"""Streams of values on a grid, and the neighbourhoods of those values."""

from amaranth import Cat, Module, Mux, Shape, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.parts import delayed, pushed
from theodolite_hdl.ram import Ram


def grid(shape: object) -> stream.Signature:
    """Values in reading order, with gaps of any length. Two flags are far cheaper to delay than two coordinates."""
    return pushed(data.StructLayout({"value": shape, "starts_row": 1, "starts_grid": 1}))


def follow(m: Module, source: wiring.PureInterface, sink: wiring.PureInterface, value: Value, cycles: int) -> None:
    """Feed `sink` with `value`, which took `cycles` to work out from `source`."""
    m.d.comb += [
        sink.valid.eq(delayed(m, source.valid, cycles)),
        sink.p.starts_row.eq(delayed(m, source.p.starts_row, cycles)),
        sink.p.starts_grid.eq(delayed(m, source.p.starts_grid, cycles)),
        sink.p.value.eq(value),
    ]


def coordinates(m: Module, values: wiring.PureInterface, column_bits: int, row_bits: int) -> tuple[Signal, Signal]:
    """The low bits of the column and the row of the previous cycle's value."""
    column, row = Signal(column_bits, reset_less=True), Signal(row_bits, reset_less=True)
    with m.If(values.valid):
        m.d.sync += column.eq(Mux(values.p.starts_row, 0, column + 1))
        m.d.sync += row.eq(Mux(values.p.starts_grid, 0, row + values.p.starts_row))
    return column, row


class Neighbourhood(wiring.Component):
    """Gives `value[row][column]` for each whole block of `size` by `size` values that lie `spacing` apart.

    Latency: `LATENCY` cycles from the block's last value. Rate: a value a cycle.
    RAM: `columns` words of (`size` - 1) x `spacing` values.
    """

    LATENCY = Ram.LATENCY + 1

    def __init__(self, shape: object, columns: int, size: int = 3, spacing: int = 1) -> None:
        self.width, self.columns, self.spacing = Shape.cast(shape).width, columns, spacing
        self.span = (size - 1) * spacing
        block = data.ArrayLayout(data.ArrayLayout(shape, size), size)
        super().__init__({"i": In(grid(shape)), "o": Out(grid(block))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.lines = lines = Ram(self.span * self.width, self.columns)
        following = Signal.like(lines.read_address, reset_less=True)
        m.d.comb += lines.read_address.eq(Mux(self.i.p.starts_row, 0, following))
        with m.If(self.i.valid):
            m.d.sync += following.eq(Mux(self.i.p.starts_row, 1, following + 1))
        valid, arrived = (delayed(m, value, Ram.LATENCY) for value in (self.i.valid, self.i.p))
        column = Cat(lines.read_data, arrived.value)  # oldest line first
        m.d.comb += [
            lines.write.eq(valid),
            lines.write_address.eq(delayed(m, lines.read_address, Ram.LATENCY)),
            lines.write_data.eq(column[self.width :]),
        ]

        # Bit n is set from column or row n on.
        across, down = Signal(self.span + 2, reset_less=True), Signal(self.span + 2, reset_less=True)
        with m.If(valid):
            m.d.sync += across.eq(Mux(arrived.starts_row, 1, Cat(1, across)))
            with m.If(arrived.starts_row):
                m.d.sync += down.eq(Mux(arrived.starts_grid, 1, Cat(1, down)))
        m.d.comb += [
            self.o.valid.eq(delayed(m, valid) & across[-2] & down[-2]),
            self.o.p.starts_row.eq(~across[-1]),
            self.o.p.starts_grid.eq(~across[-1] & ~down[-1]),
        ]
        for n, taps in enumerate(self.o.p.value):
            history = Signal((self.span + 1) * self.width, reset_less=True)
            with m.If(valid):
                m.d.sync += history.eq(Cat(history[self.width :], column.word_select(n * self.spacing, self.width)))
            m.d.comb += [tap.eq(history.word_select(k * self.spacing, self.width)) for k, tap in enumerate(taps)]
        return m
