"""The track's rows, and the CSV that holds them."""

import csv
import math
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any, TextIO

Row = dict[str, Any]  # by column; None for what is not known

COLUMNS = ("frame", "time_s", "target", "x", "y", "width", "height", "orientation_deg", "confidence", "state", "locked")
ANGLES = ("azimuth_deg", "elevation_deg")
DECIMALS = {"x": 3, "y": 3, "true_x": 3, "true_y": 3, "width": 2, "height": 2, "orientation_deg": 2, "confidence": 3}
OTHER_DECIMALS = 6


def rounded(values: Mapping[str, Any]) -> Row:
    """Rounds values as the CSV does, so that every output holds the same numbers."""
    row = {}
    for name, value in values.items():
        if isinstance(value, float) or name in DECIMALS:
            value = round(float(value), DECIMALS.get(name, OTHER_DECIMALS)) if math.isfinite(value) else None
        elif not (value is None or isinstance(value, str)):
            value = int(value)
        row[name] = value
    return row


def utc_text(utc_s: float) -> str:
    return f"{datetime.fromtimestamp(utc_s, UTC):%Y-%m-%dT%H:%M:%S.%f}Z"


def _cell(name: str, value: object) -> object:
    return f"{value:.{DECIMALS.get(name, OTHER_DECIMALS)}f}" if isinstance(value, float) else value


class TrackTable:
    """Writes rows as CSV, with the columns of the first row."""

    def __init__(self, file: TextIO) -> None:
        self._file, self._writer = file, csv.writer(file, lineterminator="\n")
        self._columns: list[str] = []

    def write(self, rows: Iterable[Row]) -> None:
        """Writes and flushes at once, so that the rows outlive a killed process."""
        for row in rows:
            if not self._columns:
                self._columns = list(row)
                self._writer.writerow(self._columns)
            self._writer.writerow([_cell(name, row.get(name)) for name in self._columns])
        self._file.flush()
