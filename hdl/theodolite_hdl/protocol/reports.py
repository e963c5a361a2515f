"""Device to host. A report is a stamp and a body, cut into packets: a header, a payload and a CRC-32."""

from dataclasses import dataclass
from enum import IntEnum

from theodolite_hdl.protocol.commands import CRC_BYTES
from theodolite_hdl.protocol.record import Record, bits
from theodolite_hdl.protocol.registers import WINDOWS

SYNC = 0xA5
SUBPIXELS = 16
EQUAL_AREAS = 8
COUNT_MANTISSA_BITS = 12  # a histogram count is 16 bits: mantissa << exponent, rounded down, exact below 4096


class Kind(IntEnum):
    STATUS = 0
    FIX = 1
    PEAKS = 2
    SHARPNESS = 3
    PROJECTIONS = 4
    AXES = 5
    REPLY = 6
    HISTOGRAMS = 7
    CELLS = 8
    PREVIEW = 9

    @property
    def urgent(self) -> bool:
        """Urgent reports overtake the others, and are sent whatever the credit. All but projections fit one packet."""
        return self <= Kind.REPLY

    @property
    def service(self) -> bool:
        """Service reports cost no credit, and only a board makes them."""
        return self in (Kind.AXES, Kind.REPLY, Kind.PREVIEW)


# The order in which bulk reports take turns at the credit.
BULK_SLOTS = tuple((kind, window) for window in range(WINDOWS) for kind in (Kind.HISTOGRAMS, Kind.CELLS))


@dataclass
class PacketHeader(Record):
    """The start of a packet. The CRC after the payload covers the header too."""

    sync: int = bits(8, "0xA5", default=SYNC)
    sequence: int = bits(8, "counts packets")
    size: int = bits(8, "bytes of payload")
    kind: int = bits(5, "the kind of report")
    window: int = bits(1, "the window that it is about")
    first: int = bits(1, "this packet begins its report")
    last: int = bits(1, "this packet ends its report")
    frame: int = bits(16, "frames begun before this one")


PACKET_OVERHEAD = PacketHeader.length() + CRC_BYTES
URGENT_PAYLOAD = 96 - PACKET_OVERHEAD
BULK_PAYLOAD = 64 - PACKET_OVERHEAD


@dataclass
class Stamp(Record):
    """The start of every report."""

    timestamp: int = bits(32, "microseconds, at the frame's first pixel")
    commit: int = bits(8, "the commit in force")
    damaged: int = bits(1, "a line of this frame had the wrong length, or the frame had too few or too many")


@dataclass
class Status(Record):
    """Sent as each frame begins. The counters wrap."""

    skipped: int = bits(8, "reports dropped for want of credit or of room in a queue")
    missed: int = bits(8, "frames that began before the device was ready")
    applied: int = bits(8, "commits applied")
    refused: int = bits(8, "commands that were corrupt, out of date, too far ahead, or found the queue full")
    damaged: int = bits(8, "earlier frames that had a line too few or too many, or of the wrong length")


@dataclass
class Fix(Record):
    """The figures of the projected pixels; all zero if there are none.

    A position p is the sixteenth of a pixel from p / 16 to (p + 1) / 16. Each pixel's area is spread evenly over
    its sixteenths. d is a pixel's distance from the far edge on that axis: 1 in the last column or row.
    """

    size: int = bits(32, "pixels")
    x_cuts: tuple[int, ...] = bits(16, "where the area starts, then where each eighth is complete", repeat=9)
    x_first: int = bits(40, "sum of d")
    x_second: int = bits(48, "sum of d (d + 1) / 2")
    y_cuts: tuple[int, ...] = bits(16, "as x_cuts, down the picture", repeat=9)
    y_first: int = bits(40, "sum of d")
    y_second: int = bits(48, "sum of d (d + 1) / 2")
    cross: int = bits(48, "sum of column number times the row's d")
    top: tuple[int, ...] = bits(16, "x and y, in sixteenths, of the centre of the area up to y_cuts[4]", repeat=2)
    bottom: tuple[int, ...] = bits(16, "likewise, of the rest", repeat=2)


@dataclass
class Tally(Record):
    """In place of a fix, a lean build sends one of these for each column, then each row, that has projected pixels."""

    position: int = bits(10, "the column or the row")
    count: int = bits(10, "its pixels")
    sum_x: int = bits(19, "for a row, the sum of their column numbers")
    is_row: int = bits(1, "it is a row")


@dataclass
class Sharpness(Record):
    """Highest where the picture is best focused."""

    total: int = bits(40, "sum over the target region of (luma - that of the pixel to its left)^2; 0 in column 0")


@dataclass
class Grid(Record):
    """The start of a probe's report: where its squares were."""

    x: int = bits(16, "left edge")
    y: int = bits(16, "top row")
    columns: int = bits(16, "squares across")
    rows: int = bits(16, "squares down")


@dataclass
class Peak(Record):
    """After the grid come up to 16 of these, strongest first. Of equals, the first in the picture comes first."""

    column: int = bits(9, "the spot's centre is at the top-left corner of square column + 5")
    row: int = bits(11, "and row + 5")
    response: int = bits(11, "in eighths of a grey level")
    dark: int = bits(1, "the spot is darker than its surround")


MAX_PEAKS = 16
PEAK_MARGIN = 5

# A cells report is a grid, then up to three planes, each row by row and cut off at its capacity in words.
# A word holds two squares of a thumbnail's luma or weights, the chroma of 2 x 2 squares, or one direction of a cell.
PLANE_WORDS = (2048, 1024, 1024)
CELL_SIDE, DIRECTIONS = 4, 8
GRADIENT_MANTISSA_BITS = 5  # a sum of magnitudes is one byte: mantissa << exponent, rounded down
TAN_22_5 = (13, 32)  # the ratio that divides a gradient along an axis from a diagonal one


def wire_bytes(kind: Kind, body_bytes: int) -> int:
    """What a report costs on the link."""
    payload = Stamp.length() + body_bytes
    return payload + PACKET_OVERHEAD * -(-payload // (URGENT_PAYLOAD if kind.urgent else BULK_PAYLOAD))
