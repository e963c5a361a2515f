"""How far a target's grey levels lie from the sky's. It outlasts the levels themselves, and tells it from cloud."""

import numpy as np
from numpy.typing import NDArray

from theodolite.methods.densities import Density, level_at
from theodolite_hdl.protocol.registers import LEVELS

QUANTILE = 0.93  # of the target's pixels, counted from the faintest: the one whose contrast stands for the whole
RISE, FALL = 0.2, 0.05  # rates of learning. It falls slowly, so that it is not lost as the target fades into cloud
SIDE_RATE = 0.05  # beside a tree, a few frames may show a gap of sky as the boldest thing in the window
LOST_SKY_RATE = 0.02  # at which the sky that a lost target was last seen against is forgotten
CLEAR_SHARE, BOLD_SHARE = 0.5, 0.6  # of the contrast

_LEVELS = np.arange(LEVELS)


class Contrast:
    def __init__(self) -> None:
        self.side = 0  # 1 if the target is mostly brighter than the sky, -1 if it is darker, and 0 until it is seen
        self._votes = 0.0  # the running mean of the side that each frame showed
        self._levels = self._usual_sky = 0.0  # the contrast, and the sky's level that goes with it
        self._sky = self._held_sky = 0.0  # the sky's level now, and when the target was last held

    def see_sky(self, level: float, held: bool) -> None:
        self._sky = level
        self._held_sky += (1 if held else LOST_SKY_RATE) * (level - self._held_sky)

    def learn(self, pixels: Density) -> None:
        """`pixels` counts the target's at each level."""
        offsets = _LEVELS - round(self._sky)
        levels = level_at(np.bincount(abs(offsets), pixels), QUANTILE)
        rate = 1 if not self.side else RISE if levels > self._levels else FALL
        self._levels += rate * (levels - self._levels)
        self._usual_sky += rate * (self._sky - self._usual_sky)
        vote = 1 if (pixels * self.clear_levels()) @ offsets > 0 else -1
        self._votes += (SIDE_RATE if self.side else 1) * (vote - self._votes)
        self.side = 1 if self._votes > 0 else -1

    def _expected(self) -> float:
        """A sky that has gone towards black leaves a dark target less contrast, and likewise for white."""
        end = LEVELS if self.side > 0 else -1
        return self._levels * min((end - self._sky) / (end - self._usual_sky), 1)

    def clear_levels(self) -> NDArray[np.bool_]:
        """Marks the levels that are well clear of the sky. Nearer ones are blurred edges, and may soon be the sky's."""
        return abs(_LEVELS - self._sky) > CLEAR_SHARE * self._expected()

    def bold_levels(self) -> NDArray[np.bool_]:
        """Marks the levels that stand out nearly as the target does, from both this sky and the one it was held in.

        Against white smoke alone, a patch of blue sky would look as dark as a rocket.
        """
        least = np.minimum(self.side * (_LEVELS - self._sky), self.side * (_LEVELS - self._held_sky))
        return least > BOLD_SHARE * self._expected()
