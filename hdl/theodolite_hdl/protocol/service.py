"""Commands that act at once, whether or not frames are coming, and the reports that answer them.

They are framed like commits. Their reports are paid for by the link's spare time, not by the credit.
"""

from dataclasses import dataclass
from enum import IntEnum

from theodolite_hdl.protocol.record import Record, bits

VERSION = 2  # `Request` and the start of `Reply` stay as they are in every version, so that a host can always ask
REQUEST, DRIVE = 2, 3


class Operation(IntEnum):
    CLOCK = 0  # the reply's `data` is the microsecond clock, as the request ended
    CAMERA = 1  # `flags` is a `CameraPins`
    TRANSFER = 2  # `flags` is a `Transfer`, and `data` its bytes
    MEASURE = 3  # `flags` is a `Measure`: start it, and clear `levels`
    PAGE = 4  # `flags` is a page of the preview, which comes as a report of its own and not as a `Reply`


@dataclass
class Request(Record):
    """One at a time: a request that begins before the last one's answer is queued is dropped."""

    kind: int = bits(8, "2", default=REQUEST)
    operation: int = bits(3, "0: clock; 1: camera; 2: transfer; 3: measure; 4: page")
    tag: int = bits(5, "comes back in the reply")
    flags: int = bits(8, "as the operation says")
    data: int = bits(32, "likewise")


@dataclass
class CameraPins(Record):
    """The parallel camera port. After reset the sensor is powered down and held in reset, with its clock running."""

    invert_vsync: int = bits(1, "VSYNC is low between frames")
    invert_href: int = bits(1, "HREF is low on valid bytes")
    mono: int = bits(1, "one byte a pixel, in place of YUV 4:2:2")
    chroma_first: int = bits(1, "bytes come as U Y V Y, in place of Y U Y V")
    awake: int = bits(1, "PWDN is low")
    released: int = bits(1, "RESET is high")


@dataclass
class Transfer(Record):
    """A START, then bytes from the top of `data` down, at 100 kHz. The first byte is the bus address and direction.

    `data` is shifted up as it goes and filled with what SDA showed, so bytes to be read are given as 0xFF and come
    back in its low end. The last byte read is not acknowledged. A missing acknowledgement does not stop a transfer.
    """

    extra: int = bits(2, "bytes after the first")
    read: int = bits(1, "those bytes come from the sensor")
    stop: int = bits(1, "end with a STOP; otherwise the next transfer's START is a repeated one", default=1)


class Measure(IntEnum):
    """What the meter counts, once, modulo 65,536. It sees the pins only at pixel clock edges."""

    CLOCKS = 0  # pixel clocks in `METER_GATE_US`
    BYTES = 1  # valid bytes, from the start of one line to the start of the next
    LINES = 2  # lines, from the end of one frame to the end of the next


METER_GATE_US = 256
PAGE_BYTES = 256
PULSE_BITS = 24
XCLK_HZ = 24_000_000


@dataclass
class Reply(Record):
    """The answer to a request, with what the build holds and the state of its pins."""

    version: int = bits(8, "of the protocol", default=VERSION)
    operation: int = bits(3, "the request's")
    tag: int = bits(5, "the request's")
    data: int = bits(32, "the request's, as its operation left it")
    pulse: int = bits(PULSE_BITS, "the clock's low bits at the latest rising edge of the pulse-per-second pin")
    meter: int = bits(16, "the count so far")
    measured: int = bits(1, "the count is complete")
    levels: int = bits(4, "bit 2 x VSYNC + HREF: the pins have been seen at those levels")
    unanswered: int = bits(1, "a byte sent in the latest transfer was not acknowledged")
    scl: int = bits(1, "the pin's level")
    sda: int = bits(1, "the pin's level")
    awake: int = bits(1, "as last set; 0 after a reset")
    features: int = bits(1, "the build has the feature stages")
    lean: int = bits(1, "it is a lean build")
    motors: int = bits(1, "it has the motor drivers")
    usb: int = bits(4, "1: its link is the direct USB port")
    board: int = bits(8, "its place in the list of boards")
    max_width: int = bits(16, "of a frame")
    max_height: int = bits(16, "of a frame")
    clock_mhz: int = bits(8, "the system clock, which the pixel clock must stay below")
    link_kb_s: int = bits(16, "thousands of bytes that the link carries in a second")
    pages: int = bits(8, "of preview memory")


AXES = 2
RATE_BITS = 22  # a rate is in steps for each 2^22 microseconds
MAX_RATE = 1 << RATE_BITS - 2  # 250,000 steps a second: 2 microseconds high, and 2 low
RAMP_HZ = 8_000_000
SILENCE_TICK_US, BRAKE_TICKS, HALT_TICKS = 32_768, 3, 7
SERVO_CENTRE_US, SERVO_STEPS_PER_US, SERVO_REACH, SERVO_PERIOD_US = 1500, 4, 4000, 20_000


@dataclass
class Drive(Record):
    """Sets both motors. It is not answered, and must be repeated at least every 60 ms.

    The rates hold still while one arrives, and after a corrupt one until the next.
    After 66 to 98 ms without one, the motors brake; after 197 to 229 ms they are at rest, whatever `brakes` says.
    A servo's pulse is 1,500 microseconds and a quarter for each step, within 500 and 2,500, every 20 ms.
    """

    kind: int = bits(8, "3", default=DRIVE)
    enable: int = bits(1, "power the steppers, or pulse the servos; without it nothing moves")
    servos: int = bits(1, "the step pins carry servo pulses")
    end_stops: int = bits(6, "1: an axis whose end stop is open cannot go on the way that it was going")
    rates: tuple[int, ...] = bits(24, "steps in 2^22 microseconds, at most 2^20 either way", signed=True, repeat=AXES)
    ramps: tuple[int, ...] = bits(16, "eighths of a microsecond, less one, for each unit of rate gained", repeat=AXES)
    brakes: tuple[int, ...] = bits(16, "likewise, for when the host has fallen silent", repeat=AXES)


@dataclass
class Axes(Record):
    """The motors at a frame's timestamp. Sent as each frame begins, once there has been a `Drive`."""

    positions: tuple[int, ...] = bits(32, "steps since reset", signed=True, repeat=AXES)
    stopped: tuple[int, ...] = bits(1, "the end stop is open", repeat=AXES)
    silent: int = bits(1, "the motors are braking, or at rest, for want of a `Drive`")
