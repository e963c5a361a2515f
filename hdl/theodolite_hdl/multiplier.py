"""Multiplication."""

from amaranth import Module, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.parts import delayed


class Multiplier(wiring.Component):
    """Unsigned, of up to 18 bits each. A platform with `get_multiplier(multiplier)` returns its own module for it.

    Latency: `LATENCY` cycles. Rate: a product a cycle. RAM: none.
    """

    LATENCY = 2

    def __init__(self, a_width: int, b_width: int) -> None:
        if max(a_width, b_width) > 18:
            raise ValueError("a multiplier takes at most 18 bits")
        super().__init__({"a": In(a_width), "b": In(b_width), "product": Out(a_width + b_width)})

    def elaborate(self, platform: object) -> Module:
        if hasattr(platform, "get_multiplier"):
            return platform.get_multiplier(self)
        m = Module()
        m.d.comb += self.product.eq(delayed(m, delayed(m, self.a) * delayed(m, self.b)))
        return m


def multiplied(m: Module, a: Value, b: Value) -> Value:
    """The product, `Multiplier.LATENCY` cycles later."""
    m.submodules += (multiplier := Multiplier(len(a), len(b)))
    m.d.comb += [multiplier.a.eq(a), multiplier.b.eq(b)]
    return multiplier.product
