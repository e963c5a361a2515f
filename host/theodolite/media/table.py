"""The track as CSV."""

import csv
import math
from collections.abc import Iterable
from typing import TextIO

from theodolite.target_track import Estimate

COLUMNS = {
    "frame": "d",
    "time_s": ".6f",
    "target": "d",
    "x": ".3f",
    "y": ".3f",
    "width": ".2f",
    "height": ".2f",
    "orientation_deg": ".2f",
    "confidence": ".3f",
    "state": "s",
    "locked": "d",
}


def _cell(value: object, form: str) -> str:
    """Empty for what is not known yet."""
    return "" if isinstance(value, float) and math.isnan(value) else format(value, form)


class TrackTable:
    def __init__(self, file: TextIO) -> None:
        self._file, self._writer = file, csv.writer(file, lineterminator="\n")
        self._writer.writerow(COLUMNS)

    def write(self, estimates: Iterable[Estimate]) -> None:
        """Flushed at once, so that the rows outlive a killed process."""
        self._writer.writerows([_cell(getattr(row, name), form) for name, form in COLUMNS.items()] for row in estimates)
        self._file.flush()
