"""Window control: the size, shape and place of a tracking window."""

import cmath
import math

from theodolite.methods.base import Situation
from theodolite.methods.figures import Figures
from theodolite.motion.bounds import clamp
from theodolite_hdl.protocol.profile import MAX_SIDE
from theodolite_hdl.protocol.registers import SHEAR_FRACTION_BITS, VELOCITY_FRACTION_BITS, Window, moved

MAX_VELOCITY = 2047  # in register units
MIN_BORDER, MAX_BORDER, BORDER_SHARE = 3, 64, 0.15
MIN_HEADING = 0.25  # pixels a frame; below it, no side is the plume's

# The parts of the border by their bit in `Window.plume`, clockwise from the right.
_AROUND = (5, 8, 7, 6, 3, 0, 1, 2)


def velocity_registers(situation: Situation) -> tuple[int, int]:
    stride = situation.expected.velocity * situation.frame_s * (1 << VELOCITY_FRACTION_BITS)
    return round(clamp(stride.real, -MAX_VELOCITY, MAX_VELOCITY)), round(
        clamp(stride.imag, -MAX_VELOCITY, MAX_VELOCITY)
    )


def plume_parts(heading: complex) -> int:
    """The three parts of the border that lie behind a target which moves by `heading` each frame."""
    if abs(heading) < MIN_HEADING:
        return 0
    behind = round(cmath.phase(-heading) / math.tau * len(_AROUND))
    return sum(1 << _AROUND[(behind + turn) % len(_AROUND)] for turn in (-1, 0, 1))


def window_about(
    situation: Situation,
    width: float,
    height: float,
    shear: float = 0.0,
    border_scale: float = 1.0,
    min_border: int = MIN_BORDER,
) -> Window:
    """A window whose target region is `width` by `height` about the expected position, and moves with it.

    `border_scale` makes the border thinner than usual, down to one pixel.
    """
    centre = situation.expected.position
    border = max(round(border_scale * clamp(BORDER_SHARE * math.sqrt(width * height), min_border, MAX_BORDER)), 1)
    across, down = (math.ceil(min(side, MAX_SIDE)) + 2 * border for side in (width, height))
    y = round(centre.imag - down / 2)
    x = round(centre.real - across / 2 + shear * (max(y, 0) + 0.5 - centre.imag))
    vx, vy = velocity_registers(situation)
    return Window(x, y, across, down, vx, vy, round(shear * (1 << SHEAR_FRACTION_BITS)), border)


def reaches_border(figures: Figures, window: Window, age: int) -> bool:
    """Whether the target's extent meets the edge of the target region."""
    first_row = moved(window.y, window.vy, age)
    sheared = (figures.position.imag - max(first_row, 0)) * window.shear / (1 << SHEAR_FRACTION_BITS)
    dx = figures.position.real - (moved(window.x, window.vx, age) + sheared + window.width / 2)
    dy = figures.position.imag - (first_row + window.height / 2)
    across = figures.breadth if window.shear else figures.width
    return (
        max(2 * abs(dx) + across - window.width, 2 * abs(dy) + figures.height - window.height) > -2 * window.border - 1
    )


def target_area(window: Window) -> int:
    return max(window.width - 2 * window.border, 1) * max(window.height - 2 * window.border, 1)
