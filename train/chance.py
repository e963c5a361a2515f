"""Random numbers, colours and textures for the renderer."""

import cmath
import math
import random
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from theodolite_sim.scenes import texture

Layer = NDArray[np.float32]
SHEET_SIDE = 512


@cache
def _sheet(grain: int) -> Layer:
    """Fresh noise for each use would take most of the renderer's time, so pieces are cut from a few sheets."""
    rng = np.random.default_rng(grain)
    if grain == 1:
        return rng.standard_normal((SHEET_SIDE, SHEET_SIDE), np.float32)
    return texture(rng, SHEET_SIDE, SHEET_SIDE, grain)


class Chance(random.Random):
    def happens(self, probability: float) -> bool:
        return self.random() < probability

    def spread(self, low: float, high: float) -> float:
        """Evenly spread on a logarithmic scale."""
        return low * (high / low) ** self.random()

    def factor(self, sigma: float) -> float:
        return math.exp(self.gauss(0, sigma))

    def point(self, reach: float) -> complex:
        return complex(self.uniform(-reach, reach), self.uniform(-reach, reach))

    def jitter(self, sigma: float) -> complex:
        return complex(self.gauss(0, sigma), self.gauss(0, sigma))

    def heading(self) -> complex:
        return cmath.rect(1, self.uniform(0, math.tau))

    def colour(self, low: float = 10, high: float = 250, vivid: float = 0.35) -> Layer:
        """RGB. Most things out of doors are nearly grey, and a share `vivid` of them are not."""
        tint = 0.6 if self.happens(vivid) else 0.08
        level = self.uniform(low, high)
        return np.array([min(level * self.factor(tint), 255) for _ in range(3)], np.float32)

    def near(self, *rgb: float, sigma: float = 0.1) -> Layer:
        level = self.factor(2 * sigma)
        return np.array([min(part * level * self.factor(sigma), 255) for part in rgb], np.float32)

    def noise(self, rows: int, columns: int, grain: int = 1) -> Layer:
        """Of deviation 1, with features from `grain` pixels down."""
        top, left = self.randrange(SHEET_SIDE - rows + 1), self.randrange(SHEET_SIDE - columns + 1)
        return _sheet(grain)[top : top + rows, left : left + columns]


def fill(canvas: NDArray, corners: NDArray[np.complex128] | list[complex], colour: Layer | float) -> None:
    points = (np.asarray(corners, complex).view(float).reshape(-1, 2) * 16).astype(np.int32)
    cv2.fillPoly(canvas, [points], np.atleast_1d(colour).tolist(), shift=4)


def rod(start: complex, end: complex, width: float, end_width: float | None = None) -> list[complex]:
    """The corners of a straight bar."""
    side = 0.5j * (end - start) / max(abs(end - start), 1e-9)
    far = side * (width if end_width is None else end_width)
    return [start - side * width, start + side * width, end + far, end - far]


def oval(centre: complex, size: complex, turn: complex = 1) -> NDArray[np.complex128]:
    return centre + turn * (size.real * _CIRCLE.real + 1j * size.imag * _CIRCLE.imag)


_CIRCLE = 0.5 * np.exp(1j * np.linspace(0, math.tau, 20, endpoint=False))


def cover(canvas: Layer, opacity: Layer, colour: Layer) -> None:
    """Lays a colour, or a picture, over the canvas."""
    canvas += (colour - canvas) * cv2.merge([opacity] * 3)
