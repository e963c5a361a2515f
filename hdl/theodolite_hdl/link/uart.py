"""A UART: 8 data bits, no parity, one stop bit."""

from amaranth import Cat, Module, Signal
from amaranth.lib import cdc, wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.parts import BYTES, delayed, pushed, ticker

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
        tick = ticker(m, self.divisor)
        unsent = Signal(FRAME_BITS - 1)  # data bits, then the stop bit
        finished = delayed(m, unsent == 0)
        m.d.comb += self.send.ready.eq(tick & finished)
        with m.If(tick & ~finished):
            m.d.sync += [self.tx.eq(unsent[0]), unsent.eq(unsent >> 1)]
        with m.Elif(tick & self.send.valid):
            m.d.sync += [self.tx.eq(0), unsent.eq(Cat(self.send.payload, 1))]

    def _receive(self, m: Module) -> None:
        line = Signal(init=1)
        m.submodules.rx = cdc.FFSynchronizer(self.rx, line, init=1)
        timer = Signal(range(-1, self.divisor - 1))
        busy, starting = Signal(), Signal()
        bits = Signal(FRAME_BITS - 1)  # the start bit is shifted through it, and ends the byte as it comes out
        m.d.sync += self.received.valid.eq(0)
        m.d.comb += self.received.payload.eq(bits[:8])
        with m.If(~busy):
            m.d.sync += [busy.eq(~line), starting.eq(1), timer.eq(self.divisor // 2 - 2), bits.eq(-1)]
        with m.Elif(timer >= 0):
            m.d.sync += timer.eq(timer - 1)
        with m.Else():
            m.d.sync += [timer.eq(self.divisor - 2), starting.eq(0), bits.eq(Cat(bits[1:], line))]
            glitch = starting & line
            m.d.sync += [busy.eq(bits[0] & ~glitch), self.received.valid.eq(~bits[0] & line)]
