"""Computes a flight from the stations' lines of sight: its path, apogee and top speed, with their uncertainties."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from theodolite.errors import InputError
from theodolite.triangulation.places import Array
from theodolite.triangulation.sights import MAD_TO_SIGMA, Sights
from theodolite.triangulation.smoother import Fit, intersect, misses

LEAST_STEP_S, MOST_STEPS = 1 / 120, 2_000_000
LEAST_CROSSING_DEG, MOST_MISS_DEG = 0.2, 2.0
LEAST_STEPS, LONGEST_GAP_STEPS = 8, 150
DRAWS, CORNER_STEPS = 100, 4


class Flight(NamedTuple):
    """Each field is by time. Where fewer than two stations had lock, a short gap is bridged and a long one left out."""

    times: Array
    positions: Array
    velocities: Array
    position_sigmas: Array
    speed_sigmas: Array
    stations: Array  # how many had lock
    residuals: Array  # radians, for each station; NaN where it had none


def _times(sights: Sequence[Sights]) -> tuple[Array, float]:
    """Those of the first station's frames, as far as two stations may have had lock."""
    step = max(sights[0].frame_s, LEAST_STEP_S)
    first = sights[0].times
    step = float(np.diff(first)[np.diff(first) < 1.5 * step].mean()) if step > LEAST_STEP_S else step
    start, end = sorted(each.times[0] for each in sights)[1], sorted(each.times[-1] for each in sights)[-2]
    if (end - start) / step > MOST_STEPS:
        raise InputError(f"the tracks span {end - start:g} s, above the limit of {MOST_STEPS:,} frames")
    return first[0] + step * np.arange(np.ceil((start - first[0]) / step - 1e-3), (end - first[0]) / step + 1e-3), step


def _piece(
    stations: Array, directions: Array, weights: Array, rough: Array, step: float, alignment: float
) -> list[np.ndarray]:
    fit = Fit(stations, directions, weights, rough, step)
    velocities = np.gradient(fit.positions, step, axis=0, edge_order=2)
    headings = velocities / np.maximum(np.linalg.norm(velocities, axis=1, keepdims=True), 1e-9)
    # A corner in the speed, as at burn-out, falls between frames and is rounded off.
    gains = np.diff(np.pad(np.linalg.norm(velocities, axis=1), CORNER_STEPS, "reflect", reflect_type="odd"))
    variances, speed_variances = np.zeros_like(rough), ((gains[2 * CORNER_STEPS - 1 :] - gains[: len(rough)]) / 2) ** 2
    for error in fit.errors(DRAWS, alignment):
        variances += error**2 / DRAWS
        speed_variances += (np.gradient(error, step, axis=0) * headings).sum(axis=1) ** 2 / DRAWS
    residuals = np.where(weights > 0, misses(stations, directions, fit.positions), np.nan).T
    return [
        fit.positions,
        velocities,
        np.sqrt(variances),
        np.sqrt(speed_variances),
        (weights > 0).sum(axis=0),
        residuals,
    ]


def triangulate(sights: Sequence[Sights], alignment: float) -> Flight:
    """`alignment` is the sigma of each station's north and level, in radians. Sights that miss by more raise it."""
    times, step = _times(sights)
    stations = np.array([each.position for each in sights])
    directions, known = (np.array(part) for part in zip(*(each.at(times) for each in sights), strict=True))
    if (known.sum(axis=0) > 1).sum() < LEAST_STEPS:
        raise InputError("no two stations had lock at the same time; if their clocks differ, add --fit-clocks")
    crossings = [
        np.linalg.norm(np.cross(directions[a], directions[b]), axis=1) * known[a] * known[b]
        for a, b in combinations(range(len(sights)), 2)
    ]
    fixed = np.flatnonzero(np.max(crossings, axis=0) > np.radians(LEAST_CROSSING_DEG))
    if len(fixed) < LEAST_STEPS:
        raise InputError(f"the lines of sight are within {LEAST_CROSSING_DEG}° of parallel: the stations are too close")

    rough = intersect(stations, directions[:, fixed], known[:, fixed].astype(float))
    miss = float(np.median(misses(stations, directions[:, fixed], rough)[known[:, fixed]]))
    if miss > np.radians(MOST_MISS_DEG):
        raise InputError(
            f"the lines of sight miss each other by {np.degrees(miss):.1f}°: check the places, north and the clocks"
        )
    noises = np.array([each.noise for each in sights])
    weights = known / (noises[:, None] ** 2 + (MAD_TO_SIGMA * miss) ** 2)
    alignment = max(alignment, np.sqrt(max(2 * (MAD_TO_SIGMA * miss) ** 2 - np.mean(noises**2), 0)))

    pieces = []
    for part in np.split(np.arange(len(fixed)), np.flatnonzero(np.diff(fixed) > LONGEST_GAP_STEPS) + 1):
        if len(part) >= LEAST_STEPS:
            rows = np.arange(fixed[part[0]], fixed[part[-1]] + 1)
            steady = median_filter(rough[part], (15, 1), mode="nearest")
            start = np.column_stack([np.interp(rows, fixed[part], axis) for axis in steady.T])
            pieces.append(
                [times[rows], *_piece(stations, directions[:, rows], weights[:, rows], start, step, alignment)]
            )
    if not pieces:
        raise InputError(f"no two stations had lock together for {LEAST_STEPS} frames")
    return Flight(*map(np.concatenate, zip(*pieces, strict=True)))
