"""Serial division."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out


class Divider(wiring.Component):
    """Rounds down. The quotient must fit in `quotient_width` bits, and `divisor` must hold still while `busy`.

    Latency: `quotient_width` cycles after the cycle of `start`. Rate: one division at a time. RAM: none.
    """

    def __init__(self, divisor_width: int, quotient_width: int) -> None:
        super().__init__(
            {
                "start": In(1),
                "dividend": In(divisor_width + quotient_width),
                "divisor": In(divisor_width),
                "busy": Out(1),
                "quotient": Out(quotient_width),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        remainder = Signal.like(self.divisor, reset_less=True)
        steps = Signal(range(len(self.quotient) + 1))
        # The quotient's bits enter where the dividend's leave.
        partial = Cat(self.quotient[-1], remainder)
        trial = partial - self.divisor
        with m.If(self.start):
            m.d.sync += [Cat(self.quotient, remainder).eq(self.dividend), steps.eq(len(self.quotient)), self.busy.eq(1)]
        with m.Elif(self.busy):
            m.d.sync += [
                remainder.eq(Mux(trial[-1], partial, trial)),
                self.quotient.eq(Cat(~trial[-1], self.quotient)),
                steps.eq(steps - 1),
                self.busy.eq(steps != 1),
            ]
        return m
