"""A UART: 8 data bits, no parity, one stop bit."""

from amaranth import Cat, Module, Signal
from amaranth.lib import cdc, wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.parts import BYTES, pushed

FRAME_BITS = 10


class Uart(wiring.Component):
    """`rx` may come from any clock. A byte without its stop bit is dropped, and its command then fails its CRC.

    Latency: a byte is delivered at the middle of its stop bit. Rate: a bit in `divisor` cycles each way, with no
    gap between bytes. RAM: none.
    """

    def __init__(self, divisor: int) -> None:
        if divisor < 4:
            raise ValueError("the UART needs at least 4 clock cycles a bit")
        self.divisor = divisor
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1), "received": Out(pushed(8)), "send": In(BYTES)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._transmit(m)
        self._receive(m)
        return m

    def _transmit(self, m: Module) -> None:
        timer = Signal(range(self.divisor))
        unsent = Signal(FRAME_BITS - 1)  # data bits, then the stop bit
        m.d.comb += self.send.ready.eq((timer == 0) & (unsent == 0))
        with m.If(timer != 0):
            m.d.sync += timer.eq(timer - 1)
        with m.Elif(unsent != 0):
            m.d.sync += [self.tx.eq(unsent[0]), unsent.eq(unsent >> 1), timer.eq(self.divisor - 1)]
        with m.Elif(self.send.valid):
            m.d.sync += [self.tx.eq(0), unsent.eq(Cat(self.send.payload, 1)), timer.eq(self.divisor - 1)]

    def _receive(self, m: Module) -> None:
        line = Signal(init=1)
        m.submodules.rx = cdc.FFSynchronizer(self.rx, line, init=1)
        timer = Signal(range(self.divisor))
        bits_left = Signal(range(FRAME_BITS + 1))
        m.d.sync += self.received.valid.eq(0)
        with m.If(bits_left == 0):
            with m.If(~line):
                m.d.sync += [bits_left.eq(FRAME_BITS), timer.eq(self.divisor // 2 - 1)]
        with m.Elif(timer != 0):
            m.d.sync += timer.eq(timer - 1)
        with m.Else():
            m.d.sync += [timer.eq(self.divisor - 1), bits_left.eq(bits_left - 1)]
            with m.If((bits_left == FRAME_BITS) & line):  # a glitch, not a start bit
                m.d.sync += bits_left.eq(0)
            with m.Elif(bits_left == 1):
                m.d.sync += self.received.valid.eq(line)
            with m.Else():
                m.d.sync += self.received.payload.eq(Cat(self.received.payload[1:], line))
