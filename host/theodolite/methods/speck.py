"""The classifier for a target only a few pixels across, which goes by its contrast with the sky around it.

Such a target has no grey levels of its own. Each of its pixels is mostly sky, so its levels rise and fall with the
cloud behind it. Its histograms are therefore learned about the sky's level, and the table moves with that level.
"""

import numpy as np
from numpy.typing import NDArray

from theodolite.methods.densities import median_level, pixels_below
from theodolite.motion.bounds import clamp
from theodolite_hdl.protocol.registers import LEVELS, Label

RATE = 0.15  # of learning the histograms
LEVEL_GAIN, TREND_GAIN = 0.55, 0.1  # of the alpha-beta filter that follows the sky's level
LEAD_FRAMES = 2  # a table acts this long after the histograms that it was made from
PEAK_PIXELS = 0.7  # the peak is the contrast that this many pixels reach in a frame, on average
PEAK_FADE, LOST_PEAK = 0.97, 0.8  # the peak's fastest fall in a frame, and the share of it that a lost target keeps
LOWEST_CUT, HIGHEST_CUT = 0.5, 0.8  # shares of the peak
STRAY_COST = 1.5  # a pixel of sky in the fix does more harm than a pixel of the target does good
SLOPE_POWER = 0.35  # 0.5 would suit a sky that only slopes, and 0 one that is only noisy
FIX_WEIGHT = 0.15  # of one fix, beside the learned histograms
CLEAN, CROWDED, FEW_PIXELS = 0.03, 0.1, 12
ROOM_STEP, MIN_ROOM = 1.25, 0.1

_LEVELS = np.arange(LEVELS)
_CONTRASTS = np.arange(3, LEVELS, 0.5)  # anything fainter is a camera's noise


class Speck:
    """`side` is 1 for a target that is brighter than the sky, and -1 for a darker one."""

    def __init__(self, side: int, counts: NDArray[np.int64]) -> None:
        self._side = side
        self.room = 1.0  # the share of the usual room around it in which the sky stays clear of the cut
        self._sky, self._trend = median_level(counts[: Label.TARGET].sum(axis=0)), 0.0
        self._inside, self._strays = self._tails(counts, self._sky)
        self.peak = self._held_peak = self._measured_peak()
        self._cut = self._index(LOWEST_CUT)

    def _tails(self, counts: NDArray[np.int64], sky: float) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Returns the target region's pixels that reach each contrast, and how many the sky alone would put there."""

        def tail(histogram: NDArray[np.int64], scale: float = 1.0) -> NDArray[np.float64]:
            below = pixels_below(histogram, sky + self._side * _CONTRASTS / scale)
            return below if self._side < 0 else histogram.sum() - below

        inside, border = counts[Label.TARGET], counts[: Label.TARGET].sum(axis=0)
        # Where the sky brightens across the window, the border is further up and down that slope than the inside is.
        nearness = (inside.sum() / counts.sum()) ** SLOPE_POWER
        return tail(inside), tail(border, nearness) * inside.sum() / border.sum()

    def _measured_peak(self) -> float:
        return float(_CONTRASTS[np.argmax(self._inside < PEAK_PIXELS)])

    def _index(self, share_of_peak: float) -> int:
        return int(_CONTRASTS.searchsorted(share_of_peak * self.peak))

    @property
    def crowding(self) -> float:
        """The share of sky among the pixels that reach the lowest cut."""
        lowest = self._index(LOWEST_CUT)
        return float(self._strays[lowest] / max(self._inside[lowest], PEAK_PIXELS))

    @property
    def crowded(self) -> bool:
        return self.crowding > CROWDED

    def learn(self, counts: NDArray[np.int64], locked: bool) -> None:
        sky = median_level(counts[: Label.TARGET].sum(axis=0))
        innovation = sky - self._sky - self._trend
        self._sky += self._trend + LEVEL_GAIN * innovation
        self._trend += TREND_GAIN * innovation
        inside, strays = self._tails(counts, sky)
        self._inside += RATE * (inside - self._inside)
        self._strays += RATE * (strays - self._strays)
        if locked:
            self.peak = self._held_peak = max(self._measured_peak(), PEAK_FADE * self.peak)
        else:
            self.peak = max(LOST_PEAK * self._held_peak, PEAK_FADE * self.peak)

        lowest, highest = self._index(LOWEST_CUT), self._index(HIGHEST_CUT)
        self._cut = lowest + int((self._inside - STRAY_COST * self._strays)[lowest : highest + 1].argmax())
        # The sky varies less across a smaller window. A target of many pixels must not be squeezed out of it, though.
        if self.crowding < CLEAN or self._inside[lowest] - self._strays[lowest] > FEW_PIXELS:
            self.room *= ROOM_STEP
        elif self.crowding > CROWDED:
            self.room /= ROOM_STEP
        self.room = clamp(self.room, MIN_ROOM, 1)

    @property
    def table(self) -> NDArray[np.uint8]:
        contrasts = self._side * (_LEVELS - self._sky - LEAD_FRAMES * self._trend)
        return np.where(contrasts >= _CONTRASTS[self._cut], Label.TARGET, Label.BACKGROUND).astype(np.uint8)

    def purity(self, size: int) -> float:
        """Returns the share of a fix of `size` pixels that is not sky. One frame says little, so earlier ones count."""
        pixels = self._inside[self._cut] + FIX_WEIGHT * (size - self._inside[self._cut])
        return max(1 - float(self._strays[self._cut] / pixels), 0)
