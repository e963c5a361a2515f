"""Finds the last fraction of a pixel, and the orientation, from the pixels about a match's box."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from theodolite.methods.auto.matcher import Match
from theodolite.methods.auto.views import part_about
from theodolite.methods.figures import PIXEL_VARIANCE, long_axis

SLACK = 0.2  # the share of its size by which the matcher's box may be wrong
MIN_CONTRAST = 6  # grey levels, and times the noise


class Outline(NamedTuple):
    """In pixels."""

    centre: complex  # of its area
    size: complex
    area: float
    orientation_deg: float
    elongation: float


def outline_of(match: Match) -> Outline | None:
    """None unless one shape stands clear of its surround, and is about as large as the match and in its place."""
    image, centre, size, step = match.view
    part, corner = part_about(image[..., 0], centre, size * (0.5 + SLACK) + (5 + 5j))
    inside, _ = part_about(part, centre - corner, size / 2 + (1 + 1j))
    if min(part.shape) < 3 or not inside.size:
        return None
    rim = np.sort(np.concatenate([part[0], part[-1], part[:, 0], part[:, -1]])).tolist()
    surround, (least, most, _, _) = rim[len(rim) // 2], cv2.minMaxLoc(inside)
    # A flame, a trail or a cloud runs on over the rim, and a body does not.
    peak = most - surround if most - rim[-2] > rim[1] - least else least - surround
    noise = cv2.norm(part[0, 1:], part[0, :-1], cv2.NORM_L1) / part.shape[1]
    if abs(peak) < MIN_CONTRAST * max(noise, 1):
        return None
    # A square counts as empty up to a third of the contrast, and as full from two thirds.
    cover = cv2.addWeighted(part, 3 * 255 / peak, part, 0, -255 * (3 * surround / peak + 1))
    count, labels = cv2.connectedComponents(cover)
    own = np.bincount(part_about(labels, centre - corner, size / 2 + (1 + 1j))[0].ravel(), minlength=count) > 0
    cover *= own[labels]
    x, y, width, height = cv2.boundingRect(cover)
    if not (x and y and x + width < part.shape[1] and y + height < part.shape[0]):
        return None
    moments = cv2.moments(cover)
    across, down, xx, xy, yy = (moments[name] / moments["m00"] for name in ("m10", "m01", "mu20", "mu11", "mu02"))
    shift = corner + complex(across + 0.5, down + 0.5) - centre
    if math.hypot(shift.real / (size.real + 4), shift.imag / (size.imag + 4)) > SLACK:
        return None
    lean, length, breadth = long_axis(xx + PIXEL_VARIANCE, xy, yy + PIXEL_VARIANCE)
    area = moments["m00"] / 255 * step**2
    return Outline(match.position + step * shift, step * complex(width, height), area, lean, length / breadth)


class Shape:
    """Carries the target's outline through the frames that show none, and notices when a part of it is hidden."""

    def __init__(self) -> None:
        self.offset = 0j  # from the match's centre to the outline's
        self.orientation_deg, self.elongation = 0.0, 1.0
        self.hidden = 0.0  # the share of its area that has gone too suddenly for it to have turned or receded
        self.is_emerging = False  # it has been lost, and is still growing towards its former area
        self.whole_size = 0j  # as it last was with no part hidden, if that was lately
        self._area = self._latest_area = 0.0

    @property
    def is_clear(self) -> bool:
        return self._latest_area > 0

    def lose(self) -> None:
        self.is_emerging, self._latest_area = True, 0.0

    def update(self, match: Match) -> Outline | None:
        outline = outline_of(match)
        area = outline.area if outline else 0.0
        if self.is_emerging and not self._latest_area * (1 + SLACK / 4) < area < self._area * (1 - SLACK / 2):
            self.is_emerging, self._area = False, area  # it may have turned while it was unseen
        self._latest_area = area
        self.whole_size *= 1 - SLACK / 20
        if outline is None:
            self.offset, self.hidden = (1 - SLACK) * self.offset, (1 - SLACK) * self.hidden
            return None
        self.offset = outline.centre - match.position
        self.orientation_deg, self.elongation = outline.orientation_deg, outline.elongation
        self.hidden = max(1 - SLACK / 2 - area / max(self._area, 1), 0)
        self._area += 0 if self.is_emerging else SLACK / 2 * (area - self._area)
        self.whole_size = self.whole_size if self.hidden else outline.size
        return outline
