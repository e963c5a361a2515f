"""What the rest of the code needs to know of a board."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from theodolite_hdl.protocol.profile import Profile


class Pin(NamedTuple):
    connector: str  # as amaranth-boards has it, such as "pmod_0:3"
    label: str  # as the board's silkscreen has it


@dataclass(frozen=True)
class Board:
    """`headers` has a pin map for each way that the camera can be plugged in, the usual one first.

    A map names pclk, vsync, href, d0 to d7, xclk, reset, pwdn, scl, sda and pps; and, for motors, enable, and step,
    direction and end_stop with 0 and 1.
    """

    name: str
    number: int  # what its replies say; the next free one
    platform: str  # its class in amaranth-boards, as "module:Class"
    family: str  # the module here with its clocks, RAMs and tools
    profile: Profile
    clock_hz: int
    max_pixel_clock_hz: int
    baud: int
    usb_ids: tuple[int, int]  # of its serial port
    preview_pages: int
    leds: int  # four show a state each; two share them by blinking
    headers: Mapping[str, Mapping[str, Pin]]
    loader: str  # openFPGALoader's name for it
    loads_sram: bool = True
    direct_usb: bool = False

    def pin_map(self, header: str | None = None) -> Mapping[str, Pin]:
        if header is not None and header not in self.headers:
            raise ValueError(f"the {self.name} has no {header} header; choose from {', '.join(self.headers)}")
        return self.headers[header or next(iter(self.headers))]

    @property
    def pins(self) -> dict[str, str]:
        """Where each signal goes on the usual header."""
        return {signal: pin.label for signal, pin in self.pin_map().items()}
