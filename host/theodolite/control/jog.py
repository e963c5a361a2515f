"""Moves of the mount by hand."""

import math

from theodolite.motion.bounds import clamp
from theodolite.sky import Pair

LAPSE_S = 0.5


class Jog:
    """A jog lapses unless it is repeated, so that a lost connection cannot leave the mount turning."""

    def __init__(self) -> None:
        self.cancel()

    def cancel(self) -> None:
        self._until_s, self._shares = -math.inf, (0.0, 0.0)

    def press(self, now_s: float, x: float, y: float) -> None:
        """`x` and `y` are shares of the top jog rate, from -1 to 1."""
        self._until_s = now_s + LAPSE_S if x or y else -math.inf
        self._shares = clamp(x, -1, 1), clamp(y, -1, 1)

    def active(self, now_s: float) -> bool:
        return now_s < self._until_s

    def rates(self, top_deg_s: float) -> Pair:
        x, y = self._shares
        return x * top_deg_s, y * top_deg_s
