"""Reads a track back, from its CSV or from a recording."""

from array import array
from collections import defaultdict
from datetime import datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from theodolite.media.user_files import read_table
from theodolite.outputs.files import is_recording
from theodolite.recording.reader import Recording

# By column, in order of time, with NaN for what is not known. `utc` is Unix time.
Track = dict[str, NDArray[np.float64]]

MEASURED = ("x", "y", "confidence", "azimuth_deg", "elevation_deg")
TRUE = ("true_x", "true_y", "true_azimuth_deg", "true_elevation_deg")
NUMBERS = ("target", "locked", *MEASURED, *TRUE)
HEADINGS = {"azimuth_deg": ("azimuth", "az"), "elevation_deg": ("elevation", "el")}


def _from_table(path: Path) -> Track:
    table = read_table(path, {"time_s": ("time",)}, {name: HEADINGS.get(name, ()) for name in (*NUMBERS, "utc")})
    columns = {name: table.numbers(name, blanks=True) for name in (*MEASURED, *TRUE) if name in table}
    columns |= {name: table.numbers(name) for name in ("time_s", "target") if name in table}
    if "locked" in table:
        columns["locked"] = table.flags("locked").astype(float)
    if "utc" in table:
        columns["utc"] = table.utc_seconds("utc", blanks=True)
    for row in np.flatnonzero(abs(columns.get("elevation_deg", np.zeros(0))) > 90).tolist():
        raise table.error(row, f"elevation_deg is {columns['elevation_deg'][row]:g}, outside -90 to 90")
    return columns


def _from_recording(path: Path) -> Track:
    columns: dict[str, array[float]] = defaultdict(lambda: array("d"))
    for entry in Recording(path).entries():
        for row in (row for rows in entry.frames for row in rows):
            if row.get("utc"):
                row["utc"] = datetime.fromisoformat(row["utc"]).timestamp()
            for name in columns or row.keys() & {"time_s", "utc", *NUMBERS}:
                columns[name].append(np.nan if row.get(name) is None else row[name])
    return {name: np.array(values) for name, values in columns.items()}


def read_tracks(path: Path) -> dict[int, Track]:
    """Returns a track for each target. Columns that are empty throughout are left out."""
    columns = _from_recording(path) if is_recording(path) else _from_table(path)
    times = columns["time_s"]
    targets = columns.pop("target", np.zeros(len(times)))
    columns.setdefault("locked", np.ones(len(times)))
    tracks = {}
    for target in (0, 1):
        rows = np.flatnonzero(targets == target)
        rows = rows[np.unique(times[rows], return_index=True)[1]]
        if len(rows):
            tracks[target] = {
                name: values[rows] for name, values in columns.items() if not np.isnan(values[rows]).all()
            }
    return tracks
