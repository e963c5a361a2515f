"""Sun, Sun and Hou's tracker of fast, small targets (Information Technology Journal 10(7), 2011)."""

import math
from dataclasses import replace

import numpy as np

from theodolite.link.bodies import decode_counts
from theodolite.link.commander import Program
from theodolite.link.decoder import Report
from theodolite.methods.base import Situation
from theodolite.methods.box import Box
from theodolite.methods.densities import normalised
from theodolite.methods.mixture import Floats, GaussianMixture
from theodolite.methods.projected import ProjectedMethod
from theodolite.motion.bounds import clamp
from theodolite_hdl.protocol.registers import LEVELS, Features, Label

COMPONENTS = 4
GREY_BITS, DEVIATION_BITS = 5, 3
FALSE_ALARM_SIGMAS = 5.0  # the paper's k
MAX_DISCOUNT = 0.5  # of the weight of a component that explains the whole target
ENTROPY_CHANGE = 0.04
OUTLIER_SHARE = 0.3  # the target's sample: pixels at least this far, in log density, towards the oddest in the window
SMOOTH_SHARE = 0.995
GREY_MARGIN = 12


def bin_centres(features: Features) -> Floats:
    """Grey level and deviation of each bin."""
    levels = np.stack(np.divmod(np.arange(LEVELS), 1 << DEVIATION_BITS), axis=1)
    return (levels + 0.5) * 2.0 ** np.array(features.shifts[:2]) + features.offsets[:2]


def weighted_entropy(points: Floats, weights: Floats) -> float:
    """-sum s p(s) log p(s), over grey levels s."""
    shares = weights.reshape(1 << GREY_BITS, -1).sum(axis=1)
    return float(-points[:: 1 << DEVIATION_BITS, 0] @ (shares * np.log(shares + 1e-12)))


def _mean_and_deviation(values: Floats, weights: Floats) -> tuple[float, float]:
    mean = float(weights @ values)
    return mean, math.sqrt(weights @ (values - mean) ** 2) + 1e-3


class Gmm(ProjectedMethod):
    """A pixel is target where a Gaussian mixture of the local background finds it unlikely."""

    MIN_ROOM = 10.0  # the target may move several times its size in a frame
    FEATURE_LAG = 1 + 1j  # a 3 x 3 block's features come with its last pixel

    def __init__(self, box: Box, width: int, height: int, windows: int) -> None:
        super().__init__(box, width, height, windows)
        self.features = Features(texture=1, shifts=(3, 3, 0), depths=(GREY_BITS, DEVIATION_BITS, 0))
        self.fits = 0
        self._entropy = math.inf
        self._target: tuple[Floats, Floats] | None = None

    def learn(self, report: Report, program: Program, situation: Situation) -> None:
        counts, points = decode_counts(report.body), bin_centres(program.features)
        if not counts[Label.BACKGROUND].any() or program.features != self.features:
            return
        # The target region is mostly background too: all of it that is no rougher than the border.
        border = normalised(counts[Label.BACKGROUND]).reshape(-1, 1 << DEVIATION_BITS).sum(axis=0)
        rough = points[:, 1] > points[np.searchsorted(border.cumsum(), SMOOTH_SHARE), 1]
        background = normalised(counts[Label.BACKGROUND] + counts[Label.TARGET] * ~rough)
        entropy = weighted_entropy(points, background)
        if abs(entropy - self._entropy) <= ENTROPY_CHANGE * entropy and situation.strategy.locked:
            return
        self._entropy = entropy
        self.fits += 1
        filled = background > 0
        bin_variances = 4.0 ** np.array(program.features.shifts[:2]) / 4
        mixture = GaussianMixture.fit(points[filled], background[filled], COMPONENTS, bin_variances)

        if self._target is None or situation.strategy.learn:
            self._sample_target(mixture, points, counts[Label.TARGET] * rough, background)
        if self._target is None:
            return
        target_points, target_weights = self._target
        discount = 1 - MAX_DISCOUNT * target_weights @ mixture.memberships(target_points)
        mixture.weights = normalised(mixture.weights * discount)

        # As many of each class's own deviations from one mean as from the other, but never nearer than k.
        usual, usual_spread = _mean_and_deviation(mixture.log_density(points), background)
        odd, odd_spread = _mean_and_deviation(mixture.log_density(target_points), target_weights)
        sigmas = max((usual - odd) / (usual_spread + odd_spread), FALSE_ALARM_SIGMAS)
        self.features = self._quantiser(points[filled], target_points)
        bins = bin_centres(self.features)
        unlikely = mixture.log_density(bins) < usual - sigmas * usual_spread
        unlikely &= bins[:, 1] >= target_weights @ target_points[:, 1] / 2  # or any new shade of cloud would count
        self.table = np.where(unlikely, Label.TARGET, Label.BACKGROUND).astype(np.uint8)

    def _sample_target(self, mixture: GaussianMixture, points: Floats, counts: np.ndarray, background: Floats) -> None:
        surprise = (background @ mixture.log_density(points) - mixture.log_density(points)) * (counts > 0)
        chosen = surprise > max(OUTLIER_SHARE * surprise.max(), 0)
        if chosen.any():
            self._target = points[chosen], normalised(counts[chosen])

    def _quantiser(self, background: Floats, target: Floats) -> Features:
        """Returns the finest steps that cover both classes. The present ones are kept while they still do."""
        greys = np.concatenate([background[:, 0], target[:, 0]])
        low, high = greys.min(), greys.max()
        shift = int(clamp(math.ceil(math.log2(high - low + 2 * GREY_MARGIN)) - GREY_BITS, 0, 8 - GREY_BITS))
        span, offset = 1 << GREY_BITS + shift, self.features.offsets[0]
        if shift != self.features.shifts[0] or min(low - offset, offset + span - high) < GREY_MARGIN / 2:
            offset = round(clamp((low + high - span) / 2, 0, LEVELS - span))
        deviation_shift = int(clamp(round(math.log2(target[:, 1].max() / 6)), 1, 8 - DEVIATION_BITS))
        return replace(self.features, offsets=(offset, 0, 0), shifts=(shift, deviation_shift, 0))
