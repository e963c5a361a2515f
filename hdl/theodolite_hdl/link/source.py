"""What a block that makes reports shows to the reporter."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.parts import delayed

# Once started, a source pushes its body at its own pace, at most a byte a cycle, and is never stalled.
# `done` pulses with or after the last byte.
REPORT_SOURCE = wiring.Signature({"pending": Out(1), "start": In(1), "valid": Out(1), "byte": Out(8), "done": Out(1)})


def hold_pending(m: Module, report: wiring.PureInterface, ready: Value) -> None:
    """Ask for a turn from the pulse `ready` until it is given."""
    with m.If(report.start):
        m.d.sync += report.pending.eq(0)
    with m.If(ready):
        m.d.sync += report.pending.eq(1)


class Serialiser(wiring.Component):
    """From `start`, pushes the low `length` bytes of `word`, least significant first. Both must hold until `last`.

    Latency: 2 cycles. Rate: a byte a cycle. RAM: none.
    """

    def __init__(self, max_length: int) -> None:
        super().__init__(
            {
                "start": In(1),
                "word": In(8 * max_length),
                "length": In(range(max_length + 1), init=max_length),
                "busy": Out(1),
                "valid": Out(1),
                "byte": Out(8),
                "last": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        index = Signal(range(len(self.word) // 8))
        ending = Cat(self.length == n + 1 for n in range(len(self.word) // 8)).bit_select(index, 1)
        m.d.sync += [self.valid.eq(self.busy), self.last.eq(self.busy & ending)]
        with m.If(self.busy):
            m.d.sync += [self.byte.eq(self.word.word_select(index, 8)), index.eq(index + 1), self.busy.eq(~ending)]
        with m.Else():
            m.d.sync += [index.eq(0), self.busy.eq(self.start)]
        return m


def report_record(m: Module, report: wiring.PureInterface, record: Value, ready: Value) -> None:
    """After the pulse `ready`, send `record` as it stands when its turn comes."""
    word = Value.cast(record)
    m.submodules += (out := Serialiser((len(word) + 7) // 8))
    hold_pending(m, report, ready)
    m.d.comb += [
        out.word.eq(word),
        out.start.eq(report.start),
        report.valid.eq(out.valid),
        report.byte.eq(out.byte),
        report.done.eq(out.last),
    ]


class FloatCoder(wiring.Component):
    """Turns `value`, given at `start`, into a mantissa and above it an exponent. `done` pulses; `code` then holds.

    Latency: 2 cycles, and one for each unit of the exponent. Rate: one value at a time. RAM: none.
    """

    def __init__(self, width: int, mantissa_bits: int, code_bits: int) -> None:
        self.mantissa_bits = mantissa_bits
        super().__init__({"start": In(1), "value": In(width), "done": Out(1), "code": Out(code_bits)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        value = Signal(max(len(self.value), self.mantissa_bits))
        exponent, busy = Signal(len(self.code) - self.mantissa_bits), Signal()
        too_long = Signal()
        m.d.sync += too_long.eq(
            Mux(self.start, self.value[self.mantissa_bits :].any(), (value >> 1)[self.mantissa_bits :].any())
        )
        with m.If(self.start):
            m.d.sync += [value.eq(self.value), exponent.eq(0)]
        with m.Elif(too_long):
            m.d.sync += [value.eq(value >> 1), exponent.eq(exponent + 1)]
        m.d.sync += busy.eq(self.start | (busy & too_long))
        m.d.comb += [
            self.done.eq(delayed(m, busy & ~too_long)),
            self.code.eq(Cat(value[: self.mantissa_bits], exponent)),
        ]
        return m
