"""Something that stays where it is, to calibrate against and to try the optics on."""

import math

import numpy as np

from theodolite_sim.range.camera import Exposure, Lens, Sprite
from theodolite_sim.range.hardware import Hardware
from theodolite_sim.range.head import Fitting, Mechanics, Vector, unit
from theodolite_sim.range.scenario import Scenario
from theodolite_sim.range.weather import Weather
from theodolite_sim.scenes import rectangle

PAINT = (50, 128, 128)


class Marker(Scenario):
    """A dark bar, `lean_deg` clockwise from upright."""

    duration_s = math.inf

    def __init__(
        self,
        seed: int,
        lens: Lens,
        mechanics: Mechanics,
        place: tuple[float, float] = (40, 10),
        length_deg: float = 0.25,
        lean_deg: float = 0.0,
        fitting: Fitting | None = None,
    ) -> None:
        super().__init__(seed, Hardware(lens, mechanics, fitting or Fitting()))
        self._sight = unit(*place)
        self.set_up(self._sight)
        self.weather = Weather(self.rng, lens.field_deg, None)
        corners = rectangle(4) * math.radians(length_deg) * np.exp(1j * math.radians(lean_deg))
        right, down = unit(place[0] + 90, 0), unit(place[0], place[1] - 90)
        self._corners = self._sight + np.outer(corners.real, right) + np.outer(corners.imag, down)
        side = 1.4 * math.radians(length_deg) * lens.focal
        self.target = self.box_about(side, side)

    def sight(self, time_s: float) -> Vector:
        return self._sight

    def draw(self, exposure: Exposure) -> tuple[Sprite | None, complex]:
        trace, outline = self.trace(exposure), exposure.project(self._corners) - exposure.project(self._sight)
        return exposure.shape(trace, [outline], PAINT), complex(trace.mean())
