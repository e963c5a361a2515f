"""What a block that makes reports shows to the reporter."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.parts import delayed

ENCODE_LATENCY = 2

# Once started, a source pushes its body at its own pace, at most a byte a cycle, and is never stalled.
# `done` pulses with or after the last byte.
REPORT_SOURCE = wiring.Signature({"pending": Out(1), "start": In(1), "valid": Out(1), "byte": Out(8), "done": Out(1)})


def hold_pending(m: Module, report: wiring.PureInterface, ready: Value) -> None:
    """Ask for a turn from the pulse `ready` until it is given."""
    with m.If(report.start):
        m.d.sync += report.pending.eq(0)
    with m.If(ready):
        m.d.sync += report.pending.eq(1)


def encode_float(m: Module, value: Value, mantissa_bits: int, code_bits: int) -> Value:
    """`value` as a mantissa and, above it, an exponent, `ENCODE_LATENCY` cycles later."""
    exponent = Signal(code_bits - mantissa_bits, reset_less=True)
    m.d.sync += exponent.eq(0)
    for shift, bit in enumerate(value[mantissa_bits:], 1):
        with m.If(bit):
            m.d.sync += exponent.eq(shift)
    return Cat(delayed(m, delayed(m, value) >> exponent, shape=mantissa_bits), delayed(m, exponent))


class Serialiser(wiring.Component):
    """Pushes the low `length` bytes of `word`, least significant first. `load` only while `valid` is low.

    Latency: 1 cycle. Rate: a byte a cycle. RAM: none.
    """

    def __init__(self, max_length: int) -> None:
        super().__init__(
            {
                "load": In(1),
                "word": In(8 * max_length),
                "length": In(range(max_length + 1), init=max_length),
                "valid": Out(1),
                "byte": Out(8),
                "last": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        word = Signal.like(self.word, reset_less=True)
        unsent = Signal(len(self.word) // 8)  # a bit for each byte
        m.d.comb += [self.byte.eq(word), self.valid.eq(unsent[0]), self.last.eq(unsent == 1)]
        m.d.sync += [word.eq(word >> 8), unsent.eq(unsent >> 1)]
        with m.If(self.load):
            m.d.sync += word.eq(self.word)
            m.d.sync += [bit.eq(self.length > n) for n, bit in enumerate(unsent)]
        return m


class RecordSource(wiring.Component):
    """Reports `record` as it stood at the pulse `capture`.

    Latency: 1 cycle from `start`. Rate: a byte a cycle. RAM: none.
    """

    def __init__(self, shape: object) -> None:
        super().__init__({"capture": In(1), "record": In(shape), "report": Out(REPORT_SOURCE)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        record = Value.cast(self.record)
        m.submodules.serialiser = serialiser = Serialiser((len(record) + 7) // 8)
        with m.If(self.capture):
            m.d.sync += serialiser.word.eq(record)
        hold_pending(m, self.report, self.capture)
        m.d.comb += [
            serialiser.load.eq(self.report.start),
            self.report.valid.eq(serialiser.valid),
            self.report.byte.eq(serialiser.byte),
            self.report.done.eq(serialiser.last),
        ]
        return m
