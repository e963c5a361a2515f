"""Carries out the host's requests."""

from amaranth import Cat, Module, Signal
from amaranth.lib import cdc, wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.camera import SAMPLES
from theodolite_hdl.link.receiver import COMMANDS, overhear
from theodolite_hdl.link.source import REPORT_SOURCE, report_record
from theodolite_hdl.parts import delayed, layout, rose
from theodolite_hdl.protocol.service import METER_GATE_US, CameraPins, Operation, Reply, Request
from theodolite_hdl.service.i2c import LINE, I2cMaster
from theodolite_hdl.service.meter import Meter


class Requests(wiring.Component):
    """One register holds a request as it arrives, is worked on in place, and goes back in the reply.

    `identity` has the reply's constant fields. A page is left to the preview, from `ask` until `page_sent`.

    Latency: 6 cycles from a request's end until its reply is pending, or a transfer's time. Rate: one request at a
    time. RAM: none.
    """

    def __init__(self, identity: Reply, clock_hz: int) -> None:
        self.identity, self.clock_hz = identity, clock_hz
        super().__init__(
            {
                "commands": In(COMMANDS),
                "samples": In(SAMPLES),
                "now": In(32),
                "pulse": In(1),
                "camera": Out(layout(CameraPins)),
                "scl": Out(LINE),
                "sda": Out(LINE),
                "ask": Out(1),
                "page": Out(8),
                "page_sent": In(1),
                "report": Out(REPORT_SOURCE),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.i2c = i2c = I2cMaster(self.clock_hz)
        m.submodules.meter = meter = Meter()
        wiring.connect(m, i2c.clock_line, wiring.flipped(self.scl))
        wiring.connect(m, i2c.data_line, wiring.flipped(self.sda))
        wiring.connect(m, wiring.flipped(self.samples), meter.i)
        request, busy, listening = Signal(layout(Request)), Signal(), Signal()
        arrives, ends = overhear(m, self.commands, Request)
        with m.If(self.commands.valid & (self.commands.index == 0)):
            m.d.sync += listening.eq(~busy)
        begins = ends & listening

        def on(operation: Operation) -> Signal:
            return delayed(m, begins & (request.operation == operation))

        clock, camera, answer = on(Operation.CLOCK), on(Operation.CAMERA), Signal()
        with m.If(arrives & listening):
            m.d.sync += request.eq(Cat(request.as_value()[8:], self.commands.byte))
        with m.If(clock):
            m.d.sync += request.data.eq(self.now)
        with m.If(i2c.shift):
            m.d.sync += request.data.eq(Cat(i2c.sda, request.data))
        with m.If(camera):
            m.d.sync += self.camera.eq(request.flags)
        m.d.sync += [
            busy.eq(begins | (busy & ~self.report.done & ~self.page_sent)),
            answer.eq(i2c.done | (begins & ~request.operation.matches(Operation.TRANSFER, Operation.PAGE))),
        ]
        m.d.comb += [
            i2c.transfer.eq(request.flags),
            i2c.start.eq(on(Operation.TRANSFER)),
            i2c.bit.eq(request.data[-1]),
            meter.settings.eq(self.camera),
            meter.gate.eq(self.now[METER_GATE_US.bit_length() - 2]),
            meter.what.eq(request.flags),
            meter.start.eq(on(Operation.MEASURE)),
            self.ask.eq(on(Operation.PAGE)),
            self.page.eq(request.flags),
        ]

        reply = Signal(layout(Reply), init=vars(self.identity))
        pulse, pulse_time = Signal(), Signal.like(reply.pulse)
        m.submodules.pulse = cdc.FFSynchronizer(self.pulse, pulse)
        with m.If(delayed(m, rose(m, pulse))):
            m.d.sync += pulse_time.eq(self.now)
        fields = {name: request[name] for name in ("operation", "tag", "data")}
        fields |= {"pulse": pulse_time, "meter": meter.count, "measured": meter.measured, "levels": meter.levels}
        fields |= {"unanswered": i2c.unanswered, "scl": i2c.scl, "sda": i2c.sda, "awake": self.camera.awake}
        # `measured` is sent after the count, so it must be from before it.
        fields["measured"] = delayed(m, meter.measured, 3)
        m.d.comb += [reply[name].eq(value) for name, value in fields.items()]
        report_record(m, self.report, reply, answer)
        return m
