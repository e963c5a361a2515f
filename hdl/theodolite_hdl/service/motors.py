"""Drives two step-and-direction motors, or two hobby servos."""

from collections.abc import Callable

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import cdc, wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.link.receiver import COMMANDS, overhear
from theodolite_hdl.link.source import REPORT_SOURCE, report_record
from theodolite_hdl.parts import at_least, delayed, layout, less, rose, ticker
from theodolite_hdl.protocol import service
from theodolite_hdl.protocol.service import AXES, RATE_BITS, SERVO_REACH, SERVO_STEPS_PER_US, Axes, Drive

SERVO_BITS = SERVO_REACH.bit_length() + 1
MOTOR_PINS = wiring.Signature({"enable": Out(1), "step": Out(AXES), "direction": Out(AXES), "end_stop": In(AXES)})


class Axis(wiring.Component):
    """`rate` moves one unit towards `wanted` after each `pause` + 1 of `ramp_tick`, and stays within `MAX_RATE`.

    A step sets `direction`, and is a pulse of 2 microseconds that starts 1 later. `halt` stops it at once, and so
    does moving into a side that is not `free`.

    Latency: a pause. Rate: a step in 4 microseconds. RAM: none.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "ramp_tick": In(1),
                "microsecond": In(1),
                "wanted": In(signed(RATE_BITS)),
                "pause": In(16),
                "halt": In(1),
                "free": In(2),  # backward, forward
                "step": Out(1),
                "direction": Out(1),
                "position": Out(signed(32)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        rate = Signal(signed(RATE_BITS))
        phase = Signal(RATE_BITS + 1)
        waited = Signal(16, init=0xFFFF)  # counts down, so that its comparison is a sum
        backward, at_limit = rate[-1], rate[-1] != rate[-2]
        excess = delayed(m, self.wanted + Cat(~rate).as_signed())  # wanted - rate - 1
        due, differs = delayed(m, ~(waited + self.pause)[-1]), delayed(m, ~excess.all())
        down = delayed(m, Mux(at_limit, ~backward, excess[-1]))
        with m.If(self.ramp_tick):
            m.d.sync += waited.eq(Mux(due, waited.init, waited - 1))
        blocked = ~Mux(backward, self.free[0], self.free[1])
        with m.If(delayed(m, self.halt | (blocked & (rate != 0)))):
            m.d.sync += rate.eq(0)
        with m.Elif(self.ramp_tick & due & differs):
            m.d.sync += rate.eq(rate + Cat(1, down).as_signed())

        pulse = Signal(3)
        steps = Signal()
        m.d.sync += steps.eq(delayed(m, self.microsecond) & phase[-1] & ~blocked)
        with m.If(self.microsecond):
            speed = rate ^ backward.replicate(RATE_BITS)  # one short of it, backward
            m.d.sync += [phase.eq(phase[:-1] + speed[:RATE_BITS].as_unsigned()), pulse.eq(pulse << 1)]
            m.d.sync += self.step.eq(pulse[:2].any())
        with m.If(steps):
            m.d.sync += [self.direction.eq(~backward), pulse[0].eq(1)]
        with m.If(delayed(m, steps)):
            m.d.sync += self.position.eq(self.position + Cat(1, ~self.direction).as_signed())
        return m


class Motors(wiring.Component):
    """As `Drive` defines. `now` is the microsecond clock. At `frame`, the positions are kept and reported.

    Latency: 3 cycles from a command's end. Rate: any. RAM: none.
    """

    def __init__(self, clock_hz: int) -> None:
        if clock_hz % service.RAMP_HZ or clock_hz < 4 * service.RAMP_HZ:
            raise ValueError(f"the clock must be four or more whole times {service.RAMP_HZ} Hz")
        self.clock_hz = clock_hz
        super().__init__(
            {
                "commands": In(COMMANDS),
                "now": In(32),
                "microsecond": In(1),
                "frame": In(1),
                "pins": Out(MOTOR_PINS),
                "report": Out(REPORT_SOURCE),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # A command is shifted in where it is used, and the ramps wait until it has proved `intact`.
        drive, intact, driven = Signal(layout(Drive)), Signal(), Signal()
        enable, servos, end_stops = Signal(), Signal(), Signal()
        arrives, ends = overhear(m, self.commands, Drive)
        with m.If(arrives):
            m.d.sync += [drive.eq(Cat(drive.as_value()[8:], self.commands.byte)), intact.eq(0)]
        slow_tick = delayed(m, rose(m, self.now[service.SILENCE_TICK_US.bit_length() - 2]))
        silence = Signal(range(service.HALT_TICKS + 1))
        with m.If(ends):
            m.d.sync += [intact.eq(1), driven.eq(1), silence.eq(0)]
            m.d.sync += [enable.eq(drive.enable), servos.eq(drive.servos), end_stops.eq(drive.end_stops)]
        with m.Elif(slow_tick & (silence != service.HALT_TICKS)):
            m.d.sync += silence.eq(silence + 1)
        silent = delayed(m, at_least(silence, service.BRAKE_TICKS))
        m.d.sync += self.pins.enable.eq(enable)

        tick = ticker(m, self.clock_hz // service.RAMP_HZ)
        ramp_tick, servo_pulse = delayed(m, tick & (intact | silent)), self._servo_timer(m, delayed(m, tick))
        axes = Signal(layout(Axes))
        for n in range(AXES):
            m.submodules[f"axis{n}"] = axis = Axis()
            stopped, free = self._end_stop(m, n, axis, slow_tick)
            angle = axis.position[:SERVO_BITS].as_signed()
            in_reach = delayed(m, Cat(at_least(angle, 1 - SERVO_REACH), ~at_least(angle, SERVO_REACH)))
            m.d.comb += [
                axis.ramp_tick.eq(ramp_tick),
                axis.microsecond.eq(self.microsecond),
                axis.wanted.eq(Mux(silent, 0, drive.rates[n])),
                axis.pause.eq(Mux(silent, drive.brakes[n], drive.ramps[n])),
            ]
            m.d.sync += [
                axis.halt.eq(~enable | (silence == service.HALT_TICKS)),
                axis.free.eq(Mux(end_stops, free, 0b11) & Mux(servos, in_reach, 0b11)),
                self.pins.step[n].eq(Mux(servos, servo_pulse(angle, enable), axis.step)),
                self.pins.direction[n].eq(axis.direction),
            ]
            with m.If(self.frame):
                m.d.sync += [axes.positions[n].eq(axis.position), axes.stopped[n].eq(stopped), axes.silent.eq(silent)]
        report_record(m, self.report, axes, self.frame & driven)
        return m

    def _end_stop(self, m: Module, n: int, axis: Axis, slow_tick: Signal) -> tuple[Signal, Signal]:
        """Whether it is open, and the ways that the axis may go: while it is, only back the way that it came."""
        pin, stopped, quiet, escapes = Signal(), Signal(init=1), Signal(), Signal(2)
        m.submodules += cdc.FFSynchronizer(self.pins.end_stop[n], pin, init=1)
        # A bouncing contact must not teach it the wrong way, so the switch counts as closed only after a whole tick.
        with m.If(pin):
            m.d.sync += [stopped.eq(1), quiet.eq(0)]
        with m.Elif(slow_tick):
            m.d.sync += [quiet.eq(1), stopped.eq(stopped & ~quiet)]
        with m.If(~stopped & axis.step):
            m.d.sync += escapes.eq(Cat(axis.direction, ~axis.direction))
        return stopped, Mux(stopped, escapes, 0b11)

    def _servo_timer(self, m: Module, ramp_tick: Signal) -> Callable[[Signal, Signal], Signal]:
        """Returns what makes the pulse for an angle."""
        start = -service.SERVO_CENTRE_US * SERVO_STEPS_PER_US
        stop = start + service.SERVO_PERIOD_US * SERVO_STEPS_PER_US
        time = Signal(range(start, stop), init=start)
        odd = Signal()
        ending = delayed(m, time == stop - 1)
        with m.If(ramp_tick):
            m.d.sync += odd.eq(~odd)
            with m.If(odd):
                m.d.sync += time.eq(Mux(ending, start, time + 1))
        begins = delayed(m, delayed(m, ending) & ~ending)
        # Within the reach, whatever the position: it may be left from driving a stepper.
        may_end, must_end = delayed(m, at_least(time, -SERVO_REACH)), delayed(m, at_least(time, SERVO_REACH))

        def pulse(angle: Signal, enable: Signal) -> Signal:
            high, reached = Signal(), delayed(m, ~less(time[:SERVO_BITS].as_signed(), angle))
            m.d.sync += high.eq((begins & enable) | (high & ~must_end & ~(may_end & reached)))
            return high

        return pulse
