"""The figures of a set of pixels, straight from their definitions."""

import numpy as np
from numpy.typing import NDArray

from theodolite_hdl.protocol.reports import EQUAL_AREAS, SUBPIXELS, Fix

Counts = NDArray[np.int64]


def _axis(counts: Counts, origin: int) -> tuple[tuple[int, ...], Counts]:
    """The nine cuts, and each entry's distance from the far edge."""
    area = np.cumsum(np.repeat(counts, SUBPIXELS))
    needed = np.maximum(np.arange(EQUAL_AREAS + 1) * (area[-1] // EQUAL_AREAS), 1)
    cuts = np.searchsorted(area, needed)
    return tuple((cuts + origin * SUBPIXELS).tolist()), cuts[-1] // SUBPIXELS + 1 - np.arange(len(counts))


def fix_of(marks: NDArray[np.bool_], left: int, top: int) -> Fix:
    """`marks` is a rectangle of the picture whose corner is at `left`, `top`."""
    rows = marks.sum(axis=1)
    size = int(rows.sum())
    if not size:
        return Fix()
    columns = marks.sum(axis=0)
    sum_x = marks @ np.arange(left, left + marks.shape[1])
    x_cuts, dx = _axis(columns, left)
    y_cuts, dy = _axis(rows, top)
    y = np.arange(top, top + len(rows))

    def centre(sixteenths: Counts) -> tuple[int, int]:
        """Of the area that takes so many sixteenths of each row. x is rounded down, y up."""
        area = int(sixteenths @ rows)
        x = SUBPIXELS * int(sixteenths @ sum_x) // area
        return x + SUBPIXELS // 2, -(-SUBPIXELS * int(sixteenths @ (rows * y)) // area) + SUBPIXELS // 2

    above = np.clip(y_cuts[EQUAL_AREAS // 2] + 1 - y * SUBPIXELS, 0, SUBPIXELS)
    return Fix(
        size=size,
        x_cuts=x_cuts,
        x_first=int(columns @ dx),
        x_second=int(columns @ (dx * (dx + 1) // 2)),
        y_cuts=y_cuts,
        y_first=int(rows @ dy),
        y_second=int(rows @ (dy * (dy + 1) // 2)),
        cross=int(sum_x @ dy),
        top=centre(above),
        bottom=centre(SUBPIXELS - above),
    )
