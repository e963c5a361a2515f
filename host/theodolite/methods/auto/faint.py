"""Finds a point that is barely above the noise. A matched filter does that better than the network can."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from theodolite.methods.auto.matcher import Match, Thumbnail
from theodolite.methods.auto.views import part_about, spot_contrast

SPOT_SIGMA = 0.9  # squares; the blur of a point
FAINT = 8  # times the noise; a bolder point is better left to the network, which can tell it from a star
MAX_SCORE = 6.5  # the filter knows nothing of clutter, so it is never as sure as the network can be


def _responses(thumbnail: Thumbnail) -> NDArray[np.float32]:
    return spot_contrast(thumbnail.image, SPOT_SIGMA, 3 * SPOT_SIGMA)


class FaintPoint:
    def __init__(self) -> None:
        self._response = 0.0  # the target's own, lately; negative if it is dark

    def learn(self, match: Match) -> None:
        if match.thumbnail.step != 1:
            return
        about, _ = part_about(_responses(match.thumbnail), match.view.centre, 1.5 + 1.5j)
        if about.size:
            self._response += (float(max(about.min(), about.max(), key=abs)) - self._response) / 3

    def find(self, thumbnail: Thumbnail, near: complex, reach: float, size: complex) -> Match | None:
        """The best spot within `reach`. Its score is the log likelihood ratio of the target against noise alone."""
        if thumbnail.step != 1 or not thumbnail.shows(near):
            return None
        responses = _responses(thumbnail) * math.copysign(1, self._response)
        about, corner = part_about(responses, near - thumbnail.corner, reach * (1 + 1j))
        _, found, _, (x, y) = cv2.minMaxLoc(about)
        own, noise = abs(self._response), 1.48 * float(np.median(abs(responses))) + 0.1
        if own > FAINT * noise or not own / 2 < found < 2 * own:
            return None
        summit, corner = part_about(responses, corner + complex(x + 0.5, y + 0.5), 1.5 + 1.5j)
        rows, columns = np.indices(summit.shape) + 0.5
        centre = corner + complex(np.average(columns + 1j * rows, weights=np.maximum(summit - found / 2, 0)))
        return Match(thumbnail.corner + centre, size, min(own * (found - own / 2) / noise**2, MAX_SCORE), thumbnail)
