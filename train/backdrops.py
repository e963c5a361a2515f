"""What lies behind a rendered target: skies, horizons with trees, buildings and people, and plain clutter."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from train.chance import Chance, Layer, cover, fill, oval, rod

SIDE = 320
SKIES = (60, 105, 185), (110, 155, 215), (190, 200, 215), (75, 75, 140), (200, 160, 150), (30, 45, 80), (120, 120, 125)
GROUNDS = (70, 90, 45), (175, 150, 115), (35, 35, 35), (110, 100, 85), (45, 55, 35), (150, 150, 150)


class Backdrop(NamedTuple):
    rgb: NDArray[np.uint8]
    is_empty: bool  # it holds only sky and cloud, so a click anywhere on it points at nothing


def _sky(chance: Chance) -> Layer:
    high = chance.near(*chance.choice(SKIES))
    low = high * chance.factor(0.25) + chance.near(20, 15, 10, sigma=0.4)
    canvas = cv2.resize(np.array([[high], [low]]), (SIDE, SIDE))
    for _ in range(chance.choice([0, 1, 1, 2])):
        billows = chance.noise(SIDE, SIDE // chance.choice([1, 1, 2, 4]), chance.choice([40, 80, 160]))
        opacity = np.clip(chance.gauss(0.2, 0.4) + chance.spread(0.1, 1.2) * cv2.resize(billows, (SIDE, SIDE)), 0, 1)
        shading = 1 + chance.uniform(0, 0.08) * chance.noise(SIDE, SIDE, 40)[..., None]
        cover(canvas, opacity * chance.uniform(0.2, 1), chance.colour(70, 250, 0.1) * shading)
    return canvas


def _person(canvas: Layer, chance: Chance, feet: complex, height: float) -> None:
    for side in (-1, 1):
        fill(canvas, rod(feet + side * height * chance.uniform(0.03, 0.15), feet - 0.5j * height, height / 9), 40)
    fill(canvas, oval(feet - 0.65j * height, (0.3 + 0.45j) * height), chance.colour(vivid=0.6))
    fill(canvas, oval(feet - 0.93j * height, (0.13 + 0.15j) * height), chance.near(170, 130, 110))


def _building(canvas: Layer, chance: Chance, foot: complex, height: float) -> None:
    width, panes = height * chance.spread(0.4, 3), chance.colour()
    fill(canvas, rod(foot, foot - 1j * height, width), chance.colour(vivid=0.15))
    for across in np.linspace(-0.35, 0.35, chance.randint(0, 5)):
        for up in np.linspace(0.25, 0.75, chance.randint(1, 3)):
            pane = foot + across * width - 1j * up * height
            fill(canvas, rod(pane, pane - 0.12j * height, width / 10), panes)


def _tree(canvas: Layer, chance: Chance, foot: complex, height: float) -> None:
    leaves = chance.near(40, 55, 30, sigma=0.25)
    fill(canvas, rod(foot, foot - 0.7j * height, height / 20), leaves * 0.6)
    for _ in range(25):
        clump = foot - 0.6j * height + chance.jitter(0.16 * height)
        fill(canvas, oval(clump, height * chance.uniform(0.05, 0.25) * (1 + 1j)), leaves * chance.factor(0.3))


def mast(canvas: Layer, chance: Chance, foot: complex, height: float, turn: complex = 1, thickest: float = 3) -> None:
    """A pole, perhaps with a lamp, or a lattice tower."""
    colour, top = chance.colour(vivid=0.1), foot - 1j * height * turn + chance.gauss(0, 0.02 * height)
    thickness = chance.spread(0.7, max(thickest, 1))
    fill(canvas, rod(foot, top, thickness), colour)
    if chance.happens(0.4):
        width = height * chance.uniform(0.05, 0.2)
        fill(canvas, rod(foot + width, top + width / 2, thickness), colour)
        for n in range(8):
            start, end = (foot + (top - foot) * (n + k) / 8 + (n + k) % 2 * width * 0.8 for k in (0, 1))
            fill(canvas, rod(start, end, thickness / 2), colour)
    elif chance.happens(0.5):
        fill(canvas, oval(top, complex(chance.uniform(2, 9), chance.uniform(2, 6))), chance.colour())


def _landscape(chance: Chance) -> Layer:
    canvas, horizon = _sky(chance), chance.uniform(0.25, 0.6) * SIDE
    rows = np.arange(SIDE, dtype=np.float32)[:, None]
    for _ in range(chance.randint(1, 4)):
        skyline = horizon + chance.spread(0.5, 12) * chance.noise(1, SIDE, chance.choice([10, 40, 160]))
        grain = chance.noise(SIDE, SIDE // chance.choice([1, 2, 5]), chance.choice([4, 10, 40]))
        shading = np.exp(chance.spread(0.03, 0.4) * cv2.resize(grain, (SIDE, SIDE)))[..., None]
        cover(canvas, np.clip(rows - skyline, 0, 1), chance.near(*chance.choice(GROUNDS), sigma=0.15) * shading)
        for _ in range(chance.choice([0, 5, 15, 40])):
            foot = complex(chance.uniform(0, SIDE), horizon + chance.spread(2, 90))
            chance.choice([_person, _building, _tree, _tree, mast, mast])(canvas, chance, foot, chance.spread(8, 70))
        horizon += chance.uniform(8, 60)
    return canvas


def _clutter(chance: Chance) -> Layer:
    """Overlapping shapes of all sizes, whose statistics are close to those of photographs."""
    canvas, vivid = np.empty((SIDE, SIDE, 3), np.float32), chance.uniform(0, 0.5)
    palette = [chance.colour(vivid=vivid) for _ in range(chance.randint(2, 12))]
    canvas[:], grain = palette[0], chance.heading()
    for size in sorted(3 / chance.uniform(0.0004, 1) ** 0.5 for _ in range(chance.choice([100, 500, 1500])))[::-1]:
        centre, colour = SIDE / 2 * (1 + 1j) + chance.point(SIDE / 2), chance.choice(palette) * chance.factor(0.2)
        along = chance.choice([grain, 1j * grain, chance.heading()]) * size * chance.spread(1, 4)
        is_bar = chance.happens(0.5)
        fill(
            canvas, rod(centre - along, centre + along, size) if is_bar else oval(centre, 2 * size + 1j * size), colour
        )
    canvas *= 1 + chance.uniform(0, 0.15) * chance.noise(SIDE, SIDE, chance.choice([4, 10, 40]))[..., None]
    cover(canvas, np.full((SIDE, SIDE), chance.uniform(0, 0.6), np.float32), palette[0])
    return canvas


def rendered_backdrop(chance: Chance) -> Backdrop:
    (make,) = chance.choices([_sky, _landscape, _clutter], [4, 4, 2.5])
    canvas = cv2.GaussianBlur(make(chance), (0, 0), chance.uniform(0.5, 1.1))
    return Backdrop(cv2.convertScaleAbs(np.maximum(canvas, 0)), make is _sky)


def night_sky(chance: Chance) -> Backdrop:
    glow = chance.colour(3, 50, 0.3) * (1 + chance.uniform(0, 0.1) * chance.noise(SIDE, SIDE, 160)[..., None])
    return Backdrop(cv2.convertScaleAbs(glow), True)
