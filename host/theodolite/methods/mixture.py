"""A mixture of Gaussians in two dimensions, fitted to weighted points such as a histogram's bins."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

KMEANS_STEPS, EM_STEPS = 5, 8


def _kmeans(points: Floats, weights: Floats, count: int) -> Floats:
    """Which cluster each point is in, as a row of zeros with a one. It starts from quantiles of the first feature."""
    order = np.argsort(points[:, 0], kind="stable")
    centres = points[order[np.searchsorted(np.cumsum(weights[order]), (np.arange(count) + 0.5) / count)]]
    for _ in range(KMEANS_STEPS):
        members = np.eye(count)[((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)]
        mass = (weights @ members)[:, None]
        centres = np.where(mass > 0, (members.T * weights) @ points / (mass + 1e-12), centres)
    return members


@dataclass
class GaussianMixture:
    weights: Floats
    means: Floats
    covariances: Floats

    @classmethod
    def fit(cls, points: Floats, weights: Floats, count: int, min_variances: Floats) -> GaussianMixture:
        """Fits by k-means, then expectation maximisation. `weights` sum to 1."""

        def maximise(members: Floats) -> GaussianMixture:
            shares = members.T * weights + 1e-12
            mass = shares.sum(axis=1)
            means = shares @ points / mass[:, None]
            offsets = points - means[:, None]
            scatter = (offsets * shares[..., None]).transpose(0, 2, 1) @ offsets / mass[:, None, None]
            return cls(mass, means, scatter + np.diag(min_variances))

        mixture = maximise(_kmeans(points, weights, count))
        for _ in range(EM_STEPS):
            mixture = maximise(mixture.memberships(points))
        return mixture

    def _log_terms(self, points: Floats) -> Floats:
        (xx, xy), (_, yy) = self.covariances.transpose(1, 2, 0)
        dx, dy = (points[:, None] - self.means).transpose(2, 0, 1)
        determinant = xx * yy - xy * xy
        distance = (yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / determinant
        return np.log(self.weights / (2 * np.pi * np.sqrt(determinant))) - distance / 2

    def log_density(self, points: Floats) -> Floats:
        return np.asarray(np.logaddexp.reduce(self._log_terms(points), axis=1))

    def memberships(self, points: Floats) -> Floats:
        """For each point, the probability that it came from each component."""
        terms = self._log_terms(points)
        likelihoods = np.exp(terms - terms.max(axis=1, keepdims=True))
        return likelihoods / likelihoods.sum(axis=1, keepdims=True)
