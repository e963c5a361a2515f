"""Rendered targets: rockets, aircraft, birds, drones, parachutes, textured things and points of light.

A sprite is painted once, upright and large, and is then warped into each picture that shows it.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from train.backdrops import Backdrop
from train.chance import Chance, Layer, fill, oval, rod

SIDE, LENGTH = 96, 80  # of a sprite's canvas, and of the thing on it
MIDDLE = SIDE / 2 * (1 + 1j)
Corners = NDArray[np.complex128] | list[complex]


class Sprite(NamedTuple):
    rgba: Layer  # the colours are multiplied by the opacity, which runs from 0 to 1
    hull: NDArray[np.complex128]  # about the canvas's middle, in lengths
    girth: float = 0.1  # of a rocket's tail, in lengths


class Painter:
    """Takes corners in lengths, about the middle."""

    def __init__(self, chance: Chance) -> None:
        self._chance, self.rgba = chance, np.zeros((SIDE, SIDE, 4), np.float32)

    def add(self, corners: Corners, colour: Layer) -> None:
        fill(self.rgba, MIDDLE - (0.5 + 0.5j) + LENGTH * np.asarray(corners), np.array([*colour, 1], np.float32))

    def band(self, top: float, bottom: float, colour: Layer) -> None:
        part = self.rgba[round(SIDE / 2 + LENGTH * top) : round(SIDE / 2 + LENGTH * bottom)]
        part[..., :3] = colour * part[..., 3:]

    def sprite(self, girth: float = 0.1) -> Sprite:
        """Lit from one side, and a little mottled."""
        chance = self._chance
        across = np.tanh((np.arange(SIDE, dtype=np.float32) - SIDE / 2) / (LENGTH * girth / 2))
        light = np.exp(chance.gauss(0, 0.25) * across + chance.uniform(0, 0.15) * chance.noise(SIDE, SIDE, 10))
        self.rgba[..., :3] = np.minimum(self.rgba[..., :3] * light[..., None], 255)
        hull = cv2.convexHull(cv2.findNonZero((self.rgba[..., 3] > 0).view(np.uint8))).reshape(-1, 2) @ [1, 1j]
        corners = (hull[:, None] + np.array([0, 1, 1j, 1 + 1j])).ravel()
        return Sprite(self.rgba, (corners - MIDDLE) / LENGTH, girth)


def _tube(x: float, top: float, width: float, nose: float) -> list[complex]:
    edge = [(0.1, 0), (0.65, 0.4), (1, 1)]
    right = [complex(out * width / 2, top + down * nose) for out, down in edge] + [complex(width / 2, 0.5)]
    return [x + corner for corner in right + [-corner.conjugate() for corner in reversed(right)]]


def rocket(chance: Chance, stage: int) -> Sprite:
    """From one seed, stage 1 is stage 0 without its boosters."""
    painter, width = Painter(chance), chance.spread(0.03, 0.16)
    paints = [chance.choice([chance.colour(190, 255, 0), chance.colour(10, 70, 0.2), chance.colour(vivid=0.7)])]
    paints += [chance.choice([paints[0], chance.colour(vivid=0.5), chance.colour(10, 60)]) for _ in range(3)]
    painter.add(_tube(0, -0.5, width, chance.uniform(0.04, 0.2)), paints[0])
    if chance.happens(0.3):
        painter.add(oval(-0.38j, 1.5 * width + 0.24j), paints[0])
    for _ in range(chance.randint(0, 4)):
        top = chance.uniform(-0.55, 0.4)
        painter.band(top, top + chance.spread(0.03, 0.5), chance.choice(paints))
    if chance.happens(0.55):
        span, root = width / 2 + chance.uniform(0.02, 0.12), chance.uniform(0.25, 0.42)
        painter.add([root * 1j, span + 0.46j, span + 0.5j, -span + 0.5j, -span + 0.46j], paints[1])
    boosted, winged = chance.happens(0.35), chance.happens(0.35)
    top, share, side = chance.uniform(-0.35, 0.2), chance.uniform(0.5, 1), chance.uniform(-0.15, 0.15)
    if boosted and not stage:
        for x in (-1, 1):
            painter.add(_tube(x * width * (1 + share) / 2, top, share * width, 0.08), paints[2])
        if winged:
            painter.add(
                side + np.array([-0.2j, 0.07, 0.09 + 0.25j, 0.25 + 0.45j, -0.25 + 0.45j, -0.09 + 0.25j, -0.07]),
                paints[3],
            )
        width *= 1 + 2 * share
    return painter.sprite(width)


def aircraft(chance: Chance, stage: int) -> Sprite:
    painter, paint = Painter(chance), chance.colour(vivid=0.15)
    span, sweep, root = chance.uniform(0.3, 0.55), chance.uniform(0, 0.25), chance.uniform(-0.2, 0)
    painter.add(oval(0, chance.uniform(0.08, 0.2) + 1j), paint)
    for side in (-1, 1):
        reach = side * span * (chance.uniform(0.2, 1) * stage + 1 - stage)
        painter.add(rod(root * 1j, reach + (root + sweep) * 1j, 0.2, 0.07), paint * chance.factor(0.15))
        painter.add(rod(0.4j, 0.35 * reach + 0.47j, 0.1, 0.05), paint * chance.factor(0.15))
    return painter.sprite(0.3)


def bird(chance: Chance, stage: int) -> Sprite:
    painter, paint = Painter(chance), chance.colour(vivid=0.05)
    painter.add(oval(0, 0.16 + chance.uniform(0.15, 0.5) * 1j), paint)
    beat = [chance.uniform(-0.3, 0.3) for _ in range(2)][stage]
    for side in (-1, 1):
        painter.add(rod(0, elbow := side * 0.22 + 0.7j * beat, 0.16), paint)
        painter.add(rod(elbow, side * 0.5 + 1j * beat, 0.15, 0.03), paint)
    return painter.sprite(0.3)


def drone(chance: Chance, stage: int) -> Sprite:
    painter, paint, arms = Painter(chance), chance.colour(vivid=0.1), chance.choice([4, 4, 6])
    turn, tilt = [(chance.heading(), chance.uniform(0.1, 1)) for _ in range(2)][stage]
    painter.add(oval(0.04j, 0.28 + 0.24j), paint)
    for tip in 0.42 * turn * np.exp(2j * np.pi * np.arange(arms) / arms):
        painter.add(rod(0, end := complex(tip.real, tip.imag * tilt), 0.06), paint)
        painter.add(oval(end - 0.03j, 0.16 + 0.1j), paint * chance.factor(0.3))
    return painter.sprite(0.3)


def parachute(chance: Chance, stage: int) -> Sprite:
    """The canopy alone, or with its lines and load."""
    painter, paint, with_load = Painter(chance), chance.colour(30, 200, 0.8), chance.happens(0.35)
    width, height = [(chance.uniform(0.6, 1), chance.uniform(0.4, 0.9)) for _ in range(2)][stage]
    arc = np.exp(-1j * np.linspace(-0.3, np.pi + 0.3, 14))
    dome = 0.5 * width * arc.real + 1j * height * (0.7 * arc.imag + 0.25)
    if with_load:
        dome = 0.45 * dome - 0.32j
        painter.add(oval(0.44j, 0.08 + 0.13j), chance.colour())
    painter.add(dome, paint)
    if chance.happens(0.5):
        painter.add([dome[0], *dome[4:7], dome[-1]], chance.colour(vivid=0.5))
    return painter.sprite(0.5)


def textured(backdrops: Sequence[Backdrop]) -> Callable[[Chance, int], Sprite]:
    """Makes things like cars, boxes and animals: a few joined parts, with details on them."""
    cluttered = [backdrop for backdrop in backdrops if not backdrop.is_empty]

    def make(chance: Chance, stage: int) -> Sprite:
        painter, height, paint = Painter(chance), chance.uniform(0.3, 1), chance.colour(vivid=0.5)
        body = (
            oval(0, 1 + 1j * height) if chance.happens(0.4) else rod(-0.5, 0.5, height, height * chance.uniform(0.6, 1))
        )
        painter.add(np.asarray(body) * (1 if chance.happens(0.6) else 0.7), paint)
        for _ in range(chance.randint(0, 9)):
            place, moved = chance.point(0.36), chance.jitter(0.08) * stage
            place, size = complex(place.real, place.imag * height) + moved, chance.spread(0.08, 0.4)
            colour = chance.choice([paint, paint * chance.factor(0.5), chance.colour()])
            along = chance.choice([1, 1j, chance.heading()]) * size / 2
            painter.add(rod(place - along, place + along, size * chance.uniform(0.2, 1)), colour)
        if chance.happens(0.6):
            top, left = chance.randrange(120, 220), chance.randrange(220)
            skin = chance.choice(cluttered).rgb[top : top + SIDE, left : left + SIDE] * painter.rgba[..., 3:]
            painter.rgba[..., :3] += min(chance.uniform(0.4, 1.4), 1) * (skin - painter.rgba[..., :3])
        sprite = painter.sprite(1.0)
        # What counts as such a thing is up to whoever draws its box, and only the first view can tell.
        return sprite._replace(hull=sprite.hull * chance.factor(0.12) + chance.jitter(0.04))

    return make


def light(chance: Chance, stage: int) -> Sprite:
    """A satellite, a star or the head of a trail; drawn out, a meteor."""
    painter = Painter(chance)
    painter.add(oval(0, (1 if chance.happens(0.8) else chance.uniform(0.12, 0.4)) + 1j), chance.colour(200, 255, 0))
    return painter.sprite(1.0)
