"""An aircraft in S-turns, which passes behind a cloud."""

import math

import numpy as np

from theodolite_sim.range.camera import Exposure, Lens, Sprite
from theodolite_sim.range.flights import Aircraft
from theodolite_sim.range.hardware import Hardware
from theodolite_sim.range.head import Vector, bearing, unit
from theodolite_sim.range.scenario import Scenario
from theodolite_sim.range.weather import Weather

FIELD_DEG = 4.0
HIDDEN_S, CLOUD_EDGE_DEG, CLOUD_LUMA = 2.0, 0.3, 208
PAINT = (62, 130, 130)

_PROFILE = np.array([(0.5, 0), (0.38, 0.06), (0, 0.06), (-0.5, 0.015), (-0.5, -0.015), (0, -0.06), (0.38, -0.06)])
_WING = np.array([(0.22, 0), (0.12, 0.55), (0.02, 0.55), (0, 0), (0.02, -0.55), (0.12, -0.55)])
_TAIL = np.array([(-0.36, 0), (-0.44, 0.2), (-0.5, 0.2), (-0.5, -0.2), (-0.44, -0.2)])
_FIN = np.array([(-0.32, 0), (-0.45, 0.2), (-0.52, 0.2), (-0.5, 0)])
# Flat plates, each along the nose and either the wing (1) or the fin (2).
PLATES = (_PROFILE, 1), (_PROFILE, 2), (_WING, 1), (_TAIL, 1), (_FIN, 2)


class AircraftPass(Scenario):
    duration_s = 12.0

    def __init__(self, seed: int, *, hardware: Hardware | None = None) -> None:
        super().__init__(seed, hardware or Hardware(Lens(FIELD_DEG)))
        self.flight = Aircraft(seed)
        self.set_up(self.sight(0.1 * self.lens.field_deg / FIELD_DEG - self.hardware.latency_s))
        self._behind_s = self.rng.uniform(5, 7)
        ends = [self._towards(self._behind_s + side * HIDDEN_S / 2) for side in (-1, 1)]
        self._cloud = (ends[0] + ends[1]) / np.linalg.norm(ends[0] + ends[1])
        self._core = math.acos(self._cloud @ ends[0]) + 0.5 * Aircraft.LENGTH_M / math.hypot(
            *self.sight(self._behind_s)
        )
        self.weather = Weather(self.rng, self.lens.field_deg, sun=unit(bearing(self._cloud)[0], 62))
        length = Aircraft.LENGTH_M * self.pixels_a_metre(0)
        self.target = self.hand.box(self.box_about(1.3 * length, 1.1 * length))

    def sight(self, time_s: float) -> Vector:
        return self.flight.position(time_s)

    def _towards(self, time_s: float) -> Vector:
        return self.sight(time_s) / math.hypot(*self.sight(time_s))

    def draw(self, exposure: Exposure) -> tuple[Sprite | None, complex]:
        sight, axes = self.sight(exposure.time_s), Aircraft.LENGTH_M * self.flight.axes(exposure.time_s)
        middle, trace = exposure.project(sight), self.trace(exposure)
        parts = [exposure.project(sight + plate @ axes[[0, across]]) - middle for plate, across in PLATES]
        if math.acos(min(exposure.attitude[2] @ self._cloud, 1)) < self._core + math.radians(self.lens.field_deg):
            billows = self.weather.billows(exposure.rays[[1, 0, 2]], exposure.time_s)
            chord = np.linalg.norm(exposure.rays - self._cloud.astype(np.float32)[:, None, None], axis=0)
            beyond = (chord - self._core) / math.radians(CLOUD_EDGE_DEG)
            exposure.veil = np.clip(1 - beyond / np.exp(0.4 * billows), 0, 1), CLOUD_LUMA + 9 * billows
        return exposure.shape(trace, parts, PAINT), complex(trace.mean())
