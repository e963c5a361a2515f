"""OmniVision OV7670: colour, rolling shutter."""

from typing import ClassVar

from theodolite.sensors.base import Mode, Sensor, Table, table
from theodolite_hdl.protocol.service import XCLK_HZ

_COMMON = table(
    "6B=0A 11=40 "  # XCLK, with no PLL or divider
    "3A=04 12=00 "  # YUV, luma first
    "17=13 18=01 32=B6 19=02 1A=7A 03=0A "  # the whole array
    "70=3A 71=35 72=11 A2=02 "  # the scaler's factors
    "15=00 8C=00 04=00 40=C0 "  # a free-running pixel clock, and levels from 0 to 255
    "3D=C0 14=18 3B=12 B0=84 "  # gamma on, night mode off
    "13=C0"  # manual exposure, gain and white balance
)
_ROW_S, _ROWS = 1568 / XCLK_HZ, 510


class Ov7670(Sensor):
    name = "ov7670"
    addresses = (0x21,)
    identity: ClassVar = table("0A=76 0B=73")
    reset: ClassVar = table("12=80")
    witness = 0x3A
    modes: ClassVar = {
        "640x480": Mode(640, 480, False, XCLK_HZ, _ROW_S, _ROWS, table("0C=00 3E=00 73=F0")),
        "320x240": Mode(320, 240, False, XCLK_HZ / 2, _ROW_S, _ROWS, table("0C=04 3E=19 73=F1")),
    }
    max_gain = 8.0

    def settings(self, mirror: bool, flip: bool, mode: Mode) -> Table:
        return _COMMON | mode.registers | {0x1E: 0x01 | mirror << 5 | flip << 4}

    def exposure(self, rows: int, gain: float) -> Table:
        # Each of the gain's upper four bits doubles it, and the lower four add sixteenths.
        doublings = int(gain).bit_length() - 1
        sixteenths = min(round(16 * gain / 2**doublings) - 16, 15)
        return {0x07: rows >> 10, 0x10: rows >> 2 & 0xFF, 0x04: rows & 3, 0x00: (2**doublings - 1) << 4 | sixteenths}

    def pattern(self, shown: bool) -> Table:
        return {0x71: _COMMON[0x71] | shown << 7}

    def known_bytes(self, values: tuple[int, ...]) -> Table:
        return dict(zip((0x67, 0x68), values, strict=False)) | {0x3A: _COMMON[0x3A] | bool(values) << 4}
