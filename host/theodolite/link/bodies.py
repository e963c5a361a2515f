"""Decodes the bodies of bulk and peak reports into arrays."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from theodolite_hdl.protocol.registers import CellProbe, CellSource, Label, PeakProbe
from theodolite_hdl.protocol.reports import (
    CELL_SIDE,
    COUNT_MANTISSA_BITS,
    DIRECTIONS,
    GRADIENT_MANTISSA_BITS,
    PEAK_MARGIN,
    Grid,
    Peak,
)

_PEAK_OFFSETS, _PEAK_MASKS = np.array(
    [[[f.offset] for f in Peak.fields()], [[(1 << f.width) - 1] for f in Peak.fields()]]
)


def _decode(codes: NDArray, mantissa_bits: int) -> NDArray[np.int64]:
    wide = codes.astype(np.int64)
    return (wide & (1 << mantissa_bits) - 1) << (wide >> mantissa_bits)


def decode_counts(body: bytes) -> NDArray[np.int64]:
    """Decodes a histograms report into an array with a row for each `Label`."""
    return _decode(np.frombuffer(body, "<u2"), COUNT_MANTISSA_BITS).reshape(len(Label), -1)


class Cells(NamedTuple):
    """`values[row, column]` is of the square of side `pitch` whose corner is at `corner + pitch (column + i row)`."""

    corner: complex
    pitch: int
    values: NDArray  # for gradients, with two more axes: plane and direction
    chroma: NDArray[np.uint8] | None = None  # of a colour thumbnail: Cb and Cr at twice the pitch

    @property
    def centre(self) -> complex:
        rows, columns = self.values.shape[:2]
        return self.corner + self.pitch * complex(columns, rows) / 2

    def about(self, centre: complex, reach: complex) -> Cells:
        """The squares within `reach` of `centre`, without their colour."""
        first, last = (centre - reach - self.corner) / self.pitch, (centre + reach - self.corner) / self.pitch + 1 + 1j
        left, top, right, bottom = (max(int(edge), 0) for edge in (first.real, first.imag, last.real, last.imag))
        return Cells(self.corner + self.pitch * complex(left, top), self.pitch, self.values[top:bottom, left:right])


def cells_length(grid: Grid, probe: CellProbe) -> int:
    """Returns the number of bytes that `decode_cells` expects."""
    if probe.source == CellSource.GRADIENTS:
        rows, columns = (-(-max(side - 2, 0) // CELL_SIDE) for side in (grid.rows, grid.columns))
        return Grid.length() + (1 + 2 * probe.colour) * rows * columns * DIRECTIONS
    pairs = -(-grid.columns // 2)
    return Grid.length() + 2 * pairs * (grid.rows + probe.colour * -(-grid.rows // 2))


def decode_cells(body: bytes, probe: CellProbe) -> Cells:
    """Decodes a cells report. `probe` must have kept within the planes' capacities."""
    grid, data = Grid.unpack(body), np.frombuffer(body, np.uint8, offset=Grid.length())
    corner = complex(grid.x, grid.y)
    if probe.source == CellSource.GRADIENTS:
        rows, columns = (max(side - 2, 0) for side in (grid.rows, grid.columns))
        shape = 1 + 2 * probe.colour, -(-rows // CELL_SIDE), -(-columns // CELL_SIDE), DIRECTIONS
        sums = _decode(data, GRADIENT_MANTISSA_BITS).reshape(shape).transpose(1, 2, 0, 3)
        return Cells(
            corner + probe.step * (1 + 1j), CELL_SIDE * probe.step, sums[: rows // CELL_SIDE, : columns // CELL_SIDE]
        )
    pairs = -(-grid.columns // 2)
    values = data[: grid.rows * pairs * 2].reshape(grid.rows, pairs * 2)[:, : grid.columns]
    if not probe.colour:
        return Cells(corner, probe.step, values)
    chroma = data[grid.rows * pairs * 2 :].reshape(2, -(-grid.rows // 2), pairs)
    return Cells(corner, probe.step, values, chroma[:, : grid.rows // 2, : grid.columns // 2])


class Peaks(NamedTuple):
    positions: NDArray[np.complex128]
    responses: NDArray[np.int64]  # in eighths of a grey level; negative for dark spots
    step: int


def decode_peaks(body: bytes, probe: PeakProbe) -> Peaks:
    grid, words = Grid.unpack(body), np.frombuffer(body, "<u4", offset=Grid.length())
    column, row, response, dark = words >> _PEAK_OFFSETS & _PEAK_MASKS
    corner = complex(grid.x, grid.y) + PEAK_MARGIN * probe.step * (1 + 1j)
    return Peaks(corner + probe.step * (column + 1j * row), response * (1 - 2 * dark), probe.step)
