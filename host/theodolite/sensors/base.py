"""What the host must know of a camera."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

Table = dict[int, int]  # values by register, written in order


def table(text: str) -> Table:
    """From hexadecimal pairs, such as "12=80 3A=04"."""
    return {int(register, 16): int(value, 16) for register, value in (pair.split("=") for pair in text.split())}


class Mode(NamedTuple):
    width: int
    height: int
    mono: bool
    pixel_clock_hz: float
    row_s: float  # the unit of exposure
    rows: int  # in a frame, with its blanking
    registers: Table

    @property
    def frame_s(self) -> float:
        return self.rows * self.row_s


class Sensor(ABC):
    name: str
    addresses: tuple[int, ...]  # of 7 bits
    register_bytes = value_bytes = 1
    repeated_start = False
    identity: ClassVar[Table]
    reset: ClassVar[Table]
    after_reset: ClassVar[Table] = {}
    start: ClassVar[Table] = {}  # written last
    witness: int  # a register that a reset would change from what we wrote
    modes: ClassVar[dict[str, Mode]]  # the first that a board can take is its default
    max_gain: float
    vsync_low_between_frames = False

    @abstractmethod
    def settings(self, mirror: bool, flip: bool, mode: Mode) -> Table:
        """All that a mode needs, with manual exposure."""

    @abstractmethod
    def exposure(self, rows: int, gain: float) -> Table: ...

    @abstractmethod
    def pattern(self, shown: bool) -> Table:
        """The sensor's own test picture."""

    @abstractmethod
    def known_bytes(self, values: tuple[int, ...]) -> Table:
        """Fix U and V at two values, or on a mono sensor every pixel at one. With none, undo that."""
