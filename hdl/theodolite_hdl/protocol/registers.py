"""The device's registers and tables, and where commits write them."""

from dataclasses import dataclass
from enum import IntEnum

from theodolite_hdl.protocol.record import Record, bits

WINDOWS = 2
LEVELS = 256  # bins in a histogram, entries in a classification table
VELOCITY_FRACTION_BITS = 4
SHEAR_FRACTION_BITS = 8


class Label(IntEnum):
    """A region of a window, or the class of a pixel."""

    BACKGROUND = 0
    PLUME = 1
    TARGET = 2


@dataclass
class Settings(Record):
    """The picture and the link."""

    width: int = bits(16, "pixels in a line")
    height: int = bits(16, "lines in a frame")
    credit: int = bits(16, "report bytes earned by each frame, framing included", default=4000)
    credit_limit: int = bits(16, "most credit that can be saved up", default=5000)


@dataclass
class Camera(Record):
    """How to read the parallel camera port."""

    invert_vsync: int = bits(1, "VSYNC is low between frames")
    invert_href: int = bits(1, "HREF is low on valid bytes")
    mono: int = bits(1, "one byte a pixel, in place of YUV 4:2:2")
    chroma_first: int = bits(1, "bytes come as U Y V Y, in place of Y U Y V")


@dataclass
class Window(Record):
    """A parallelogram: a border of background and plume regions around a target region."""

    x: int = bits(14, "left edge of the window's first row inside the picture, in the commit's frame", signed=True)
    y: int = bits(14, "top row, in the commit's frame", signed=True)
    width: int = bits(13, "pixels in each row, border included")
    height: int = bits(13, "rows, border included")
    vx: int = bits(12, "sixteenths of a pixel that x gains each frame", signed=True)
    vy: int = bits(12, "sixteenths of a pixel that y gains each frame", signed=True)
    shear: int = bits(11, "256ths of a pixel that each row lies right of the row above", signed=True)
    border: int = bits(8, "thickness of the border")
    plume: int = bits(9, "bit 3 x row + column: that part of the border, of a 3 x 3 split, is plume region")
    project: int = bits(2, "the class whose pixels, inside the target region, are projected", default=Label.TARGET)
    fix: int = bits(1, "send a fix")
    histograms: int = bits(1, "send the histograms")


def moved(start: int, velocity: int, age: int) -> int:
    """Where a window is, `age` frames after its commit's frame."""
    return start + ((velocity * age + (1 << (VELOCITY_FRACTION_BITS - 1))) >> VELOCITY_FRACTION_BITS)


SETTINGS_ADDRESS = 0x000
CAMERA_ADDRESS = 0x020


def window_address(window: int) -> int:
    return 0x080 + 0x040 * window


def table_address(window: int) -> int:
    """The window's classification table: a byte for each value, whose two low bits are its class."""
    return 0x100 + LEVELS * window


RESET_VALUES: dict[int, Record] = {
    SETTINGS_ADDRESS: Settings(),
    CAMERA_ADDRESS: Camera(),
    **{window_address(window): Window() for window in range(WINDOWS)},
}
