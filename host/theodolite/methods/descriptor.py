"""Histograms of oriented gradients, matched by the Bhattacharyya coefficient in a sliding window."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from theodolite.link.bodies import Cells
from theodolite.methods.probes import cell_bytes, rectangle, step_near, vertex
from theodolite_hdl.protocol.registers import CellProbe, CellSource, Settings
from theodolite_hdl.protocol.reports import CELL_SIDE, DIRECTIONS, PLANE_WORDS

CELLS_ACROSS = 4


def descriptor_shape(width: float, height: float, min_step: int = 1) -> tuple[int, int, int]:
    """Columns and rows of cells, and the step, for a target of this size."""
    step = max(step_near(max(width, height) / (CELLS_ACROSS * CELL_SIDE)), min_step)
    columns, rows = (min(max(round(side / (CELL_SIDE * step)), 2), CELLS_ACROSS + 2) for side in (width, height))
    return columns, rows, step


def gradient_probe(centre: complex, columns: int, rows: int, step: int, colour: bool) -> CellProbe:
    return CellProbe(
        *rectangle(centre, columns * CELL_SIDE + 2, rows * CELL_SIDE + 2, step), CellSource.GRADIENTS, colour
    )


def grid_side(windows: float, colour: bool, credit: int = Settings.credit) -> int:
    """Returns the side of the largest square of cells that the device's store and the link allow."""
    size = cell_bytes(windows, credit)
    words = min(size // 3, PLANE_WORDS[1]) if colour else min(size, PLANE_WORDS[0])
    return int((words // DIRECTIONS) ** 0.5)


class Match(NamedTuple):
    score: float  # 1 for the model itself, 0 for gradients spread evenly
    position: complex
    sums: NDArray | None = None  # of the best window


class Descriptor:
    """`sums` has the axes row, column, plane and direction. The target's centre is `offset` from theirs."""

    def __init__(self, sums: NDArray, step: int, offset: complex = 0j) -> None:
        self.step, self.offset = step, offset
        self.colour = bool(sums[:, :, 1:].any())
        self.sums = sums[:, :, : 3 if self.colour else 1].astype(float)

    def probe(self, centre: complex, windows: float, credit: int = Settings.credit) -> CellProbe:
        """Returns a probe that is placed so that a window of cells falls exactly on `centre`."""
        side = grid_side(windows, self.colour, credit)
        rows, columns = (side - (side - own) % 2 for own in self.sums.shape[:2])
        return gradient_probe(centre - self.offset, columns, rows, self.step, self.colour)

    def learn(self, sums: NDArray, rate: float) -> None:
        self.sums += rate * (sums - self.sums)

    def match(self, cells: Cells) -> Match:
        rows, columns, planes, _ = self.sums.shape
        sums = cells.values[:, :, :planes]
        if sums.shape[0] < rows or sums.shape[1] < columns:
            return Match(0.0, 0j)
        totals = self.sums.sum(axis=(0, 1, 3)) + 1e-9
        model = np.sqrt(self.sums / totals[:, None])
        # A plane with little gradient is mostly noise, so the mean over planes is weighted.
        weights = totals / totals.sum()
        roots = sliding_window_view(np.sqrt(sums), (rows, columns), axis=(0, 1))
        energy = sliding_window_view(sums.sum(axis=3), (rows, columns), axis=(0, 1)).sum(axis=(3, 4))
        coefficients = np.einsum("yxpdrc,rcpd->yxp", roots, model) / np.sqrt(energy + 1e-9) @ weights
        even = float(model.sum(axis=(0, 1, 3)) @ weights) / (rows * columns * DIRECTIONS) ** 0.5

        y, x = divmod(int(coefficients.argmax()), coefficients.shape[1])
        dx = vertex(*coefficients[y, x - 1 : x + 2]) if 0 < x < coefficients.shape[1] - 1 else 0
        dy = vertex(*coefficients[y - 1 : y + 2, x]) if 0 < y < coefficients.shape[0] - 1 else 0
        position = cells.corner + cells.pitch * complex(x + dx + columns / 2, y + dy + rows / 2) + self.offset
        score = (coefficients[y, x] - even) / max(1 - even, 1e-3)
        return Match(float(score), position, sums[y : y + rows, x : x + columns])
