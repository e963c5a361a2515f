"""Fits a path to lines of sight at even times.

Changes of acceleration are penalised by their size and not their square, so the path may turn sharply at a few
moments, such as a motor's burn-out, and is smooth between. Reweighted least squares solves that, as a banded system.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded, solve_banded

from theodolite.triangulation.places import Array

STENCIL = np.array([-1.0, 3, -3, 1])
BANDS = 3 * (len(STENCIL) - 1)
ACCELERATION_SCALE = 1.0  # m/s²: a change this large costs as much as a sight that misses by 1.4 sigma
MOST_STIFFNESS = 1e9  # over the weight of a sight; beyond it the system loses too many digits
OUTLIER_SIGMAS = 4.0
ROUNDS = 12


def _across(directions: Array) -> Array:
    """Matrices that keep the part of a vector which is square to each direction."""
    return np.eye(3) - directions[..., :, None] * directions[..., None, :]


def intersect(stations: Array, directions: Array, weights: Array) -> Array:
    """The points nearest the lines. Arrays are by station, then time."""
    matrices = weights[..., None, None] * _across(directions)
    return np.linalg.solve(matrices.sum(axis=0), np.einsum("stij,sj->ti", matrices, stations)[..., None])[..., 0]


def misses(stations: Array, directions: Array, positions: Array) -> Array:
    """Radians between each line of sight and its position."""
    offsets = positions - stations[:, None]
    return np.arctan2(np.linalg.norm(np.cross(offsets, directions), axis=-1), (offsets * directions).sum(axis=-1))


class Fit:
    """`weights` are one over the variance of each sight in radians, or 0. `start` is a rough path."""

    def __init__(self, stations: Array, directions: Array, weights: Array, start: Array, step_s: float) -> None:
        self._directions, self.positions = directions, start
        across, scale = _across(directions), ACCELERATION_SCALE * step_s**2
        # The first round is equally stiff everywhere, so that a false lock stands out from it.
        changes = np.full(len(start) - 3, 10 * scale)
        trust = np.ones_like(weights)
        for _ in range(ROUNDS):
            offsets = self.positions - stations[:, None]
            self._ranges = np.maximum(np.linalg.norm(offsets, axis=-1), 1e-3)
            strengths = weights * trust / self._ranges**2
            self._matrices = strengths[..., None, None] * across
            limit = MOST_STIFFNESS * np.median(strengths[weights > 0])
            stiffness = np.minimum(1 / (scale * np.maximum(changes, 1e-3 * scale)), limit)
            self._factor = cholesky_banded(self._banded(stiffness))
            pull = -np.einsum("stij,stj->ti", self._matrices, offsets)
            bends = stiffness[:, None] * np.diff(self.positions, 3, axis=0)
            self.positions = self.positions + self._solve(pull + np.diff(np.pad(bends, ((3, 3), (0, 0))), 3, axis=0))
            changes = np.linalg.norm(np.diff(self.positions, 3, axis=0), axis=1)
            trust = 1 / (1 + misses(stations, directions, self.positions) ** 2 * weights / OUTLIER_SIGMAS**2)

    def _banded(self, stiffness: Array) -> Array:
        """The upper bands of the normal matrix, for unknowns in the order x, y, z of each time."""
        blocks = self._matrices.sum(axis=0)
        bands = np.zeros((BANDS + 1, len(blocks), 3))
        for row, column in zip(*np.triu_indices(3), strict=True):
            bands[BANDS + row - column, :, column] += blocks[:, row, column]
        for row, column in zip(*np.triu_indices(len(STENCIL)), strict=True):
            terms = STENCIL[row] * STENCIL[column] * stiffness[:, None]
            bands[BANDS + 3 * (row - column), column : column + len(stiffness)] += terms
        return bands.reshape(BANDS + 1, -1)

    def _solve(self, pull: Array) -> Array:
        return cho_solve_banded((self._factor, False), pull.ravel()).reshape(-1, 3)

    def errors(self, count: int, alignment: float) -> Iterator[Array]:
        """Likely errors of the whole path: from noise, and from each station being turned by `alignment` radians."""
        rng = np.random.default_rng(0)
        for _ in range(count):
            noise = solve_banded((0, BANDS), self._factor, rng.normal(size=self.positions.size)).reshape(-1, 3)
            turns = rng.normal(0, alignment, (len(self._directions), 1, 3))
            shifts = np.cross(turns, self._directions) * self._ranges[..., None]
            yield noise + self._solve(np.einsum("stij,stj->ti", self._matrices, shifts))
