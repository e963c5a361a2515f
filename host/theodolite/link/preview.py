"""A reduced copy of the whole picture, held still in the device and fetched page by page."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from theodolite.link.decoder import Report
from theodolite_hdl.protocol.registers import MAX_STEP
from theodolite_hdl.protocol.service import PAGE_BYTES


class Preview(NamedTuple):
    frame: int
    step: int  # `luma[row, column]` is the pixel at x = step * column, y = step * row
    luma: NDArray[np.uint8]


def layout(width: int, height: int, pages: int) -> tuple[int, tuple[int, int]]:
    """The finest step at which a picture fits in so many pages, or else the coarsest; and its rows and columns."""
    for step in range(1, MAX_STEP + 1):
        rows, columns = -(-height // step), -(-width // step)
        if rows * columns <= pages * PAGE_BYTES:
            break
    return step, (rows, columns)


class Previewer:
    """Commits carry `wanted_step`; whoever owns the port asks for `wanted_page`."""

    def __init__(self, width: int, height: int, pages: int) -> None:
        self._step, self._shape = layout(width, height, pages)
        self._size = self._shape[0] * self._shape[1]
        self.restart()

    def restart(self) -> None:
        self.wanted_step = self._step
        self.wanted_page: int | None = None
        self._captured: int | None = None
        self._bytes = bytearray()

    def frame_closed(self, frame: int, step: int, sound: bool) -> None:
        """Notes a finished frame. `step` is the preview step that was in force for it."""
        if step:
            self.wanted_step, self._captured = 0, frame if sound else None
        elif not self.wanted_step and self.wanted_page is None:
            if self._captured == frame - 1:
                self.wanted_page = 0
            else:
                self.restart()

    def take(self, report: Report) -> Preview | None:
        if self._captured is None or report.frame <= self._captured or report.body[0] != self.wanted_page:
            return None
        self._bytes += report.body[1:]
        self.wanted_page = report.body[0] + 1
        if len(self._bytes) < self._size:
            return None
        preview = Preview(
            self._captured, self._step, np.frombuffer(self._bytes, np.uint8, self._size).reshape(self._shape)
        )
        self.restart()
        return preview
