"""onsemi MT9V034: mono, global shutter."""

from typing import ClassVar

from theodolite.sensors.base import Mode, Sensor, Table, table
from theodolite_hdl.protocol.service import XCLK_HZ

_COMMON = table(
    "07=0188 0F=0000 1C=0202 AF=0000 "  # free-running, linear, manual exposure and gain
    "20=03C7 24=001B 2B=0003 2F=0003"  # undocumented analogue trim
)
_ROW_NOISE_CORRECTION = 0x0101
_MIN_ROW_CLOCKS, _MIN_BLANK_CLOCKS = 710, 94  # shorter rows are said to distort


def _centred(width: int, height: int, blank_rows: int) -> Mode:
    clocks = max(width + _MIN_BLANK_CLOCKS, _MIN_ROW_CLOCKS)
    window = 1 + (752 - width) // 2, 4 + (480 - height) // 2, height, width, clocks - width, blank_rows
    return Mode(width, height, True, XCLK_HZ, clocks / XCLK_HZ, height + blank_rows, dict(enumerate(window, 0x01)))


class Mt9v034(Sensor):
    name = "mt9v034"
    addresses = (0x48, 0x4C, 0x58, 0x5C)
    value_bytes = 2
    repeated_start = True
    identity: ClassVar = table("00=1324")
    reset: ClassVar = table("0C=0001")
    after_reset: ClassVar = table("0C=0000")
    witness = 0xAF
    modes: ClassVar = {
        "752x480": _centred(752, 480, 45),
        "640x480": _centred(640, 480, 45),
        "320x240": _centred(320, 240, 45),
        "160x120": _centred(160, 120, 24),
    }
    max_gain = 4.0
    vsync_low_between_frames = True

    def settings(self, mirror: bool, flip: bool, mode: Mode) -> Table:
        return mode.registers | _COMMON | {0x0D: 0x0300 | mirror << 5 | flip << 4}

    def exposure(self, rows: int, gain: float) -> Table:
        return {0x0B: rows, 0x35: round(16 * gain)}

    def pattern(self, shown: bool) -> Table:
        return {0x70: 0, 0x7F: 0x3800} if shown else self.known_bytes(())

    def known_bytes(self, values: tuple[int, ...]) -> Table:
        # The board has the top eight of its ten data lines.
        return {0x70: 0, 0x7F: 0x2400 | values[0] << 2} if values else {0x70: _ROW_NOISE_CORRECTION, 0x7F: 0}
