"""The target's colours, or grey levels, against those around it. They survive changes of shape."""

import cv2
import numpy as np
from numpy.typing import NDArray

from theodolite.link.bodies import Cells
from theodolite.methods.auto.scene import Image, Scene
from theodolite.motion.bounds import clamp

RATE = 0.04
INNER, OUTER = 0.75, 1.7  # of the target's size
MAX_WEIGHT, MIN_SEPARATION, FULL_SEPARATION = 0.75, 0.2, 0.55
LEVELS = 32
CHROMA_STEP = 3
UNSEEN = 2e-3
LUMA_POWER = 0.5

_CHROMA_LEVELS = np.clip((np.arange(256) - 128) // CHROMA_STEP + LEVELS // 2, 0, LEVELS - 1)


def _bins(thumbnail: Cells) -> tuple[list[NDArray[np.intp]], int]:
    """For each square its bin of luma and, in colour, of chroma; and the squares' pitch."""
    luma = thumbnail.values.astype(np.intp) * LEVELS >> 8
    if thumbnail.chroma is None:
        return [luma], thumbnail.pitch
    cb, cr = _CHROMA_LEVELS.take(thumbnail.chroma)
    return [luma[1::2, 1::2], cb * LEVELS + cr], 2 * thumbnail.pitch


class Palette:
    """Luma and chroma are counted apart and smoothed, so that a few pixels are enough to learn from."""

    def __init__(self) -> None:
        self._shares = [np.zeros((2, LEVELS, 1)), np.zeros((2, LEVELS, LEVELS))]  # inside and around
        self._odds = [np.ones(shares[0].size, np.float32) for shares in self._shares]
        self._taught = False
        self._separation = 0.0  # how much more like the target its inside is than its surround

    @property
    def weight(self) -> float:
        """How far a match of colours can stand in for one of shape."""
        return MAX_WEIGHT * clamp((self._separation - MIN_SEPARATION) / (FULL_SEPARATION - MIN_SEPARATION), 0, 1)

    def _likeness(self, bins: list[NDArray[np.intp]]) -> Image:
        odds = self._odds[0].take(bins[0])
        if len(bins) > 1:
            odds = odds**LUMA_POWER * self._odds[1].take(bins[1])
        return odds / (1 + odds)

    def match(self, scene: Scene, size: complex) -> Image:
        """About 1 where the scene is coloured as the target and its surround usually are, and 0 where it is plain."""
        likeness = cv2.resize(self._likeness(_bins(scene.thumbnail)[0]), scene.detail.shape[::-1])
        inner, outer = (
            cv2.blur(
                likeness, (round(share * size.real) | 1, round(share * size.imag) | 1), borderType=cv2.BORDER_REPLICATE
            )
            for share in (INNER, OUTER)
        )
        ring = (outer * OUTER**2 - inner * INNER**2) / (OUTER**2 - INNER**2)
        return np.minimum((inner - ring) / self._separation, 1.1)

    def learn(self, thumbnail: Cells, position: complex, size: complex) -> None:
        bins, pitch = _bins(thumbnail)
        centre = (position - thumbnail.corner) / pitch - (0.5 + 0.5j)
        rows, columns = (np.arange(side) for side in bins[0].shape)
        out = (
            2 * pitch * np.maximum(abs(columns - centre.real) / size.real, abs(rows[:, None] - centre.imag) / size.imag)
        )
        inside, ring, around = out <= INNER, (out > INNER) & (out <= OUTER), (out > 1.1) & (out < 4)
        if min(map(np.count_nonzero, (inside, ring, around))) < 4:
            return
        rate, self._taught = RATE if self._taught else 1.0, True
        if rate < 1 and self.weight:
            # Where the colours no longer fit, the tracker is more likely wrong than they are.
            likeness = self._likeness(bins)
            rate *= clamp(float(likeness[inside].mean() - likeness[ring].mean()) / self._separation, 0.2, 1) ** 2
        for plane, shares, odds in zip(bins, self._shares, self._odds, strict=False):
            for learned, where in zip(shares, (inside, around), strict=True):
                seen = np.bincount(plane[where], minlength=learned.size).reshape(learned.shape)
                learned += rate * (cv2.GaussianBlur(seen / seen.sum(), (3, 3), 0.7) - learned)
            odds[:] = ((shares[0] + UNSEEN / 4) / (shares[1] + UNSEEN)).ravel()
        likeness = self._likeness(bins)
        self._separation += rate * (float(likeness[inside].mean() - likeness[ring].mean()) - self._separation)
