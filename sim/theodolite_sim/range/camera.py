"""A camera on the head, and one exposure through it."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from theodolite_sim.picture import Picture, Plane
from theodolite_sim.range.head import Vector
from theodolite_sim.scenes import HEIGHT, WIDTH, Outline

COARSE = 4  # sky, cloud and smoke are worked out for squares of this side
NOISE = 2.0  # grey levels
MIDDLE = complex(WIDTH, HEIGHT) / 2

Layer = NDArray[np.float32]
Shade = tuple[float, float, float]  # Y, Cb and Cr


@dataclass(frozen=True)
class Lens:
    field_deg: float
    roll_deg: float = 0.0  # clockwise, from behind
    mirrored: bool = False
    distortion: float = 0.0
    blur: float = 0.7  # the deviation of a point's image, in pixels

    @property
    def focal(self) -> float:
        return WIDTH / 2 * (1 + self.distortion) / math.tan(math.radians(self.field_deg) / 2)

    def project(self, vectors: Vector) -> NDArray[np.complex128]:
        """From the camera's right, down and forward, to pixels."""
        slope = (vectors[..., 0] + 1j * vectors[..., 1]) / np.maximum(vectors[..., 2], 1e-9)
        offset = straight = slope * cmath.rect(self.focal, -math.radians(self.roll_deg))
        for _ in range(10 if self.distortion else 0):
            offset = straight / (1 + self.distortion * np.minimum(abs(offset) / (WIDTH / 2), 2) ** 2)
        return MIDDLE + (-offset.conjugate() if self.mirrored else offset)


