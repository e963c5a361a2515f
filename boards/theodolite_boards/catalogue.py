"""The boards and cameras that can be built for. Free of Amaranth, so that the command line starts quickly."""

import importlib
import pkgutil
from operator import attrgetter

from theodolite_boards import definitions
from theodolite_boards.board import Board

_FILES = (
    importlib.import_module(f"{definitions.__name__}.{m.name}") for m in pkgutil.iter_modules(definitions.__path__)
)
BOARDS: dict[str, Board] = {
    board.name: board for board in sorted((board for file in _FILES for board in file.BOARDS), key=attrgetter("number"))
}

# Each sensor's fastest pixel clock, in hertz, from the 24 MHz that the board gives it.
CAMERAS = {"ov7670": 24_000_000, "ov5640": 84_000_000, "mt9v034": 24_000_000}

LINKS = ("uart", "usb")
DIRECT_USB_IDS = 0x1209, 0x0001  # pid.codes' pair for private testing
