"""Gilbert, Giles, Flachs, Rogers and U, "A real-time video tracking system", IEEE PAMI-2(1), 1980."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from theodolite.link.bodies import decode_counts
from theodolite.link.commander import Program
from theodolite.link.decoder import Report
from theodolite.methods.base import Situation
from theodolite.methods.box import Box
from theodolite.methods.densities import LearnedDensity, bayes_table, normalised, unmix
from theodolite.methods.projected import ProjectedMethod
from theodolite.methods.windows import plume_parts
from theodolite.motion.bounds import clamp
from theodolite_hdl.protocol.registers import LEVELS, Label, Window

BACKGROUND_WEIGHT, PLUME_WEIGHT, TARGET_WEIGHT = 0.2, 0.85, 0.7  # the paper's w
EXCESS = 10.0
MIN_TARGET_PIXELS, MIN_PLUME_PIXELS = 0.5, 0.3
DRIFT_LEVELS, DRIFT_FLOOR = 6, 0.02
PLUME_CORE = 0.1  # of the commonest plume level; rarer ones are thin smoke, which looks like cloud
MAX_SPILLS = 3
SCENERY_MEMORY = 0.9
UNSEEN = 1e-4  # pixels of background assumed at every value, so that one far from all classes is background
SPREAD_SHARE, MIN_BLUR, MAX_BLUR = 0.5, 1.0, 6.0  # histograms are smoothed in step with the background's spread

_LEVELS = np.arange(LEVELS)


@cache
def _blur(half_levels: int) -> NDArray[np.float32]:
    """Smooths with long tails, so that a value which no class has shown goes to the nearest class."""
    weights = np.exp(-2 * abs(_LEVELS - _LEVELS[:, None]) / half_levels)
    return (weights / weights.sum(axis=1, keepdims=True) + 1e-20).astype(np.float32)


class Gilbert(ProjectedMethod):
    """Classifies pixels by grey level, with densities learned from the window's three regions."""

    def __init__(self, box: Box, width: int, height: int, windows: int) -> None:
        super().__init__(box, width, height, windows)
        self._background = LearnedDensity(BACKGROUND_WEIGHT)
        self._plume = LearnedDensity(PLUME_WEIGHT)
        self._target = LearnedDensity(TARGET_WEIGHT)
        self._scenery = np.zeros(LEVELS)
        self._spills = 0

    def window(self, situation: Situation) -> Window:
        window = super().window(situation)
        window.plume = plume_parts(situation.expected.velocity * situation.frame_s)
        return window

    def learn(self, report: Report, program: Program, situation: Situation) -> None:
        counts = decode_counts(report.body)
        area = counts[Label.TARGET].sum()
        if not area or not counts[Label.BACKGROUND].any():
            return
        # A target that has run into the border would be learned as background. Clutter stays there for longer.
        self._spills = self._spills + 1 if self.clipped else 0
        if 0 < self._spills <= MAX_SPILLS:
            return
        background = normalised(counts[Label.BACKGROUND])
        spread = float(background @ abs(_LEVELS - background @ _LEVELS))
        blur = _blur(round(2 * clamp(SPREAD_SHARE * spread, MIN_BLUR, MAX_BLUR)))
        mixture = unmix(counts.astype(np.float32) @ blur, EXCESS)
        self._background.learn(mixture.background)
        # What lies behind the target and was ahead of it a moment ago is scenery.
        self._scenery = np.maximum(SCENERY_MEMORY * self._scenery, mixture.background)
        plume = mixture.plume * (mixture.plume > EXCESS * self._scenery)
        if plume.sum() > 0.5:  # a plume that misses the border for a while is still a plume
            self._plume.learn(normalised(plume), mixture.plume_share * area * plume.sum())

        target = mixture.target * mixture.target_share * area
        if situation.strategy.locked and self._target.pixels:
            # A held target's levels change by degrees. Levels far from them belong to something else.
            target *= self._target.counts().astype(np.float32) @ _blur(2 * DRIFT_LEVELS) > DRIFT_FLOOR * target
        target *= self._plume.counts() <= target / EXCESS + MIN_PLUME_PIXELS
        # Grey levels go stale as light and exposure change, so a lost target is acquired afresh.
        if (situation.strategy.learn or not situation.strategy.locked) and target.sum() >= MIN_TARGET_PIXELS:
            self._target.learn(normalised(target), target.sum())
        if self._target.pixels:
            self.fit_first_window(self._target.pixels / area)
            # Weighted by size: the paper's equal priors would hand a few-pixel target every speck of the sky's noise.
            plume = self._plume.counts() * (self._scenery * area < MIN_PLUME_PIXELS)
            plume -= max(MIN_PLUME_PIXELS, PLUME_CORE * plume.max())
            self.table = bayes_table(self._background.counts() * area + UNSEEN, plume, self._target.counts())
