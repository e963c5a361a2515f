"""Computes the report's figures from a track."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from theodolite.recording.tracks import Track

Series = NDArray[np.float64]

RATE_SPAN_S = 0.2


class Loss(NamedTuple):
    start_s: float
    end_s: float
    frames: int
    regained: bool


def losses(track: Track) -> list[Loss]:
    """Each run of unlocked frames after the first lock."""
    times, steps = track["time_s"], np.diff(track["locked"], append=1)
    starts, ends = np.flatnonzero(steps < 0) + 1, np.flatnonzero(steps > 0) + 1
    ends = ends[len(ends) - len(starts) :]
    return [
        Loss(times[start], times[min(end, len(times) - 1)], end - start, end < len(times))
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
    ]


def unwrapped(azimuth_deg: Series) -> Series:
    known, result = ~np.isnan(azimuth_deg), azimuth_deg.copy()
    result[known] = np.unwrap(azimuth_deg[known], period=360)
    return result


def rate(track: Track, values: Series) -> Series:
    """Takes rates over `RATE_SPAN_S`, only where lock was held throughout: a target that is found again seems
    to leap.
    """
    times, rows = track["time_s"], np.arange(len(values))
    before = np.minimum(np.searchsorted(times, times - RATE_SPAN_S / 2), np.maximum(rows - 1, 0))
    after = np.clip(np.searchsorted(times, times + RATE_SPAN_S / 2, "right") - 1, rows + 1, len(times) - 1)
    unlocked = np.concatenate([[0], np.cumsum(track["locked"] == 0)])
    held = (unlocked[after + 1] == unlocked[before]) & (after > before)
    return np.divide(
        values[after] - values[before], times[after] - times[before], np.full(len(times), np.nan), where=held
    )


def angle_errors(track: Track) -> Series:
    """Degrees from the truth, where locked."""
    across = (track["azimuth_deg"] - track["true_azimuth_deg"] + 180) % 360 - 180
    errors = np.hypot(
        across * np.cos(np.radians(track["elevation_deg"])), track["elevation_deg"] - track["true_elevation_deg"]
    )
    return np.where(track["locked"], errors, np.nan)


def outline(series: list[Series], points: int) -> NDArray[np.intp]:
    """Rows enough to draw the series: from each of `points` stretches, the first, the extremes and any gap."""
    count = len(series[0])
    size = -(-count // points)
    rows = [np.arange(0, count, size), np.array([count - 1])]
    for values in series if size > 1 else ():
        blocks = np.pad(values, (0, -count % size), mode="edge").reshape(-1, size)
        gaps = np.isnan(blocks)
        for found in (
            np.where(gaps, np.inf, blocks).argmin(1),
            np.where(gaps, -np.inf, blocks).argmax(1),
            gaps.argmax(1),
        ):
            rows.append(rows[0] + found)
    return np.unique(np.concatenate(rows))
