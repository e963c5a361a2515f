"""A thumbnail at the target's own scale, with its background taken away."""

import copy
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from theodolite.link.bodies import Cells
from theodolite.motion.bounds import clamp

Image = NDArray[np.float32]

MEDIAN_SHARE, MEDIAN_PAD = 0.8, 3  # the median's radius: of the target's size, and squares more
SMOOTH = 0.7
SATURATION = 1.5  # of the target's contrast
EDGE_WEIGHT = 2.0

# Each pair is for a spot, then for a shape. A spot is known by its strength, a shape by its edges, however faint.
SIDES = 5, 13
LEVEL_WEIGHTS = 0.7, 0.45
FLATTENING = 2.0, 10.0


class Scene:
    """One of its pixels is `zoom` pixels of the picture. `side` and `contrast` are the target's, in the picture."""

    def __init__(self, thumbnail: Cells, zoom: float, side: float, contrast: float = 1.0) -> None:
        self.thumbnail, self.zoom, self.contrast = thumbnail, zoom, contrast
        self._shapeliness = clamp((side - SIDES[0]) / (SIDES[1] - SIDES[0]), 0, 1)
        # A median leaves out what is smaller than its window, and follows horizons and cloud edges.
        window = 2 * int(min(MEDIAN_SHARE * side / thumbnail.pitch + MEDIAN_PAD, max(thumbnail.values.shape))) + 1
        median = cv2.medianBlur(thumbnail.values, window)
        # A target beside an edge moves the median's edge by a square, so its neighbours' levels are background too.
        background = cv2.min(cv2.max(thumbnail.values, cv2.erode(median, None)), cv2.dilate(median, None))
        self._raw = cv2.subtract(thumbnail.values, background, dtype=cv2.CV_32F)

    def zoomed(self, factor: float) -> Self:
        other = copy.copy(self)
        other.zoom *= factor
        for name in ("detail", "features"):
            vars(other).pop(name, None)
        return other

    def to_picture(self, index: complex) -> complex:
        return self.thumbnail.corner + (index + 0.5 + 0.5j) * self.zoom

    def to_index(self, position: complex) -> complex:
        return (position - self.thumbnail.corner) / self.zoom - (0.5 + 0.5j)

    @cached_property
    def detail(self) -> Image:
        """In grey levels above or below the background."""
        detail, scale = self._raw, max(self.thumbnail.pitch / self.zoom, 1 / min(self._raw.shape))
        if scale != 1:
            method = cv2.INTER_AREA if scale < 0.7 else cv2.INTER_LINEAR
            detail = cv2.resize(detail, None, fx=scale, fy=scale, interpolation=method)
        return cv2.GaussianBlur(detail, (3, 3), SMOOTH)

    @cached_property
    def features(self) -> Image:
        """Contrast, edge strength and two of edge direction. Only the first changes sign with the background.

        Contrast saturates near the target's own, so that a bright pole beside it does not drown it.
        """
        level_weight, flattening = (
            spot + (shape - spot) * self._shapeliness for spot, shape in (LEVEL_WEIGHTS, FLATTENING)
        )
        level = np.tanh(self.detail / np.float32(SATURATION * self.contrast))
        gx, gy = (cv2.Sobel(level, -1, dx, 1 - dx, ksize=1, scale=0.5) for dx in (1, 0))
        strength = np.sqrt(gx * gx + gy * gy)  # cv2.magnitude's last bit depends on memory alignment
        local = cv2.blur(strength, (7, 7))
        gain = EDGE_WEIGHT * (1 + 0.1 * flattening) / (1 + flattening * local)
        turn = gain / (strength + 1e-3)
        return cv2.merge(
            [level_weight * level, gain * (strength - local), (gx * gx - gy * gy) * turn, 2 * gx * gy * turn]
        )