@lru_cache(maxsize=2)
def coarse_rays(lens: Lens) -> Layer:
    """Right, down and forward, for each coarse square."""
    y, x = (np.mgrid[: HEIGHT // COARSE, : WIDTH // COARSE] + 0.5) * COARSE
    offset = (x - WIDTH / 2) * (-1 if lens.mirrored else 1) + 1j * (y - HEIGHT / 2)
    offset *= (1 + lens.distortion * (abs(offset) / (WIDTH / 2)) ** 2) * cmath.rect(1, math.radians(lens.roll_deg))
    rays = np.array([offset.real, offset.imag, np.full(x.shape, lens.focal)])
    return (rays / np.linalg.norm(rays, axis=0)).astype(np.float32)


class Sprite(NamedTuple):
    area: tuple[slice, slice]
    cover: Layer
    shade: Shade


def _enlarged(coarse: Layer) -> Layer:
    return cv2.resize(coarse, (WIDTH, HEIGHT), interpolation=cv2.INTER_LINEAR)


def _filled(parts: Sequence[Outline], side: int, fine: int) -> tuple[Layer, complex]:
    """Returns the polygons' cover of a square, and their centre of area. They are drawn `fine` times larger."""
    points = [(part * fine - (0.5 + 0.5j)) * 16 for part in parts]
    polygons = [np.round(np.c_[each.real, each.imag]).astype(np.int32) for each in points]
    pixels = np.vstack(polygons) // (16 * fine)
    (left, top), (right, bottom) = np.maximum(pixels.min(axis=0) - 1, 0), np.minimum(pixels.max(axis=0) + 2, side)
    canvas = np.zeros(((bottom - top) * fine, (right - left) * fine), np.uint8)  # most of the square is empty
    for polygon in polygons:
        cv2.fillPoly(canvas, [(polygon - 16 * fine * np.array([left, top])).astype(np.int32)], 255, shift=4)
    moments, cover = cv2.moments(canvas, binaryImage=True), np.zeros((side, side), np.float32)
    cover[top:bottom, left:right] = cv2.resize(canvas, (right - left, bottom - top), interpolation=cv2.INTER_AREA)
    sums = complex(moments["m10"], moments["m01"]) + fine * moments["m00"] * complex(left, top)
    return cover / 255, (sums / moments["m00"] + 0.5 + 0.5j) / fine


class Exposure:
    """Back to front: the `backdrop`, the sprites, and a `veil` of cloud or smoke. The first and last are coarse."""

    backdrop: Sequence[Layer]  # Y, Cb and Cr

    def __init__(self, lens: Lens, times: Sequence[float], attitudes: Sequence[Vector]) -> None:
        """`times` are spread evenly over the exposure."""
        self.lens, self.times, self._attitudes = lens, times, np.array(attitudes)
        self.time_s, self.attitude = times[len(times) // 2], self._attitudes.mean(axis=0)
        self.veil: tuple[Layer, Layer] | None = None  # its cover and its luma
        self._sprites: list[Sprite] = []
        self._in_front: Sprite | None = None
        rays = coarse_rays(lens)
        self.rays = (self.attitude.T.astype(np.float32) @ rays.reshape(3, -1)).reshape(rays.shape)

    def project(self, vectors: Vector) -> NDArray[np.complex128]:
        return self.lens.project(vectors @ self.attitude.T)

    def trace(self, vectors: Vector) -> NDArray[np.complex128]:
        """Where a thing is in the picture at each of the `times`, given its place at each, or its one place."""
        return self.lens.project((self._attitudes @ vectors[..., None])[..., 0])

    def _smear(self, offsets: NDArray[np.complex128], corner: complex, rows: int, columns: int) -> Layer:
        """The blurred image of a point that visits each of `offsets`."""
        across, down = (
            np.exp(-0.5 * ((np.arange(count) + 0.5 + start - places[:, None]) / self.lens.blur) ** 2)
            for count, start, places in ((columns, corner.real, offsets.real), (rows, corner.imag, offsets.imag))
        )
        image = down.T @ across
        return (image / max(image.sum(), 1e-12)).astype(np.float32)

    def _reach(self, trace: NDArray[np.complex128]) -> int:
        return math.ceil(min(3 * self.lens.blur + float(abs(trace - trace.mean()).max()), 40))

    def _add(self, left: int, top: int, cover: Layer, shade: Shade) -> Sprite | None:
        cover = cover[max(-top, 0) : max(HEIGHT - top, 0), max(-left, 0) : max(WIDTH - left, 0)]
        if not cover.size:
            return None
        left, top = max(left, 0), max(top, 0)
        self._sprites.append(Sprite(np.s_[top : top + cover.shape[0], left : left + cover.shape[1]], cover, shade))
        return self._sprites[-1]

    def point(self, trace: NDArray[np.complex128], area: float, shade: Shade) -> Sprite | None:
        """Something too small to have a shape, which would cover `area` pixels."""
        reach, middle = self._reach(trace), complex(trace.mean())
        left, top = round(middle.real) - reach, round(middle.imag) - reach
        return self._add(left, top, area * self._smear(trace, complex(left, top), 2 * reach, 2 * reach), shade)

    def shape(self, trace: NDArray[np.complex128], parts: Sequence[Outline], shade: Shade) -> Sprite | None:
        """Polygons about a moving point, which becomes their centre of area."""
        reach, middle = self._reach(trace), complex(trace.mean())
        size = max(float(abs(part).max()) for part in parts)
        if abs(middle - MIDDLE) > WIDTH + size or size > WIDTH:
            return None
        half, fine = math.ceil(1.5 * size) + reach + 1, min(max(round(96 / size), 2), 24)
        cover, centre = _filled([part + half * (1 + 1j) for part in parts], 2 * half, fine)
        corner = complex(round((middle - centre).real), round((middle - centre).imag))
        side = 2 * reach + 1
        kernel = self._smear(corner + centre - trace, -(reach + 0.5) * (1 + 1j), side, side)
        return self._add(int(corner.real), int(corner.imag), cv2.filter2D(cover, -1, kernel), shade)

    def hide_behind(self, sprite: Sprite | None) -> None:
        """Counts a sprite that was drawn after the target as hiding it."""
        self._in_front = sprite

    def visible(self, sprite: Sprite | None) -> float:
        """The share of it that the veil, and anything in front of it, let through."""
        if sprite is None or not sprite.cover.any():
            return 0.0
        if self.veil is None and self._in_front is None:
            return 1.0
        hidden = np.zeros((HEIGHT, WIDTH), np.float32) if self.veil is None else _enlarged(self.veil[0])
        if self._in_front:
            hidden[self._in_front.area] += (1 - hidden[self._in_front.area]) * self._in_front.cover
        return 1 - float((hidden[sprite.area] * sprite.cover).sum() / sprite.cover.sum())

    @cached_property
    def _clear(self) -> Layer | None:
        return None if self.veil is None else _enlarged(1 - self.veil[0])

    def _plane(self, channel: int) -> Layer:
        plane = _enlarged(self.backdrop[channel]) if self.veil is None else self._veiled(channel)
        clear = self._clear
        behind = plane if clear is None else _enlarged(self.backdrop[channel])
        for area, cover, shade in self._sprites:
            change = (shade[channel] - behind[area]) * cover
            behind[area] += change
            if clear is not None:
                plane[area] += change * clear[area]
        return plane

    def _veiled(self, channel: int) -> Layer:
        assert self.veil
        cover, luma = self.veil
        return _enlarged(self.backdrop[channel] + cover * ((128 if channel else luma) - self.backdrop[channel]))

    def picture(self, noise: Layer) -> Picture:
        def chroma() -> tuple[Plane, Plane]:
            return cv2.convertScaleAbs(self._plane(1)), cv2.convertScaleAbs(self._plane(2))

        return Picture(cv2.add(self._plane(0), noise, dtype=cv2.CV_8U), chroma)


class Grain:
    """Fresh noise for each frame would take longer than the rest of it, so each takes a random cut of one sheet."""

    def __init__(self, rng: Generator) -> None:
        self._rng, self._sheet = rng, NOISE * rng.standard_normal(4 * WIDTH * HEIGHT, np.float32)

    def __call__(self) -> Layer:
        start = self._rng.integers(3 * WIDTH * HEIGHT)
        return self._sheet[start : start + WIDTH * HEIGHT].reshape(HEIGHT, WIDTH)
