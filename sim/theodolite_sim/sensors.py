"""The cameras as their pins show them. They share no table with the host.

They are stricter than the chips: each is silent until every register that decides its output has been written.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np

from theodolite_sim.picture import Plane

# From a time, a width and a height: luma by row and column, or Y, Cb and Cr along a third axis.
SceneRenderer = Callable[[float, int, int], Plane]
NOMINAL_EXPOSURE_S = 0.002  # at a gain of 1, gives the scene's own levels

# White, yellow, cyan, green, magenta, red, blue and black.
_BARS = np.array(
    [[255, 226, 179, 150, 105, 76, 29, 0], [128, 0, 171, 44, 212, 85, 255, 128], [128, 149, 0, 21, 235, 255, 107, 128]],
    np.uint8,
).T


class Timing(NamedTuple):
    """VSYNC shows "between frames" on every blank line but the `lines_before` that lead up to the first active one."""

    pclk_hz: float
    line_bytes: int
    line_clocks: int
    active_lines: int
    frame_lines: int
    lines_before: int
    vsync_between_frames: int  # the pin's level
    href_valid: int

    @property
    def line_s(self) -> float:
        return self.line_clocks / self.pclk_hz

    @property
    def frame_s(self) -> float:
        return self.frame_lines * self.line_s


def _bars(width: int, height: int) -> Plane:
    return np.broadcast_to(_BARS[np.arange(width) * len(_BARS) // width], (height, width, 3))


def _interleaved(picture: Plane, order: str, fixed: tuple[int, int] | None) -> Plane:
    """4:2:2 bytes in an order such as "YUYV". `fixed` replaces U and V."""
    luma = picture if picture.ndim == 2 else picture[..., 0]
    u, v = fixed or ((128, 128) if picture.ndim == 2 else (picture[:, ::2, 1], picture[:, ::2, 2]))
    bus = np.empty((len(luma), 2 * luma.shape[1]), np.uint8)
    bus[:, order.index("Y") :: 2], bus[:, order.index("U") :: 4], bus[:, order.index("V") :: 4] = luma, u, v
    return bus


class Sensor(ABC):
    """`addresses` are the 7-bit ones that its straps allow; it answers at `address`."""

    addresses: ClassVar[tuple[int, ...]]
    ADDRESS_BYTES, VALUE_BYTES, REPEATED_START = 1, 1, True
    IDENTITY: ClassVar[dict[int, int]]
    SOFT_RESET: ClassVar[tuple[int, int]]  # a register and its bit
    NEEDED: ClassVar[tuple[int, ...]]

    def __init__(self, scene: SceneRenderer, xclk_hz: float = 24e6, strap: int = 0) -> None:
        self.scene, self.xclk_hz, self.address = scene, xclk_hz, self.addresses[strap]
        self.registers: dict[int, int] = {}  # those written since the last reset
        self._on = self._busy = self._deaf = False
        self._bytes: list[int] = []  # written since the START
        self._pointer = self._read_bytes = 0

    def pins(self, reset_n: int, power_down: int) -> None:
        self._on = bool(reset_n and not power_down)
        if not reset_n:
            self.registers.clear()

    def start(self) -> None:
        self._deaf = not self._on or (self._busy and not self.REPEATED_START)
        self._busy, self._bytes, self._read_bytes = True, [], 0

    def stop(self) -> None:
        self._busy, self._deaf = False, True

    def write(self, byte: int) -> bool:
        """Returns whether the byte was acknowledged."""
        self._bytes.append(byte)
        self._deaf |= self._bytes[0] >> 1 != self.address
        if self._deaf:
            return False
        beyond = len(self._bytes) - 1 - self.ADDRESS_BYTES
        if beyond == 0:
            self._pointer = int.from_bytes(self._bytes[1:])
        elif beyond > 0 and beyond % self.VALUE_BYTES == 0:
            value = int.from_bytes(self._bytes[-self.VALUE_BYTES :])
            self.registers[self._pointer] = value
            if self._pointer == self.SOFT_RESET[0] and value >> self.SOFT_RESET[1] & 1:
                self.registers.clear()
            self._pointer += 1
        return True

    def read(self) -> int:
        if self._deaf or not self._bytes[0] & 1:
            return 0xFF
        byte = self._value(self._pointer).to_bytes(self.VALUE_BYTES)[self._read_bytes % self.VALUE_BYTES]
        self._read_bytes += 1
        self._pointer += self._read_bytes % self.VALUE_BYTES == 0
        return byte

    def _value(self, register: int) -> int:
        return self.IDENTITY.get(register, self.registers.get(register, 0))

    def _bits(self, register: int, low: int, count: int = 1) -> int:
        return self._value(register) >> low & (1 << count) - 1

    def timing(self) -> Timing | None:
        """Returns None while the pixel clock and the other outputs are still."""
        return self._timing() if self._on and all(register in self.registers for register in self.NEEDED) else None

    def frame(self, time_s: float) -> Plane:
        """The valid bytes of each active line. There must be a `timing`."""
        timing = self.timing()
        assert timing
        return self._frame(time_s, timing)

    def _exposed(self, time_s: float, width: int, height: int, light_s: float, mirror: int, flip: int) -> Plane:
        """`light_s` is the exposure times the gain."""
        picture = self.scene(time_s, width, height)[:: -1 if flip else 1, :: -1 if mirror else 1]
        levels = np.minimum(np.arange(256) * light_s / NOMINAL_EXPOSURE_S + 0.5, 255).astype(np.uint8)
        if picture.ndim == 2:
            return levels.take(picture)
        return np.dstack([levels.take(picture[..., 0]), picture[..., 1:]])

    @abstractmethod
    def _timing(self) -> Timing | None: ...

    @abstractmethod
    def _frame(self, time_s: float, timing: Timing) -> Plane: ...


class Ov7670(Sensor):
    addresses = (0x21,)
    REPEATED_START = False
    IDENTITY: ClassVar = {0x0A: 0x76, 0x0B: 0x73, 0x1C: 0x7F, 0x1D: 0xA2}
    SOFT_RESET = 0x12, 7
    NEEDED = (0x03, 0x0C, 0x11, 0x12, 0x15, 0x17, 0x18, 0x19, 0x1A, 0x32, 0x3A, 0x3E, 0x6B, 0x72)

    def _timing(self) -> Timing | None:
        bits, value = self._bits, self._value
        clock = self.xclk_hz
        if not bits(0x11, 6):
            clock *= (1, 4, 6, 8)[bits(0x6B, 6, 2)] / (2 * (bits(0x11, 0, 6) + 1))
        width = ((value(0x18) << 3 | bits(0x32, 3, 3)) - (value(0x17) << 3 | bits(0x32, 0, 3))) % 784
        height = (value(0x1A) << 2 | bits(0x03, 2, 2)) - (value(0x19) << 2 | bits(0x03, 0, 2))
        across, down = (1 << bits(0x72, low, 2) * bits(0x0C, 2) for low in (0, 4))
        divider = 1 << bits(0x3E, 0, 3) * bits(0x3E, 4)
        if value(0x12) & 0x05 or not (0 < width <= 640 and 0 < height <= 480) or divider != across:
            return None  # not YUV, or a window or clock that it cannot give
        size = 2 * width // across, 1568 * down // divider, height // down, 510 // down
        return Timing(clock / divider, *size, 17 // down, 1 - bits(0x15, 1), 1 - bits(0x15, 3))

    def _frame(self, time_s: float, timing: Timing) -> Plane:
        bits, value = self._bits, self._value
        width, height = timing.line_bytes // 2, timing.active_lines
        if bits(0x70, 7) and not bits(0x71, 7):
            return np.broadcast_to((1 << np.arange(2 * width) // 2 % 8).astype(np.uint8), (height, 2 * width))
        light_s = NOMINAL_EXPOSURE_S
        if not bits(0x13, 0):
            rows = bits(0x07, 0, 6) << 10 | value(0x10) << 2 | bits(0x04, 0, 2)
            gain = 2 ** bits(0x00, 4, 4).bit_count() * (1 + bits(0x00, 0, 4) / 16)
            light_s = min(rows, 508) * timing.frame_s / 510 * gain
        if bits(0x71, 7):
            picture = _bars(width, height)
        else:
            picture = self._exposed(time_s, width, height, light_s, bits(0x1E, 5), bits(0x1E, 4))
        order = ("YUYV", "YVYU", "UYVY", "VYUY")[2 * bits(0x3A, 3) + bits(0x3D, 0)]
        return _interleaved(picture, order, (value(0x67), value(0x68)) if bits(0x3A, 4) else None)


class Ov5640(Sensor):
    addresses = (0x3C,)
    ADDRESS_BYTES = 2
    IDENTITY: ClassVar = {0x300A: 0x56, 0x300B: 0x40}
    SOFT_RESET = 0x3008, 7
    _PLL, _WINDOW = range(0x3034, 0x3038), range(0x3800, 0x3810)
    NEEDED = (0x3008, 0x300E, 0x3103, 0x3108, 0x3814, 0x3815, 0x4300, 0x4740, 0x501F, *_PLL, *_WINDOW)
    ORDERS: ClassVar = {0x10: "Y", 0x30: "YUYV", 0x31: "YVYU", 0x32: "UYVY", 0x33: "VYUY", 0x3F: "UYVY"}

    def _pair(self, register: int) -> int:
        return self._value(register) << 8 | self._value(register + 1)

    def _timing(self) -> Timing | None:
        bits, value, pair = self._bits, self._value, self._pair
        enabled = value(0x3017) & 0x7F == 0x7F and value(0x3018) & 0xFC == 0xFC and not bits(0x300E, 2)
        dividers = bits(0x3037, 0, 4), bits(0x3035, 4, 4), pair(0x380A), value(0x3824)
        if not (enabled and all(dividers) and bits(0x3103, 1)) or bits(0x3008, 6) or value(0x4300) not in self.ORDERS:
            return None
        reference = self.xclk_hz / bits(0x3037, 0, 4)
        multiplied = reference * value(0x3036)
        root = multiplied / bits(0x3035, 4, 4) / (1 + bits(0x3037, 4)) / (bits(0x3034, 0, 4) / 4)
        hts, vts, height = pair(0x380C), pair(0x380E), pair(0x380A)
        rows = (pair(0x3806) - pair(0x3802) + 1) * 2 // (bits(0x3815, 4, 4) + bits(0x3815, 0, 4))
        spacing = rows // height  # the scaler spends so many of the array's rows on a line
        line_bytes = pair(0x3808) * (1 if value(0x4300) == 0x10 else 2)
        root_clocks = hts * spacing << bits(0x3108, 0, 2)
        divider = value(0x3824) if bits(0x460C, 1) else max(root_clocks // (line_bytes + 1), 1)
        in_range = 4e6 <= reference <= 27e6 and 500e6 <= multiplied <= 1000e6 and hts >= 1438 and vts >= max(rows, 248)
        if not (in_range and 0 < line_bytes < root_clocks // divider and root / divider <= 96e6):
            return None
        size = line_bytes, root_clocks // divider, height, vts // spacing
        return Timing(root / divider, *size, (vts // spacing - height) // 2, 1 - bits(0x4740, 0), 1 - bits(0x4740, 1))

    def _frame(self, time_s: float, timing: Timing) -> Plane:
        bits, value, pair = self._bits, self._value, self._pair
        width, height, vts = pair(0x3808), pair(0x380A), pair(0x380E)
        light_s = NOMINAL_EXPOSURE_S
        if bits(0x3503, 0, 2) == 3:
            rows = (bits(0x3500, 0, 4) << 16 | pair(0x3501)) // 16
            light_s = min(rows, vts - 4) * timing.frame_s / vts * (pair(0x350A) & 0x3FF) / 16
        if bits(0x503D, 7):
            picture = _bars(width, height)
        else:  # the array is read from the right, so the usual tables set the mirror bits
            picture = self._exposed(time_s, width, height, light_s, bits(0x3821, 1, 2) != 3, bits(0x3820, 1, 2) == 3)
        if value(0x4300) == 0x10:
            return picture if picture.ndim == 2 else picture[..., 0]
        fixed = bits(0x5001, 7) and bits(0x5580, 3, 2) == 3
        return _interleaved(picture, self.ORDERS[value(0x4300)], (value(0x5583), value(0x5584)) if fixed else None)


class Mt9v034(Sensor):
    addresses = (0x48, 0x4C, 0x58, 0x5C)
    VALUE_BYTES = 2
    IDENTITY: ClassVar = {0x00: 0x1324}
    SOFT_RESET = 0x0C, 0
    NEEDED = (0x01, 0x02, 0x03, 0x04, 0x05, 0x06, 0x07, 0x0D, 0xAF)

    def _timing(self) -> Timing | None:
        left, top, height, width, across, down = map(self._value, range(0x01, 0x07))
        inside = 1 <= left <= 753 - width and 4 <= top <= 484 - height and width and height
        running = self._value(0x07) & 0x98 == 0x88 and not self._bits(0x0D, 0, 4)  # master, outputs on, unbinned
        if not (inside and running and across >= 61 and width + across >= 690 and down >= 2):
            return None
        lines = max(height + down, 0 if self._bits(0xAF, 0) else self._value(0x0B) + 1)
        return Timing(self.xclk_hz, width, width + across, height, lines, 0, 0, 1)

    def _frame(self, time_s: float, timing: Timing) -> Plane:
        bits, value = self._bits, self._value
        width, height = timing.line_bytes, timing.active_lines
        if bits(0x7F, 13):
            down, across = np.ogrid[:height, :width]
            shade = down * bits(0x7F, 11) + across * bits(0x7F, 12)
            return ((shade + bits(0x7F, 0, 10) * bits(0x7F, 10)) >> 2).astype(np.uint8)
        light_s = NOMINAL_EXPOSURE_S if bits(0xAF, 0, 2) else value(0x0B) * timing.line_s * value(0x35) / 16
        picture = self._exposed(time_s, width, height, light_s, bits(0x0D, 5), bits(0x0D, 4))
        return picture if picture.ndim == 2 else picture[..., 0]


SENSORS: dict[str, type[Sensor]] = {"ov7670": Ov7670, "ov5640": Ov5640, "mt9v034": Mt9v034}
