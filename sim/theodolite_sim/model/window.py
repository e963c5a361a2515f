"""What a window sees of a frame."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from theodolite_hdl.protocol.figures import Counts, fix_of
from theodolite_hdl.protocol.registers import LEVELS, SHEAR_FRACTION_BITS, Features, Label, Window, moved
from theodolite_hdl.protocol.reports import Fix, Sharpness, Tally
from theodolite_sim.model.codes import encode_counts
from theodolite_sim.model.features import quantise
from theodolite_sim.picture import Picture, Plane

OUTSIDE = len(Label)


def _projections(marks: NDArray[np.bool_], left: int) -> tuple[Counts, Counts, Counts]:
    return marks.sum(axis=0), marks.sum(axis=1), marks.dot(np.arange(left, left + marks.shape[1]))


def fix_of_marks(marks: NDArray[np.bool_], left: int, top: int) -> Fix:
    """`marks` is a rectangle of the picture whose corner is at `left`, `top`."""
    return fix_of(*_projections(marks, left), left, top)


class View:
    """The smallest rectangle of the picture that holds the window, `age` frames after its commit's frame."""

    def __init__(
        self, picture: Picture, window: Window, table: Plane, age: int, features: Features | None = None
    ) -> None:
        self.picture, self.window, self.table, self.age = picture, window, table, age
        self.features = features or Features()
        height, width = picture.luma.shape
        self._first_row = moved(window.y, window.vy, age)
        self.top = min(max(self._first_row, 0), height)
        rows = max(min(self._first_row + window.height, height) - self.top, 0)
        half = 1 << (SHEAR_FRACTION_BITS - 1)
        sheared = np.arange(max(rows, 1) if window.shear else 1) * window.shear
        self._starts = moved(window.x, window.vx, age) + ((sheared + half) >> SHEAR_FRACTION_BITS)
        ends = int(self._starts[0]), int(self._starts[-1])
        self.left = min(max(min(ends), 0), width)
        right = min(max(max(ends) + window.width, self.left), width)
        self.area = np.s_[self.top : self.top + rows, self.left : right]

    @cached_property
    def values(self) -> Plane:
        return quantise(self.picture, self.area, self.features)

    @cached_property
    def regions(self) -> Plane:
        """A `Label` for each pixel, or `OUTSIDE`."""
        window = self.window
        rows, columns = self.values.shape

        def part(offsets: NDArray[np.int64], size: int) -> NDArray[np.intp]:
            """0 before the window, 1 to 3 across it, 4 past it."""
            near = min(window.border, size)
            return np.searchsorted([0, near, max(size - window.border, near), size], offsets, side="right")

        labels = np.full((5, 5), OUTSIDE, np.uint8)
        labels[1:4, 1:4] = (window.plume >> np.arange(9) & 1).reshape(3, 3) * Label.PLUME
        labels[2, 2] = Label.TARGET
        row_parts = part(np.arange(rows) + self.top - self._first_row, window.height)
        column_parts = part(np.arange(columns) + self.left - self._starts[:, None], window.width)
        return labels[row_parts[:, None], column_parts] if window.shear else labels[:, column_parts[0]][row_parts]

    @cached_property
    def classes(self) -> Plane:
        return np.bitwise_and(self.table, np.uint8(3)).take(self.values)

    @cached_property
    def marks(self) -> NDArray[np.bool_]:
        """The pixels that are projected."""
        return (self.classes == self.window.project) & (self.regions == Label.TARGET)

    def fix(self) -> Fix:
        return fix_of_marks(self.marks, self.left, self.top)

    def tallies(self) -> bytes:
        columns, rows, sum_x = _projections(self.marks, self.left)
        tallies = [Tally(self.left + n, columns[n]) for n in np.flatnonzero(columns).tolist()]
        tallies += [Tally(self.top + n, rows[n], sum_x[n], is_row=1) for n in np.flatnonzero(rows).tolist()]
        return b"".join(tally.pack() for tally in tallies)

    def sharpness(self) -> Sharpness:
        rows, columns = self.area
        lefts = self.picture.luma[rows, np.maximum(np.arange(columns.start, columns.stop) - 1, 0)]
        steps = self.picture.luma[self.area].astype(np.int64) - lefts
        return Sharpness(int((steps**2)[self.regions == Label.TARGET].sum()))

    def histograms(self) -> bytes:
        bins = self.regions.astype(np.uint16) * LEVELS + self.values
        counts = np.bincount(bins.ravel(), minlength=OUTSIDE * LEVELS)[: OUTSIDE * LEVELS]
        return encode_counts(counts.reshape(OUTSIDE, LEVELS)[:, : self.features.bins])
