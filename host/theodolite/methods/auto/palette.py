"""The target's colours, or grey levels, against those around it. They survive changes of shape."""

import cv2
import numpy as np
from numpy.typing import NDArray

from theodolite.link.bodies import Cells
from theodolite.methods.auto.scene import Image, Scene

RATE = 0.06
INNER, OUTER = 0.75, 1.7  # of the target's size
MAX_WEIGHT, MIN_SEPARATION, FULL_SEPARATION = 0.75, 0.25, 0.6
BINS = 8 * 16 * 16

_CHROMA_LEVELS = np.clip((np.arange(256) - 128 + 3) // 6 + 8, 0, 15)


def _values(chip: Cells) -> tuple[NDArray[np.intp], int]:
    """A bin for each square, and the squares' pitch."""
    if chip.chroma is None:
        return chip.values.astype(np.intp) >> 3, chip.pitch
    cb, cr = _CHROMA_LEVELS.take(chip.chroma)
    return (chip.values[1::2, 1::2] >> 5).astype(np.intp) << 8 | cb << 4 | cr, 2 * chip.pitch


class Palette:
    def __init__(self) -> None:
        self._counts = np.zeros((2, BINS), np.float32)  # inside and around
        self._lessons = 0
        self.separation = 0.0  # how much more like the target its inside is than its surround

    @property
    def weight(self) -> float:
        return MAX_WEIGHT * min(max((self.separation - MIN_SEPARATION) / (FULL_SEPARATION - MIN_SEPARATION), 0), 1)

    def _likeness(self, values: NDArray[np.intp]) -> Image:
        inside, around = self._counts[0].take(values), self._counts[1].take(values)
        return inside / (inside + around + 1e-3)

    def match(self, scene: Scene, size: complex) -> Image:
        """About 1 where the scene is coloured as the target and its surround usually are, and 0 where it is plain."""
        values, pitch = _values(scene.chip)
        likeness = cv2.resize(self._likeness(values), scene.detail.shape[::-1])
        inner, outer = (
            cv2.blur(likeness, (round(share * size.real) | 1, round(share * size.imag) | 1), borderType=cv2.BORDER_CONSTANT)
            for share in (INNER, OUTER)
        )
        ring = (outer * OUTER**2 - inner * INNER**2) / (OUTER**2 - INNER**2)
        return np.minimum((inner - ring) / self.separation, 1.1)

    def learn(self, chip: Cells, position: complex, size: complex) -> None:
        values, pitch = _values(chip)
        centre = (position - chip.corner) / pitch - (0.5 + 0.5j)
        rows, columns = np.ogrid[: values.shape[0], : values.shape[1]]
        out = 2 * pitch * np.maximum(abs(columns - centre.real) / size.real, abs(rows - centre.imag) / size.imag)
        inside, around = values[out <= INNER], values[(out > 1.1) & (out < 3)]
        if len(inside) < 4 or len(around) < 4:
            return
        self._lessons += 1
        rate = max(RATE, 1 / self._lessons)
        for counts, seen in zip(self._counts, (inside, around), strict=True):
            counts += rate * (np.bincount(seen, minlength=BINS) / len(seen) - counts)
        ring = values[(out > INNER) & (out <= OUTER)]
        if len(ring):
            self.separation += rate * (float(self._likeness(inside).mean() - self._likeness(ring).mean()) - self.separation)
