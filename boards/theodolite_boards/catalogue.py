"""The boards and cameras that can be built for. Free of Amaranth, so that the command line starts quickly."""

from typing import NamedTuple


class Board(NamedTuple):
    platform: str  # the class in amaranth_boards.ulx3s
    profile: str


BOARDS = {
    "ulx3s-12f": Board("ULX3S_12F_Platform", "ulx3s-25f"),
    "ulx3s-25f": Board("ULX3S_25F_Platform", "ulx3s-25f"),
    "ulx3s-45f": Board("ULX3S_45F_Platform", "ulx3s-25f"),
    "ulx3s-85f": Board("ULX3S_85F_Platform", "ulx3s-85f"),
}

# Each sensor's fastest pixel clock, in hertz, from the 24 MHz that the board gives it.
CAMERAS = {"ov7670": 24_000_000}
