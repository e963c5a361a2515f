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
class Panel(Record):
    """What the device shows. The preview holds the latest frame that was made with a `preview_step`.

    It is the luma of every such pixel of every such line, from the first, until the memory is full.
    """

    preview_step: int = bits(5, "0 leaves the preview as it is")
    locked: int = bits(1, "lights the target lock LED")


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
    sharpness: int = bits(1, "send the target region's sharpness; needs the feature stages")


@dataclass
class Features(Record):
    """How a pixel becomes the value that its window counts and classifies.

    Each of three planes gives min((plane - offset, at least 0) >> shift, 2^depth - 1). The three are joined, the
    first highest, and the low 8 bits kept. The planes are Y, Cb and Cr, or with `texture`: the middle pixel of the
    3 x 3 block that ends at this pixel, 2.25 times the block's standard deviation, and Cr.
    """

    texture: int = bits(1, "grey level and local deviation, in place of colour")
    offsets: tuple[int, ...] = bits(8, "subtracted from each plane", repeat=3)
    shifts: tuple[int, ...] = bits(3, "log2 of each plane's quantisation step", repeat=3)
    depths: tuple[int, ...] = bits(4, "bits kept of each plane", repeat=3, default=(8, 0, 0))

    @property
    def bins(self) -> int:
        return min(1 << sum(self.depths), LEVELS)


@dataclass
class Probe(Record):
    """A rectangle that is reduced to the means of its squares of `step` by `step` pixels.

    It moves with its window's velocity, and is pushed back inside the picture. Part squares are left out.
    """

    x: int = bits(14, "left edge, in the commit's frame", signed=True)
    y: int = bits(14, "top row, in the commit's frame", signed=True)
    width: int = bits(13, "pixels")
    height: int = bits(13, "rows")
    step: int = bits(5, "side of a square; 0 turns the probe off")


class CellSource(IntEnum):
    THUMBNAIL = 0  # the means of luma; with `colour`, also of Cb and Cr over 2 x 2 squares
    WEIGHTS = 1  # the means of the classification table's bytes
    GRADIENTS = 2  # for each cell of 4 x 4 squares, gradient magnitudes summed in 8 directions


@dataclass
class CellProbe(Probe):
    """The probe that sends its squares, or their gradients, as a bulk report."""

    source: int = bits(2, "0: a thumbnail of the picture; 1: weights; 2: gradient histograms")
    colour: int = bits(1, "send Cb and Cr too")


@dataclass
class PeakProbe(Probe):
    """The probe that sends the strongest spots among its squares, as an urgent report.

    A spot's response is a 2 x 2 mean, less the nearest of the four means of opposite pairs of such boxes three
    squares away; it is 0 unless the box is brighter or darker than all four. So edges and poles score nothing.
    """

    floor: int = bits(11, "a peak's response must be above this, in eighths of a grey level")
    ceiling: int = bits(11, "and at most this", default=2047)
    bright: int = bits(1, "look for bright spots", default=1)
    dark: int = bits(1, "look for dark spots", default=1)


MAX_STEP = 31
MAX_CELL_COLUMNS, MAX_PEAK_COLUMNS, MAX_PROBE_ROWS = 128, 512, 2047  # squares beyond these are left out
GAIN_BITS = 17


def mean_gain(step: int) -> int:
    """A square's mean is (sum x gain + 2^16) >> 17."""
    return (1 << GAIN_BITS) // step**2 if step else 0


def moved(start: int, velocity: int, age: int) -> int:
    """Where a window is, `age` frames after its commit's frame."""
    return start + ((velocity * age + (1 << (VELOCITY_FRACTION_BITS - 1))) >> VELOCITY_FRACTION_BITS)


SETTINGS_ADDRESS = 0x000
PANEL_ADDRESS = 0x020


_WINDOW_OFFSETS = {Window: 0x00, Features: 0x10, CellProbe: 0x20, PeakProbe: 0x30}


def window_address(window: int, record: type[Record] = Window) -> int:
    """Where one of a window's four records begins."""
    return 0x080 + 0x040 * window + _WINDOW_OFFSETS[record]


def table_address(window: int) -> int:
    """The window's classification table: a byte for each value. Its two low bits are a class; all eight, a weight."""
    return 0x100 + LEVELS * window


RESET_VALUES: dict[int, Record] = {
    SETTINGS_ADDRESS: Settings(),
    PANEL_ADDRESS: Panel(),
    **{window_address(window, record): record() for window in range(WINDOWS) for record in _WINDOW_OFFSETS},
}
