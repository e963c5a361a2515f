"""A chip at the target's own scale, with its background taken away."""

from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from theodolite.link.bodies import Cells

Image = NDArray[np.float32]

SMOOTH = 0.7
FORM_FROM, FORM_SPAN, SPOT_FLATTEN, SPOT_LEVEL = 5, 8, 2.0, 0.7
FLATTEN = 10.0
LEVEL_WEIGHT = 0.45
GRADIENT_WEIGHT, DIRECTION_WEIGHT = 2.0, 2.0
SATURATION = 1.5


class Scene:
    """One of its pixels is `zoom` pixels of the picture. `span` is the target's size in the picture."""

    def __init__(self, chip: Cells, zoom: float, span: float, contrast: float) -> None:
        self.chip, self.zoom, self.contrast = chip, zoom, contrast
        self._form = min(max((span - FORM_FROM) / FORM_SPAN, 0), 1)
        # A median leaves out what is smaller than its window, and follows horizons and cloud edges exactly.
        window = 2 * int(MEDIAN_SHARE * span / chip.pitch + MEDIAN_PAD) + 1
        self._raw = cv2.subtract(chip.values, cv2.medianBlur(chip.values, window), dtype=cv2.CV_32F)

    @cached_property
    def detail(self) -> Image:
        return cv2.GaussianBlur(self.resampled(self._raw, self.chip.pitch), (3, 3), SMOOTH)

    def zoomed(self, factor: float) -> "Scene":
        other = Scene.__new__(Scene)
        other.chip, other.zoom, other.contrast, other._raw = self.chip, self.zoom * factor, self.contrast, self._raw
        other._form = self._form
        return other

    def resampled(self, values: NDArray, pitch: float) -> Image:
        scale = pitch / self.zoom
        if scale == 1:
            return values
        return cv2.resize(values, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 0.7 else cv2.INTER_LINEAR)

    def to_picture(self, index: complex) -> complex:
        return self.chip.corner + (index + 0.5 + 0.5j) * self.zoom

    def to_index(self, position: complex) -> complex:
        return (position - self.chip.corner) / self.zoom - (0.5 + 0.5j)

    @cached_property
    def features(self) -> Image:
        """Contrast, edge strength and edge direction. Only the first changes sign with the background.

        Contrast saturates near the target's own, so that a bright pole beside it does not drown it.
        """
        level = np.tanh(self.detail / np.float32(SATURATION * self.contrast))
        gx, gy = (cv2.Sobel(level, -1, dx, 1 - dx, ksize=1, scale=0.5) for dx in (1, 0))
        strength = cv2.magnitude(gx, gy)
        local = cv2.blur(strength, (7, 7))
        flatten = SPOT_FLATTEN + (FLATTEN - SPOT_FLATTEN) * self._form
        gain = (1 + 0.1 * flatten) / (1 + flatten * local)
        turn = DIRECTION_WEIGHT * gain / (strength + 1e-3)
        edges = GRADIENT_WEIGHT * gain * (strength - local)
        return cv2.merge([level * (SPOT_LEVEL + (LEVEL_WEIGHT - SPOT_LEVEL) * self._form), edges, (gx * gx - gy * gy) * turn, 2 * gx * gy * turn])

MEDIAN_SHARE, MEDIAN_PAD = 0.8, 3
