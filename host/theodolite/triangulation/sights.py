"""A station's lines of sight, and the offset between two stations' clocks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar

from theodolite.triangulation.places import Array, Place

MAD_TO_SIGMA = 1.4826
LEAST_NOISE = 1e-7  # radians
GAP_FRAMES = 2.5
TRIED_OFFSETS, TRIED_TIMES = 4000, 400


def directions(place: Place, azimuth_deg: Array, elevation_deg: Array) -> Array:
    azimuth, elevation = np.radians([azimuth_deg, elevation_deg])
    level = np.cos(elevation)
    return np.column_stack([level * np.sin(azimuth), level * np.cos(azimuth), np.sin(elevation)]) @ place.axes


@dataclass(frozen=True)
class Sights:
    position: Array
    times: Array
    directions: Array

    @cached_property
    def frame_s(self) -> float:
        return float(np.median(np.diff(self.times)))

    @cached_property
    def noise(self) -> float:
        """Estimates the noise in radians from third differences, which hold 20 times its variance and little motion."""
        steps = np.linalg.norm(np.diff(self.directions, 3, axis=0), axis=1)
        return max(MAD_TO_SIGMA * float(np.median(steps)) / np.sqrt(2 * 20), LEAST_NOISE)

    def at(self, times: Array) -> tuple[Array, NDArray[np.bool_]]:
        """The directions, and whether the target was locked then."""
        after = np.clip(np.searchsorted(self.times, times), 1, len(self.times) - 1)
        span = self.times[after] - self.times[after - 1]
        share = (times - self.times[after - 1]) / span
        known = (abs(share - 0.5) < 0.501) & (span < GAP_FRAMES * self.frame_s)
        share = np.clip(share, 0, 1)[:, None]
        found = self.directions[after - 1] * (1 - share) + self.directions[after] * share
        return found / np.linalg.norm(found, axis=1, keepdims=True), known


def clock_offset(first: Sights, other: Sights) -> float:
    """Returns the offset to `other`'s times that puts both lines of sight in one plane, or 0 if that does as well."""
    baseline = other.position - first.position
    rows = np.linspace(0, len(first.times) - 1, TRIED_TIMES).astype(int)
    times, normals = first.times[rows], np.cross(first.directions[rows], baseline)
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-9)
    overlap = min(1, (other.times[-1] - other.times[0]) / (times[-1] - times[0])) / 3

    def miss(offset: float) -> float:
        found, known = other.at(times - offset)
        misses = abs((found * normals).sum(axis=1))[known]
        return float(misses.mean()) if known.mean() > overlap else 1.0

    offsets, step = np.linspace(times[0] - other.times[-1], times[-1] - other.times[0], TRIED_OFFSETS, retstep=True)
    near = min(offsets, key=miss)
    best = minimize_scalar(lambda change: miss(near + change), bounds=(-step, step), options={"xatol": 1e-5})
    return float(near + best.x) if best.fun < miss(0) / 2 else 0.0
