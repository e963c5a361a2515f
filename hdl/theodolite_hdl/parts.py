"""Small pieces that many blocks share."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, Shape, Signal, Value
from amaranth.lib import data, stream

from theodolite_hdl.protocol.record import Record

BYTES = stream.Signature(8)


def layout(record: type[Record]) -> data.StructLayout:
    """The gateware's view of a protocol record."""
    members = {}
    for field in record.fields():
        shape = Shape(field.width, field.signed)
        members[field.name] = data.ArrayLayout(shape, field.repeat) if field.repeat else shape
    return data.StructLayout(members)


def pushed(shape: object) -> stream.Signature:
    """A stream that nothing may stall."""
    return stream.Signature(shape, always_ready=True)


def delayed(m: Module, value: Value, cycles: int = 1, *, shape: object = None) -> Value:
    """`value`, `cycles` later. Call it outside any condition, or that becomes its clock enable.

    It is not reset: pipelines flush while the device wipes its RAMs.
    """
    for _ in range(cycles):
        stage = Signal(value.shape() if shape is None else shape, reset_less=True, name="delayed")
        m.d.sync += stage.eq(value)
        value = stage
    return value


def sum_latency(terms: int) -> int:
    return (terms - 1).bit_length()


def pipelined_sum(m: Module, terms: Sequence[Value]) -> Value:
    """The sum, `sum_latency(len(terms))` cycles later."""
    while len(terms) > 1:
        terms = [delayed(m, sum(terms[n + 1 : n + 2], terms[n])) for n in range(0, len(terms), 2)]
    return terms[0]


def rose(m: Module, level: Value) -> Value:
    """High in the first cycle that `level` is."""
    return level & ~delayed(m, level)


def ticker(m: Module, period: int) -> Signal:
    """A pulse every `period` cycles."""
    count = Signal(range(-1, max(period - 1, 1)))
    m.d.sync += count.eq(Mux(count[-1], period - 2, count - 1))
    return count[-1]


def at_least(value: Value, limit: int) -> Value:
    """`value >= limit` in plain logic. Against a constant, that is smaller and faster than the carry chain of `>=`."""
    if value.shape().signed:
        value, limit = Cat(value[:-1], ~value[-1]), limit + (1 << len(value) - 1)
    if not 0 < limit < 1 << len(value):
        return Const(limit <= 0)
    result = Const(1)
    for n, bit in enumerate(value):
        result = bit & result if limit >> n & 1 else bit | result
    return result


def less(one: Value, other: Value) -> Value:
    """`one < other` as the sign of a difference. Yosys may turn `<` round, and then adds a slow test for equality."""
    return (one - other)[-1]
