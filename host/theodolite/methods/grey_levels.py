"""The paper's classifier: it learns the grey levels of background, plume and target from a window's histograms."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from theodolite.methods.contrast import Contrast
from theodolite.methods.densities import Density, LearnedDensity, Mixture, bayes_table, median_level, normalised, unmix
from theodolite.methods.states import Strategy
from theodolite.motion.bounds import clamp
from theodolite_hdl.protocol.registers import LEVELS, Label

BACKGROUND_WEIGHT, PLUME_WEIGHT, TARGET_WEIGHT = 0.2, 0.85, 0.7  # the paper's w
EXCESS = 10.0
MIN_TARGET_PIXELS, MIN_PLUME_PIXELS = 0.5, 0.3
DRIFT_LEVELS, DRIFT_FLOOR = 6, 0.02
PLUME_CORE = 0.1  # of the commonest plume level; rarer ones are thin smoke, which looks like cloud
SCENERY_MEMORY, WHOLE_MEMORY = 0.9, 0.98
UNSEEN = 1e-4  # pixels of background assumed at every value, so that one far from all classes is background
SPREAD_SHARE, MIN_BLUR, MAX_BLUR = 0.5, 1.0, 6.0  # histograms are smoothed in step with the background's spread
OUTER_BLUR, OUTER_PIXELS = 2.0, 6  # the most smoothing beyond the border's levels, if this many pixels are there
TIP_PIXELS, TIP_SHARE = 5, 0.08  # the least of a target that is seen to stick out into the border, and the most
ALONE_RATIO = 1.5  # a window with more bold pixels than this, for each of the target's, holds something else too

_LEVELS = np.arange(LEVELS)


@cache
def _blur(half_levels: int) -> NDArray[np.float32]:
    """Smooths with long tails, so that a value which no class has shown goes to the nearest class."""
    weights = np.exp(-2 * abs(_LEVELS - _LEVELS[:, None]) / half_levels)
    return (weights / weights.sum(axis=1, keepdims=True) + 1e-20).astype(np.float32)


def _smoothed(counts: NDArray[np.int64]) -> NDArray[np.float32]:
    """A varied border needs much smoothing, but that must not bury a target which lies just beyond its levels.

    Only a few pixels beyond them are no sign of a target, as the border is itself only a sample of the background.
    """
    border, histograms = normalised(counts[Label.BACKGROUND]), counts.astype(np.float32)
    blur = SPREAD_SHARE * float(border @ abs(_LEVELS - border @ _LEVELS))
    smoothed = histograms @ _blur(round(2 * clamp(blur, MIN_BLUR, MAX_BLUR)))
    darkest, brightest = np.flatnonzero(border)[[0, -1]]
    for beyond in (np.s_[:darkest], np.s_[brightest + 1 :]):
        if blur > OUTER_BLUR and counts[Label.TARGET, beyond].sum() >= OUTER_PIXELS:
            smoothed[:, beyond] = histograms @ _blur(round(2 * OUTER_BLUR))[:, beyond]
    return smoothed


class GreyLevels:
    def __init__(self) -> None:
        self.target, self.contrast = LearnedDensity(TARGET_WEIGHT), Contrast()
        self.table: NDArray[np.uint8] | None = None  # until something has stood out in the window
        self.crowded = False  # the border holds something that is nearly as bold as the target
        self.sticks_out = False  # it holds a tip of the target itself
        self._background = LearnedDensity(BACKGROUND_WEIGHT)
        self._plume = LearnedDensity(PLUME_WEIGHT)
        self._scenery = np.zeros(LEVELS)  # the largest share of the background that each level has had lately
        self._whole = 0.0  # the target's pixels, before any of it was hidden

    def learn(self, counts: NDArray[np.int64], strategy: Strategy) -> None:
        """`counts` has a histogram for each region."""
        self.contrast.see_sky(median_level(counts[Label.BACKGROUND]), held=strategy.learn)
        bold = self.contrast.bold_levels()
        outside = int(counts[: Label.TARGET, bold].sum())
        self.sticks_out = TIP_PIXELS <= outside < TIP_SHARE * self._whole
        if outside < TIP_SHARE * self._whole:
            # So few are a wing tip or a tail. As background, they would take the whole target's levels with them.
            counts = counts.copy()
            counts[: Label.TARGET, bold] = 0
        # Bold pixels in the border may be a lost target on its way back in, unless there are too many for that.
        may_be_target = not strategy.locked and counts[:, bold].sum() < ALONE_RATIO * self._whole
        self.crowded = bool(counts[: Label.TARGET, bold].any()) and not may_be_target

        area, mixture = counts[Label.TARGET].sum(), unmix(_smoothed(counts), EXCESS)
        self._background.learn(mixture.background)
        self._learn_plume(mixture, area, strategy)
        self._learn_target(mixture.target * mixture.target_share * area, bold, strategy)
        if strategy.learn:
            self._whole = max(self.target.pixels, WHOLE_MEMORY * self._whole)
        if self.target.pixels:
            # Weighted by size: the paper's equal priors would hand a few-pixel target every speck of the sky's noise.
            plume = self._plume.counts() * (self._scenery * area < MIN_PLUME_PIXELS)
            plume -= max(MIN_PLUME_PIXELS, PLUME_CORE * plume.max())
            # A bold level that no class has shown goes to the target, which is then seen as soon as it leaves a cloud.
            target = self.target.counts() * self.contrast.clear_levels() + 2 * UNSEEN * bold
            self.table = bayes_table(self._background.counts() * area + UNSEEN, plume, target)

    def _learn_plume(self, mixture: Mixture, area: int, strategy: Strategy) -> None:
        # What lies behind the target and was ahead of it a moment ago is scenery. The target's own tail is no plume.
        self._scenery = np.maximum(SCENERY_MEMORY * self._scenery, mixture.background)
        plume = mixture.plume * (mixture.plume > EXCESS * self._scenery) * (self.target.counts() < MIN_PLUME_PIXELS)
        # A plume that misses the border for a while is still a plume. A lost target may itself come in from behind.
        if strategy.locked and plume.sum() > 0.5:
            self._plume.learn(normalised(plume), mixture.plume_share * area * plume.sum())

    def _learn_target(self, pixels: Density, bold: NDArray[np.bool_], strategy: Strategy) -> None:
        """`pixels` are those of the target region that the other regions do not explain."""
        pixels *= self._plume.counts() <= pixels / EXCESS + MIN_PLUME_PIXELS
        if strategy.learn:
            if self.target.pixels:
                # A held target's levels change by degrees. Levels far from them belong to something else.
                pixels *= self.target.counts().astype(np.float32) @ _blur(2 * DRIFT_LEVELS) > DRIFT_FLOOR * pixels
            if pixels.sum() >= MIN_TARGET_PIXELS:
                self.contrast.learn(pixels)
        elif strategy.locked:
            return
        else:
            pixels *= bold  # levels go stale as the light changes, so they are learned afresh, but not from a cloud
        pixels *= self.contrast.clear_levels()
        if pixels.sum() >= MIN_TARGET_PIXELS:
            self.target.learn(normalised(pixels), pixels.sum())
