"""Streams of values on a grid, and the neighbourhoods of those values."""

from amaranth import Cat, Module, Shape, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.parts import delayed, pushed
from theodolite_hdl.protocol.registers import MAX_PROBE_ROWS
from theodolite_hdl.ram import Ram

MIN_LINE_CYCLES = 8  # a line buffer's word must be written before the next line reads it


def grid(shape: object, columns: int) -> stream.Signature:
    """Values in reading order, with gaps of any length."""
    return pushed(data.StructLayout({"value": shape, "column": range(columns), "row": range(MAX_PROBE_ROWS)}))


def follow(m: Module, source: wiring.PureInterface, sink: wiring.PureInterface, value: Value, cycles: int) -> None:
    """Feed `sink` with `value`, which took `cycles` to work out from `source`."""
    m.d.comb += [
        sink.valid.eq(delayed(m, source.valid, cycles)),
        sink.p.column.eq(delayed(m, source.p.column, cycles)),
        sink.p.row.eq(delayed(m, source.p.row, cycles)),
        sink.p.value.eq(value),
    ]


class Neighbourhood(wiring.Component):
    """Gives `value[row][column]` for each whole block of `size` by `size` values that lie `spacing` apart.

    A block's column and row are those of its top-left value.

    Latency: `LATENCY` cycles from the block's last value. Rate: a value a cycle.
    RAM: `columns` words of (`size` - 1) x `spacing` values.
    """

    LATENCY = Ram.LATENCY + 1

    def __init__(self, shape: object, columns: int, size: int = 3, spacing: int = 1) -> None:
        self.width, self.columns, self.spacing = Shape.cast(shape).width, columns, spacing
        self.span = (size - 1) * spacing
        block = data.ArrayLayout(data.ArrayLayout(shape, size), size)
        super().__init__({"i": In(grid(shape, columns)), "o": Out(grid(block, columns))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.lines = lines = Ram(self.span * self.width, self.columns)
        valid, arrived = (delayed(m, value, Ram.LATENCY) for value in (self.i.valid, self.i.p))
        column = Cat(lines.read_data, arrived.value)  # oldest line first
        m.d.comb += lines.read_address.eq(self.i.p.column)
        m.d.sync += [
            lines.write.eq(valid),
            lines.write_address.eq(arrived.column),
            lines.write_data.eq(column[self.width :]),
            self.o.valid.eq(valid & (arrived.column >= self.span) & (arrived.row >= self.span)),
            self.o.p.column.eq(arrived.column - self.span),
            self.o.p.row.eq(arrived.row - self.span),
        ]
        for n, taps in enumerate(self.o.p.value):
            history = Signal((self.span + 1) * self.width, reset_less=True)
            with m.If(valid):
                m.d.sync += history.eq(Cat(history[self.width :], column.word_select(n * self.spacing, self.width)))
            m.d.comb += [tap.eq(history.word_select(k * self.spacing, self.width)) for k, tap in enumerate(taps)]
        return m
