"""Automatic exposure that serves the target, however bright or dark the rest of the sky is."""

import math

import numpy as np

from theodolite.link.bodies import decode_counts
from theodolite.methods.densities import Density, LearnedDensity, normalised, unmix
from theodolite.session.gauges import shows_light
from theodolite.session.results import Tracked
from theodolite_hdl.protocol.registers import LEVELS, Label
from theodolite_hdl.protocol.reports import Kind

AIM, LOW, HIGH, SATURATED = 180, 110, 230, 245  # grey levels
SHARP_S = 0.004  # beyond this, gain is cheaper than blur
FREE_STEP, HELD_STEP = 6.0, 1.03  # the methods' grey levels must keep up with a held target's
BINS, MEMORY, EXCESS = 32, 0.5, 10.0
TARGET_SHARE, SCENE_SHARE = 0.75, 0.9  # of the pixels, that lie below the level which is controlled
DELAY_FRAMES = 2  # before a new exposure shows


def correction(level: float, most: float = FREE_STEP) -> float:
    """Returns the factor by which the light should change."""
    if LOW <= level <= HIGH:
        return 1.0
    return 1 / most if level >= SATURATED else min(max(AIM / max(level, 1), 1 / most), most)


def split(light_s: float, row_s: float, max_exposure_s: float, max_gain: float) -> tuple[float, float]:
    """Returns an exposure and a gain whose product is `light_s`. The gain makes up for rounding to whole rows."""
    exposure_s = min(max(min(light_s, SHARP_S), light_s / max_gain), max_exposure_s)
    exposure_s = max(math.floor(exposure_s / row_s + 1e-6), 1) * row_s
    return exposure_s, light_s / exposure_s


def _level(density: Density, share: float) -> float:
    return (float(np.searchsorted(density.cumsum(), share * density.sum())) + 0.5) * LEVELS / BINS


class Meter:
    """Controls the brighter of the target and the sky just around it; with no target, the picture's bright parts."""

    def __init__(self) -> None:
        self.restart(-DELAY_FRAMES - 1)

    def restart(self, frame: int) -> None:
        """Starts metering afresh, as the exposure was changed during `frame`."""
        self._target, self._around = LearnedDensity(MEMORY), LearnedDensity(MEMORY)
        self._from_frame = frame + DELAY_FRAMES

    def correction(self, tracked: Tracked) -> float:
        row = tracked.rows[0]
        for report in tracked.reports:
            if report.kind is not Kind.HISTOGRAMS or report.frame < self._from_frame or not tracked.programs:
                continue
            program, counts = tracked.programs[report.window], decode_counts(report.body)
            if not shows_light(program) or counts.shape[1] % BINS or not counts[Label.TARGET].any():
                continue
            coarse = counts.reshape(len(Label), BINS, -1).sum(axis=2, dtype=np.float64)
            if math.isnan(row.x):
                return correction(_level(coarse[Label.TARGET], SCENE_SHARE))
            return self._for_target(coarse, row.locked)
        return 1.0

    def _for_target(self, counts: Density, locked: bool) -> float:
        self._around.learn(normalised(counts[Label.BACKGROUND] + counts[Label.PLUME]))
        if locked:
            self._target.learn(unmix(counts, EXCESS).target)
        assert self._around.prediction is not None
        level = _level(self._around.prediction, 0.5)
        if locked and self._target.prediction is not None:
            return correction(max(level, _level(self._target.prediction, TARGET_SHARE)), HELD_STEP)
        # A bright target that is out of sight must not come back to an exposure meant for the night sky.
        return min(correction(level, HELD_STEP), 1.0)
