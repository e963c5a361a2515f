"""The box or point by which a user picks a target."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from theodolite.errors import InputError

POINT_REACH = 0.025  # of the picture's longer side: how far from its target a click may land
MIN_POINT_REACH = 12


@dataclass(frozen=True)
class Box:
    """A target's extent. Positions are complex numbers, x + iy, in pixels from the picture's top-left corner."""

    centre: complex
    width: float
    height: float
    from_point: bool = False  # the size is a guess

    @property
    def sigma(self) -> float:
        """The standard deviation of the centre, in pixels."""
        return max(self.width, self.height) / 8


def box_in_picture(target: Sequence[float], width: int, height: int) -> Box:
    """Returns the part of a box X,Y,W,H that is in the picture, or a box around a point X,Y."""
    text = ",".join(f"{number:g}" for number in target)
    if len(target) not in (2, 4) or not all(map(math.isfinite, target)):
        raise InputError(f"{text} is neither a box X,Y,W,H nor a point X,Y")
    picture = f"the {width}x{height} picture"
    if len(target) == 2:
        if not (0 <= target[0] <= width and 0 <= target[1] <= height):
            raise InputError(f"point {text} is outside {picture}")
        side = 2 * max(POINT_REACH * max(width, height), MIN_POINT_REACH)
        return Box(complex(*target), side, side, from_point=True)
    x, y, across, down = target
    if across <= 0 or down <= 0:
        raise InputError(f"box {text} has no size: its width and height must be above 0")
    left, top, right, bottom = max(x, 0), max(y, 0), min(x + across, width), min(y + down, height)
    if right <= left or bottom <= top:
        raise InputError(f"box {text} is outside {picture}")
    return Box(complex(left + right, top + bottom) / 2, max(right - left, 1), max(bottom - top, 1))
