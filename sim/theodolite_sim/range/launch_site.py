"""What stands about the launch pad: a rail, trees, people and crates. All are flat, and face the camera."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from theodolite_sim.range.camera import COARSE, Exposure, Layer, Shade, Sprite
from theodolite_sim.range.flights import UP
from theodolite_sim.range.head import Vector
from theodolite_sim.range.weather import Weather
from theodolite_sim.scenes import Outline

TREES, PEOPLE, CRATES = 7, 3, 2
RAIL: Shade = (96, 128, 128)
FOLIAGE: Shade = (90, 114, 122)  # lighter than the rocket, or not even the operator could see it

# Outlines are in metres from the foot of the thing: real to the right, and imaginary upwards.
_HALF_PERSON = np.array([0.8j, 0.05, 0.18, 0.2 + 0.8j, 0.28 + 0.85j, 0.25 + 1.45j, 0.07 + 1.52j, 0.11 + 1.7j, 1.8j])
PERSON = np.r_[_HALF_PERSON, -_HALF_PERSON[::-1].conjugate()]
_SQUARE = np.array([-0.5, 0.5, 0.5 + 1j, -0.5 + 1j])


class Prop(NamedTuple):
    foot: Vector  # from the camera
    outline: Outline
    shade: Shade


def _block(width_m: float, height_m: float) -> Outline:
    return width_m * _SQUARE.real + 1j * height_m * _SQUARE.imag


class LaunchSite:
    def __init__(self, seed: int, pad: Vector) -> None:
        """`pad` leads from the camera to the foot of the pad."""
        rng = np.random.default_rng([seed, 5])
        self.pad, self._away = pad, np.array([*pad[:2], 0]) / math.hypot(*pad[:2])
        self.right = np.cross(self._away, UP)

        def beside(nearest_m: float, furthest_m: float) -> Vector:
            return pad + rng.choice([-1, 1]) * rng.uniform(nearest_m, furthest_m) * self.right

        def paint() -> Shade:
            return rng.uniform(35, 200), rng.uniform(100, 156), rng.uniform(100, 156)

        self._props = [Prop(beside(0.2, 0.3), _block(0.07, rng.uniform(3.8, 4.6)), RAIL)]
        self._props += [Prop(beside(2.5, 15), PERSON, paint()) for _ in range(PEOPLE)]
        self._props += [Prop(beside(1.5, 12), _block(*rng.uniform(0.5, 1.4, 2)), paint()) for _ in range(CRATES)]
        self._trees = []
        for _ in range(TREES):
            height = rng.uniform(4, 9)
            crown = np.exp(1j * np.linspace(-1.45, math.pi + 1.45, 24)) * rng.uniform(0.85, 1.1, 24)
            outline = height * np.r_[0.03, 0.3 * crown.real + 1j * (0.6 + 0.4 * crown.imag), -0.03]
            self._trees.append(Prop(beside(0, 45) + rng.uniform(80, 200) * self._away, outline, FOLIAGE))

    def _corners(self, exposure: Exposure, prop: Prop) -> Outline:
        return exposure.project(prop.foot + np.outer(prop.outline.real, self.right) + np.outer(prop.outline.imag, UP))

    def draw_prop(self, exposure: Exposure, prop: Prop) -> Sprite | None:
        corners = self._corners(exposure, prop)
        middle = corners.mean()
        trace = exposure.trace(prop.foot) - exposure.project(prop.foot) + middle
        return exposure.shape(trace, [corners - middle], prop.shade)

    def draw(self, exposure: Exposure, weather: Weather) -> None:
        """Costs nothing once the camera looks above it all."""
        if exposure.rays[2].min() * math.hypot(*self.pad) > self.pad[2] + 10:
            return
        cover = np.zeros(exposure.rays.shape[1:], np.uint8)
        for tree in self._trees:
            points = (self._corners(exposure, tree) / COARSE - (0.5 + 0.5j)) * 16
            if abs(points).max() < 2**20:
                cv2.fillPoly(cover, [np.c_[points.real, points.imag].round().astype(np.int32)], 255, cv2.LINE_AA, 4)
        leaves: list[Layer | float] = [FOLIAGE[0] + 8 * weather.billows(exposure.rays[[1, 0, 2]], 0), *FOLIAGE[1:]]
        share = cover.astype(np.float32) / 255
        layers = zip(exposure.backdrop, leaves, strict=True)
        exposure.backdrop = [plane + share * (shade - plane) for plane, shade in layers]
        for prop in self._props:
            self.draw_prop(exposure, prop)
