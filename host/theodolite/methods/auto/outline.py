"""Finds the last fraction of a pixel, and the orientation, from the pixels inside a match's box."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from theodolite.methods.auto.matcher import Match
from theodolite.methods.figures import PIXEL_VARIANCE, long_axis

MARGIN = 1.5  # squares about the box, which the target may spill into
CLEAR_CONTRAST = 5.0  # times the surround's own variation
LEVEL = 0.25  # of the target's contrast: fainter pixels are outside it, and those twice as bold are wholly inside
MAX_SHIFT = 0.15  # of the box


class Outline(NamedTuple):
    centre: complex  # of its area
    orientation_deg: float
    elongation: float


def outline_of(match: Match) -> Outline | None:
    """None unless the target stands clear of its surround."""
    image, centre, size, step = match.view
    low, high = centre - size / 2 - MARGIN * (1 + 1j), centre + size / 2 + MARGIN * (1 + 1j)
    left, top = max(round(low.real) - 1, 0), max(round(low.imag) - 1, 0)
    part = image[top : max(round(high.imag) + 1, 0), left : max(round(high.real) + 1, 0), 0].astype(np.float32)
    if min(part.shape) < 5:  # OpenCV would take two columns for a list of points
        return None
    rim = np.sort(np.concatenate([part[0], part[-1], part[:, 0], part[:, -1]]))
    darker, surround, brighter = (float(rim[share * len(rim) // 6]) for share in (1, 3, 5))
    contrast = part[1:-1, 1:-1] - surround
    least, most, _, _ = cv2.minMaxLoc(contrast)
    # A flame or a trail runs on out of the box, and a body does not.
    bright, dark = most - (float(rim[-2]) - surround), -least - (surround - float(rim[1]))
    peak = most if bright > dark else -least
    if max(bright, dark) < CLEAR_CONTRAST * max(brighter - darker, 1) / 2:
        return None
    height = (
        abs(contrast) if min(bright, dark) > 2 * LEVEL * max(bright, dark) else contrast if bright > dark else -contrast
    )
    moments = cv2.moments(np.clip(height - LEVEL * peak, 0, 2 * LEVEL * peak))
    x, y, xx, xy, yy = (moments[name] / moments["m00"] for name in ("m10", "m01", "mu20", "mu11", "mu02"))
    shift = complex(left + x + 1.5, top + y + 1.5) - centre
    if math.hypot(shift.real / (size.real + 4), shift.imag / (size.imag + 4)) > MAX_SHIFT:
        return None
    lean, length, breadth = long_axis(xx + PIXEL_VARIANCE, xy, yy + PIXEL_VARIANCE)
    return Outline(match.position + step * shift, lean, length / breadth)
