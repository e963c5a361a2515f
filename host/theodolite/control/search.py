"""The pattern that the mount flies about a path when the target is not on it."""

import cmath
import math

from theodolite.sky.chart import Path, stretch

PITCH = 0.5  # fields of view between the turns of the spiral
SPEED = 1.0  # fields of view a second, along it
LAP_S = 10.0  # then it starts again from the middle


def spiral(path: Path, start_s: float, field_deg: float) -> Path:
    def place(time_s: float) -> complex:
        angle = math.sqrt(2 * math.tau * SPEED / PITCH * (max(time_s - start_s, 0) % LAP_S))
        centre = path(time_s)
        return centre + cmath.rect(PITCH * angle / math.tau * field_deg * stretch(centre), angle)

    return place
