"""OmniVision OV5640: colour, rolling shutter."""

from typing import ClassVar

from theodolite.sensors.base import Mode, Sensor, Table, table
from theodolite_hdl.protocol.service import XCLK_HZ

_COMMON = table(
    "3017=7F 3018=FC 300E=58 4740=20 302C=02 "  # the parallel port's pins, at their weakest drive
    "3034=1A 3037=13 3108=01 "  # the PLL's fixed dividers
    "3630=2E 3632=E2 3633=23 3634=40 3635=1C 3620=52 3621=E0 3622=01 3600=08 3601=33 302D=60 471C=50 "
    "3703=5A 3704=A0 3705=1A 370B=60 3715=78 3717=01 371B=20 3731=12 3901=0A 3905=02 3906=10 "  # analogue trim
    "3000=00 3002=1C 3004=FF 3006=C3 4001=02 501F=00 "  # blocks on, JPEG off, the YUV path
    "5000=21 "  # gamma, but no defect repair, which would take a one-pixel target for a defect
    "3A00=38 3503=03"  # night mode off, manual exposure and gain
)
_BINNED = table("3814=31 3815=31 3820=41 3821=07 3618=00 3612=29 3708=64 3709=52 370C=03 4004=02")
_UNBINNED = table("3814=11 3815=11 3820=40 3821=06 3618=04 3612=2B 3708=64 3709=12 370C=00 4004=06")

# From 0x3800: first column and row, last column and row, output size, clocks in a row, rows, margins.
_VGA = (0, 4, 2623, 1947, 640, 480, 1896, 984, 16, 6), _BINNED | table("5001=A3")
_QVGA = (984, 734, 1639, 1221, 320, 240, 1438, 268, 4, 2), _BINNED | table("5001=A3")
_720P = (0, 250, 2623, 1705, 1280, 720, 1892, 740, 16, 4), _BINNED | table("5001=83")
_720P_LONG_BLANK = (0, 250, 2623, 1705, 1280, 720, 1892, 748, 16, 4), _720P[1]  # the device needs 0.6 ms
_1080P = (336, 434, 2287, 1521, 1920, 1080, 2500, 1120, 16, 4), _UNBINNED | table("5001=83")


def _mode(geometry: tuple[tuple[int, ...], Table], mono: bool, multiplier: int, slowdown: int, divider: int) -> Mode:
    """The pixel clock is the PLL's over `divider`. With 1 the sensor is left to choose, as in the usual table."""
    pairs, registers = geometry
    width, height, row_clocks, rows = pairs[4:8]
    pll_hz = XCLK_HZ / 3 * multiplier / slowdown / 5
    clocks = {0x3035: slowdown << 4 | 1, 0x3036: multiplier}
    clocks |= table("460B=37 460C=20 3824=04") if divider == 1 else table(f"460B=35 460C=22 3824={divider:X}")
    window = dict(enumerate(b"".join(pair.to_bytes(2) for pair in pairs), 0x3800))
    registers = clocks | window | registers | {0x4300: 0x10 if mono else 0x30}
    return Mode(width, height, mono, pll_hz / divider, 2 * row_clocks / pll_hz, rows, registers)


class Ov5640(Sensor):
    name = "ov5640"
    addresses = (0x3C,)
    register_bytes = 2
    identity: ClassVar = table("300A=56 300B=40")
    reset: ClassVar = table("3103=11 3008=82")
    after_reset: ClassVar = table("3008=42 3103=03")
    start: ClassVar = table("3008=02")
    witness = 0x4300
    modes: ClassVar = {
        "640x480": _mode(_VGA, False, 70, 1, 2),
        "640x480-mono": _mode(_VGA, True, 70, 1, 4),
        "640x480-slow": _mode(_VGA, False, 70, 2, 2),
        "320x240": _mode(_QVGA, True, 70, 1, 2),
        "1280x720": _mode(_720P, False, 105, 2, 1),
        "1280x720-fast": _mode(_720P_LONG_BLANK, True, 105, 1, 2),
        "1920x1080": _mode(_1080P, True, 105, 1, 2),
    }
    max_gain = 15.5

    def settings(self, mirror: bool, flip: bool, mode: Mode) -> Table:
        turned = {0x3820: mode.registers[0x3820] ^ 0x06 * flip, 0x3821: mode.registers[0x3821] ^ 0x06 * mirror}
        return _COMMON | mode.registers | turned

    def exposure(self, rows: int, gain: float) -> Table:
        sixteenths = dict(enumerate((16 * rows).to_bytes(3), 0x3500))
        return sixteenths | dict(enumerate(round(16 * gain).to_bytes(2), 0x350A))

    def pattern(self, shown: bool) -> Table:
        return {0x503D: shown << 7}

    def known_bytes(self, values: tuple[int, ...]) -> Table:
        return dict(zip((0x5583, 0x5584), values, strict=False)) | {0x5580: 0x1E if values else 0x00}
