"""The I2C and SCCB master."""

from amaranth import Module, Signal
from amaranth.lib import cdc, wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.parts import layout, ticker
from theodolite_hdl.protocol.service import Transfer
from theodolite_hdl.states import States

BUS_HZ = 100_000
# `level` is the pin; `low` pulls it down.
LINE = wiring.Signature({"level": In(1, init=1), "low": Out(1)})


class I2cMaster(wiring.Component):
    """Makes one `Transfer` from `start` to `done`. It sends `bit`, and pulses `shift` with what SDA showed in `sda`.

    It never waits for the bus, so no fault on the wires can hang it. None of the sensors stretches the clock.

    Latency: 10 microseconds for each of 9 bits a byte, and at most 45 more. Rate: one transfer at a time. RAM: none.
    """

    def __init__(self, clock_hz: int) -> None:
        self.clock_hz = clock_hz
        super().__init__(
            {
                "transfer": In(layout(Transfer)),
                "start": In(1),
                "bit": In(1),
                "shift": Out(1),
                "done": Out(1),
                "unanswered": Out(1),
                "scl": Out(1),
                "sda": Out(1),
                "clock_line": Out(LINE),
                "data_line": Out(LINE),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules += cdc.FFSynchronizer(self.clock_line.level, self.scl)
        m.submodules += cdc.FFSynchronizer(self.data_line.level, self.sda)
        # A slot's quarters: SCL falls, SDA changes, SCL rises, SDA is read. START and STOP each take a clocked slot
        # and then one without a clock.
        tick, quarter = ticker(m, self.clock_hz // (4 * BUS_HZ)), Signal(2)
        clocked, low = Signal(), Signal()
        with m.If(tick):
            m.d.sync += quarter.eq(quarter + 1)
            with m.Switch(quarter):
                with m.Case(0):
                    m.d.sync += self.clock_line.low.eq(clocked)
                with m.Case(1):
                    m.d.sync += self.data_line.low.eq(low)
                with m.Case(2):
                    m.d.sync += self.clock_line.low.eq(0)
        ends = Signal()
        m.d.sync += [ends.eq(tick & (quarter == 3)), self.shift.eq(0), self.done.eq(0)]
        bits, bytes_sent = Signal(3), Signal(2)
        reading, last = self.transfer.read & (bytes_sent != 0), bytes_sent == self.transfer.extra

        def slot(name: str, following: str, with_clock: int, data_low: int) -> None:
            with fsm.state(name):
                m.d.comb += [clocked.eq(with_clock), low.eq(data_low)]
                with m.If(ends):
                    fsm.go(following)

        fsm = States(m, "idle wait release start bit acknowledge hold stop done")
        with fsm.state("idle"), m.If(self.start):
            m.d.sync += [self.unanswered.eq(0), bytes_sent.eq(0)]
            fsm.go("wait")
        slot("wait", "release", 0, 0)
        slot("release", "start", 1, 0)
        slot("start", "bit", 0, 1)
        with fsm.state("bit"):
            m.d.comb += [clocked.eq(1), low.eq(~self.bit)]
            with m.If(ends):
                m.d.sync += [self.shift.eq(1), bits.eq(bits + 1)]
                with m.If(bits == 7):
                    fsm.go("acknowledge")
        with fsm.state("acknowledge"):
            m.d.comb += [clocked.eq(1), low.eq(reading & ~last)]
            with m.If(ends):
                m.d.sync += [
                    self.unanswered.eq(self.unanswered | (self.sda & ~reading)),
                    bytes_sent.eq(bytes_sent + 1),
                ]
                with m.If(~last):
                    fsm.go("bit")
                with m.Elif(self.transfer.stop):
                    fsm.go("hold")
                with m.Else():
                    fsm.go("done")
        slot("hold", "stop", 1, 1)
        slot("stop", "done", 0, 0)
        with fsm.state("done"):
            m.d.sync += self.done.eq(1)
            fsm.go("idle")
        return m
