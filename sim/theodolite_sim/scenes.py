"""Rendered pictures whose truth is known. Positions are complex numbers, x + iy, in pixels."""

import cmath
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from theodolite_sim.picture import Picture, Plane

WIDTH, HEIGHT, FPS = 640, 480, 60
OVERSAMPLE = 8

Canvas = NDArray[np.float32]  # RGB, from 0 to 255
Outline = NDArray[np.complex128]  # upright, one unit long, about its centre of area
Colour = float | Sequence[float]


def rectangle(elongation: float) -> Outline:
    return np.array([-1, 1, 1, -1]) / (2 * elongation) + np.array([-1, -1, 1, 1]) * 0.5j


SHAPES: dict[str, Outline] = {
    "triangle": np.array([-2j / 3, 0.5 + 1j / 3, -0.5 + 1j / 3]),
    "cross": np.concatenate([np.array([-0.14 - 0.5j, 0.14 - 0.5j, 0.14 - 0.14j]) * 1j**turn for turn in range(4)]),
    "circle": 0.5 * np.exp(1j * np.linspace(0, math.tau, 48, endpoint=False)),
    "rectangle": rectangle(1.5),
}
ROCKET = np.array([-0.58j, 0.07 - 0.42j, 0.07 + 0.28j, 0.15 + 0.42j, -0.15 + 0.42j, -0.07 + 0.28j, -0.07 - 0.42j])
FLAME = np.array([-0.06 + 0.42j, 0.06 + 0.42j, 0.12 + 0.8j, 0.05 + 1.6j, -0.05 + 1.6j, -0.12 + 0.8j])


class Shot(NamedTuple):
    rgb: Plane
    position: complex
    orientation_deg: float
    box: tuple[float, float, float, float]

    @property
    def picture(self) -> Picture:
        return picture_of(self.rgb)


def picture_of(rgb: Plane) -> Picture:
    luma, cr, cb = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb))
    return Picture(luma, lambda: (cb, cr))


def texture(rng: Generator, width: int, height: int, grain: float) -> NDArray[np.float32]:
    """Smooth noise of mean 0 and deviation 1, with features from `grain` pixels down."""
    total = np.zeros((height, width), np.float32)
    for octave in range(5):
        cell = max(grain / 2**octave, 1)
        coarse = rng.standard_normal((int(height / cell) + 2, int(width / cell) + 2), np.float32)
        total += cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC) * 0.55**octave
    return (total - total.mean()) / total.std()


def cloudy_sky(rng: Generator, width: int = WIDTH, height: int = HEIGHT) -> Canvas:
    cover = np.clip(0.35 + 0.35 * texture(rng, width, height, 130), 0, 1)[..., None]
    return (np.array([95, 140, 205]) * (1 - cover) + np.array([200, 203, 212]) * cover).astype(np.float32)


def plain_sky(level: Colour, width: int = WIDTH, height: int = HEIGHT) -> Canvas:
    return np.full((height, width, 3), level, np.float32)


def placed(outline: Outline, position: complex, length: float, orientation_deg: float = 0.0) -> Outline:
    return position + outline * cmath.rect(length, math.radians(orientation_deg))


def paint(canvas: Canvas, corners: Outline, colour: Colour, opacity: float = 1.0) -> None:
    """Fill a polygon, giving each pixel its share."""
    left, top = max(math.floor(corners.real.min()), 0), max(math.floor(corners.imag.min()), 0)
    patch = canvas[top : max(math.ceil(corners.imag.max()), 0), left : max(math.ceil(corners.real.max()), 0)]
    if patch.size:
        fine = np.zeros((patch.shape[0] * OVERSAMPLE, patch.shape[1] * OVERSAMPLE), np.uint8)
        points = ((corners - complex(left, top)) * OVERSAMPLE - (0.5 + 0.5j)) * 16
        cv2.fillPoly(fine, [np.round(np.c_[points.real, points.imag]).astype(np.int32)], 255, shift=4)
        share = cv2.resize(fine, patch.shape[1::-1], interpolation=cv2.INTER_AREA)[..., None] * (opacity / 255)
        patch += (np.array(colour) - patch) * share


def expose(canvas: Canvas, rng: Generator, noise: float = 2.0) -> Plane:
    grain = rng.standard_normal(canvas.shape[:2], np.float32)[..., None] * noise
    return np.clip(canvas + grain + 0.5, 0, 255).astype(np.uint8)


def bounds(corners: Outline) -> tuple[float, float, float, float]:
    return corners.real.min(), corners.imag.min(), np.ptp(corners.real), np.ptp(corners.imag)


def rocket_flight(frames: int = 180, seed: int = 0) -> Iterator[Shot]:
    """A dark rocket arcs across drifting clouds, with a flame and a smoke trail."""
    rng = np.random.default_rng(seed)
    sky = cloudy_sky(rng, WIDTH + frames, HEIGHT)
    trail: list[complex] = []
    for frame in range(frames):
        t = frame / frames
        position = complex(110 + 60 * t + 380 * t**2, 390 - 470 * t + 160 * t**2)
        heading = complex(60 + 760 * t, -470 + 320 * t)
        lean, length = math.degrees(cmath.phase(heading * 1j)), 52 - 16 * t
        canvas = sky[:, frame // 3 : frame // 3 + WIDTH].copy()
        if frame % 2 == 0:
            trail.append(placed(np.array([1.4j]), position, length, lean)[0] + complex(*rng.normal(0, 1.5, 2)))
        for age, puff in enumerate(reversed(trail)):
            paint(canvas, placed(SHAPES["circle"], puff - age * 0.6, 12 + age * 0.35), 228, 0.3 * 0.96**age)
        paint(canvas, placed(FLAME, position, length * rng.uniform(0.97, 1.0), lean), (255, 244, 200))
        body = placed(ROCKET, position, length, lean)
        paint(canvas, body, (70, 32, 36))
        yield Shot(expose(canvas, rng), position, lean, bounds(body))
