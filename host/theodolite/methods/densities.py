"""Estimates the densities of background, plume and target from histograms, and makes a classification table."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from theodolite_hdl.protocol.registers import LEVELS

Density = NDArray[np.float64]

WELL_FILLED = 0.3  # of the fullest bin
NO_PLUME = 0.95  # the background's share of the plume region, above which there are two classes

_BIN_TOPS = np.arange(LEVELS) + 0.5


def normalised(histogram: NDArray) -> Density:
    return histogram / (histogram.sum() or 1)


def pixels_below(histogram: NDArray, levels: NDArray[np.float64]) -> NDArray[np.float64]:
    """The levels may be fractions, as each bin's pixels are taken to be spread evenly over its width."""
    return np.interp(levels, _BIN_TOPS, histogram.cumsum(), left=0)


def level_at(histogram: NDArray, share: float) -> float:
    """Returns the level below which that share of the pixels lies."""
    running = histogram.cumsum()
    return float(np.interp(share * running[-1], running, _BIN_TOPS[: len(running)]))


def median_level(histogram: NDArray) -> float:
    return level_at(histogram, 0.5)


class Mixture(NamedTuple):
    """Each density sums to 1, or to 0 if its class is absent."""

    background: Density
    plume: Density
    target: Density
    plume_share: float  # of the target region
    target_share: float


def _share(mixed: Density, part: Density) -> float:
    """The paper's min mixed / part. Over all bins it is nearly always 0, so it is taken over the well-filled ones."""
    filled = part > WELL_FILLED * part.max()
    return min(float((mixed[filled] / part[filled]).min()), 1.0) if filled.any() else 0.0


def unmix(histograms: NDArray, excess: float = 1.0) -> Mixture:
    """Solve hPR = a hB + (1 - a) hP and hTR = b hB + g hP + (1 - b - g) hT.

    A real sky is not the same in the middle of a window as around it, which leaves a remainder that is no target.
    So a value counts only where the region has more than `excess` times what the other classes could put there.
    """
    background, plume_region, target_region = map(normalised, histograms)

    def remainder(region: Density, explained: Density, possible: Density) -> Density:
        return np.where(region > excess * possible, np.maximum(region - explained, 0), 0)

    plume = remainder(plume_region, _share(plume_region, background) * background, background)
    plume = normalised(plume) if plume.sum() > 1 - NO_PLUME else np.zeros_like(plume)
    b, g = _share(target_region, background), _share(target_region, plume)
    plume_share = float(np.minimum(target_region, plume).sum())
    target = remainder(target_region, b * background + g * plume, background + plume_share * plume)
    return Mixture(background, plume, normalised(target), plume_share, float(target.sum()))


class LearnedDensity:
    """H(i|i) = w H(i|i-1) + (1 - w) h(i), and H(i+1|i) = 2 H(i|i) - H(i-1|i-1), kept non-negative."""

    def __init__(self, weight: float) -> None:
        self.weight = weight
        self.estimate: Density | None = None
        self.prediction: Density | None = None
        self.pixels = 0.0

    def counts(self) -> Density:
        """Pixels expected at each value. The estimate is a floor, as a falling prediction overshoots to 0."""
        if self.estimate is None or self.prediction is None:
            return np.zeros(LEVELS)
        return np.maximum(self.prediction, self.estimate) * self.pixels

    def learn(self, measured: Density, pixels: float = 1.0) -> None:
        if self.estimate is None or self.prediction is None:
            self.estimate, self.prediction, self.pixels = measured, measured, pixels
            return
        self.pixels += (1 - self.weight) * (pixels - self.pixels)
        estimate = self.weight * self.prediction + (1 - self.weight) * measured
        self.prediction = normalised(np.maximum(2 * estimate - self.estimate, 0))
        self.estimate = estimate


def bayes_table(background: Density, plume: Density, target: Density) -> NDArray[np.uint8]:
    """Returns the most likely class of each pixel value. Ties go to the background."""
    return np.argmax([background, plume, target], axis=0).astype(np.uint8)
