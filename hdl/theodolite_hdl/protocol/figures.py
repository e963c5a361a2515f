"""A fix, straight from the definitions of its figures. The model uses it, and so does the host for a lean build."""

import numpy as np
from numpy.typing import NDArray

from theodolite_hdl.protocol.reports import EQUAL_AREAS, SUBPIXELS, Fix, Tally

Counts = NDArray[np.int64]


def _axis(counts: Counts, origin: int) -> tuple[tuple[int, ...], Counts]:
    """The nine cuts, and each entry's distance from the far edge."""
    area = np.cumsum(np.repeat(counts, SUBPIXELS))
    needed = np.maximum(np.arange(EQUAL_AREAS + 1) * (area[-1] // EQUAL_AREAS), 1)
    cuts = np.searchsorted(area, needed)
    return tuple((cuts + origin * SUBPIXELS).tolist()), cuts[-1] // SUBPIXELS + 1 - np.arange(len(counts))


def fix_of(columns: Counts, rows: Counts, sum_x: Counts, left: int = 0, top: int = 0) -> Fix:
    """Computes a fix from the column counts from `left` on, and the row counts and column sums from `top` on."""
    size = int(rows.sum())
    if not size:
        return Fix()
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


def fix_of_tallies(body: bytes) -> Fix:
    """Computes a fix from the body of a projections report."""
    words = np.frombuffer(body, np.uint8).reshape(-1, Tally.length()) @ (1 << 8 * np.arange(Tally.length()))
    position, count, sum_x, is_row = (words >> field.offset & (1 << field.width) - 1 for field in Tally.fields())
    if is_row.all() or not is_row.any():
        return Fix()
    columns, rows, sums = (
        np.bincount(position[chosen], values[chosen]).astype(np.int64)
        for chosen, values in ((is_row == 0, count), (is_row == 1, count), (is_row == 1, sum_x))
    )
    return fix_of(columns, rows, sums)
