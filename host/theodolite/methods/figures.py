"""The paper's description of a target, from a fix."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from theodolite_hdl.protocol.reports import SUBPIXELS, Fix

PIXEL_VARIANCE = 1 / 12  # of a unit square
SHAPE_WEIGHT = 0.6  # the paper's a1; the density has the rest
SHAPE_MEMORY = 8  # the paper's K
COARSE_PIXELS = 30  # in a target this small, half of a change of shape is put down to the pixel grid


def _lean(dx: float, dy: float) -> float:
    """Degrees clockwise from upright, in (-90, 90], of a line along (dx, dy)."""
    return 90 - (90 - math.degrees(math.atan2(dx, -dy))) % 180


def long_axis(xx: float, xy: float, yy: float) -> tuple[float, float, float]:
    """The lean, length and breadth of the rectangle with these second moments."""
    spread, angle = math.hypot(xx - yy, 2 * xy), math.atan2(2 * xy, xx - yy) / 2
    lean = _lean(math.cos(angle), math.sin(angle)) if spread else 0.0
    return lean, math.sqrt(6 * (xx + yy + spread)), math.sqrt(6 * (xx + yy - spread))


@dataclass(frozen=True)
class Figures:
    size: int
    position: complex  # the medians
    width: float
    height: float
    variances: tuple[float, float, float]  # xx, xy, yy
    orientation_deg: float  # of the second moments' long axis
    halves_orientation_deg: float  # the paper's, through the top and bottom centres: too upright for a leaning target
    length: float  # of the rectangle with the same second moments
    breadth: float
    shape: tuple[float, ...]  # SX1..SX6, SY1..SY6

    @classmethod
    def of(cls, fix: Fix) -> Self:
        """Computes the figures from a fix, whose `size` must not be 0."""

        def axis(cuts: tuple[int, ...], first: int, second: int) -> tuple[float, float, float, list[float]]:
            core = cuts[-2] - cuts[1]
            # One stray pixel moves the outer cuts, but no plain shape is more than twice as wide as its core.
            extent = min(cuts[-1] + 1 - cuts[0], 2 * core) / SUBPIXELS
            variance = ((2 * second - first) * fix.size - first**2) / fix.size**2 + PIXEL_VARIANCE
            shape = [(far - near) / core for near, far in pairwise(cuts[1:-1])]
            return (cuts[len(cuts) // 2] + 0.5) / SUBPIXELS, extent, variance, shape

        x, width, xx, x_shape = axis(fix.x_cuts, fix.x_first, fix.x_second)
        y, height, yy, y_shape = axis(fix.y_cuts, fix.y_first, fix.y_second)
        sum_x = (fix.x_cuts[-1] // SUBPIXELS + 1) * fix.size - fix.x_first
        xy = (sum_x * fix.y_first - fix.cross * fix.size) / fix.size**2  # d runs against y
        orientation_deg, length, breadth = long_axis(xx, xy, yy)
        return cls(
            size=fix.size,
            position=complex(x, y),
            width=width,
            height=height,
            variances=(xx, xy, yy),
            orientation_deg=orientation_deg,
            halves_orientation_deg=_lean(fix.top[0] - fix.bottom[0], fix.top[1] - fix.bottom[1]),
            length=length,
            breadth=breadth,
            shape=(*x_shape, *y_shape),
        )

    @property
    def density(self) -> float:
        """About 1 for a solid target, near 0 for scattered pixels.

        The second moments suit a leaning target, but one stray pixel swells them. The cuts hardly notice it.
        """
        return self.size / min(self.length * self.breadth, self.width * self.height)


class ShapeMemory:
    """The filtered shape, and the paper's confidence weight W = a1 max(1 - C, 0) + a2 min(1, density)."""

    def __init__(self) -> None:
        self.shape: tuple[float, ...] | None = None

    def confidence(self, figures: Figures) -> float:
        change = sum(abs(new - old) for new, old in zip(figures.shape, self.shape or figures.shape, strict=True))
        change *= figures.size / (figures.size + COARSE_PIXELS)
        return SHAPE_WEIGHT * max(1 - change, 0) + (1 - SHAPE_WEIGHT) * min(figures.density, 1)

    def learn(self, figures: Figures) -> None:
        pairs = zip(figures.shape, self.shape or figures.shape, strict=True)
        self.shape = tuple(((SHAPE_MEMORY - 1) * old + new) / SHAPE_MEMORY for new, old in pairs)
