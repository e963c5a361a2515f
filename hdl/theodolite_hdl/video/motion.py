"""Moves a window by its own velocity between commits."""

from amaranth import Cat, Const, Module, Signal, signed
from amaranth.lib import wiring

from theodolite_hdl.protocol.registers import VELOCITY_FRACTION_BITS

COORDINATE = signed(16)  # holds any start, plus 63 frames at top speed, plus the steepest shear over 4096 rows

# Between frames `rewind` is high while a commit settles; then `advance` pulses once
# for each frame since the commit's.
MOTION = wiring.Signature({"rewind": wiring.Out(1), "advance": wiring.Out(1)})


def moving(m: Module, motion: wiring.PureInterface, start: Signal, velocity: Signal) -> Signal:
    """`start` plus `velocity` for each advance, rounded to the nearest pixel, halves up."""
    position = Signal(signed(COORDINATE.width + VELOCITY_FRACTION_BITS), reset_less=True)
    with m.If(motion.rewind):
        half = Const(1 << (VELOCITY_FRACTION_BITS - 1), VELOCITY_FRACTION_BITS)
        m.d.sync += position.eq(Cat(half, start).as_signed())
    with m.Elif(motion.advance):
        m.d.sync += position.eq(position + velocity)
    return position[VELOCITY_FRACTION_BITS:].as_signed()
