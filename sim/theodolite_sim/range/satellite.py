"""A satellite's pass among the stars, through a telescope."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from theodolite_sim.range.camera import Exposure, Lens, Sprite
from theodolite_sim.range.flights import UP, Satellite
from theodolite_sim.range.hardware import Hardware
from theodolite_sim.range.head import Mechanics, Vector
from theodolite_sim.range.scenario import Scenario
from theodolite_sim.range.weather import NIGHT, Weather

FIELD_DEG, ARCSECOND = 0.5, 1 / 3600
IMAGE_MOTION = math.radians(0.5 * ARCSECOND)  # rms, on each axis
REFRACTION = 58.0, -0.067  # arcseconds, times the tangent of the zenith distance and its cube
AIR_M = 8000.0  # its scale height: what is only so many of these up is lifted less than a star
STARS_A_SQUARE_DEG, STRIP_DEG = 100, 2.0
FAINTEST, BRIGHTEST, SATELLITE, TWINKLE = 0.15, 30.0, 1.0, 0.15  # light, in pixels' worth of white
WHITE = (255, 128, 128)
TELESCOPE = Hardware(Lens(FIELD_DEG), Mechanics(4.0, step_deg=0.2 * ARCSECOND, backlash_deg=2 * ARCSECOND))


def _refracted(vector: Vector) -> Vector:
    towards = vector / math.hypot(*vector)
    arcseconds = (REFRACTION[0] + REFRACTION[1] * (towards[2] ** -2 - 1)) * (1 - AIR_M / vector[2])
    return towards + math.radians(arcseconds * ARCSECOND) / towards[2] * (UP - towards[2] * towards)


class SatellitePass(Scenario):
    def __init__(
        self,
        seed: int,
        duration_s: float = 40.0,
        equatorial: bool = True,
        top_s: float | None = None,
        *,
        hardware: Hardware | None = None,
    ) -> None:
        """It culminates at `top_s`, or else half way. An equatorial mount is set up for the pass's own site."""
        self.duration_s, self.flight = duration_s, Satellite(seed, top_s or duration_s / 2)
        self.utc_s = self.flight.start_utc_s
        equatorial = hardware.mechanics.latitude_deg is not None if hardware else equatorial
        hardware = hardware or TELESCOPE
        mechanics = replace(hardware.mechanics, latitude_deg=self.flight.latitude_deg if equatorial else None)
        super().__init__(seed, replace(hardware, lens=replace(hardware.lens, blur=0.9), mechanics=mechanics))
        self.set_up(self.sight(0.5))
        self.weather = Weather(self.rng, self.lens.field_deg, None, NIGHT)

        path = np.array([_refracted(self.sight(time_s)) for time_s in np.arange(-2, duration_s + 2, 0.1)])
        travelled = np.r_[0, np.degrees(np.linalg.norm(np.diff(path, axis=0), axis=1)).cumsum()]
        along = self.rng.uniform(0, travelled[-1], round(STARS_A_SQUARE_DEG * STRIP_DEG * travelled[-1]))
        aside = np.cross(path[0], path[len(path) // 2])
        stars = np.array([np.interp(along, travelled, part) for part in path.T]).T
        stars += np.outer(self.rng.uniform(-0.5, 0.5, len(along)) * math.radians(STRIP_DEG), aside / math.hypot(*aside))
        self._stars = stars / np.linalg.norm(stars, axis=1, keepdims=True)
        self._light = np.minimum(FAINTEST / self.rng.uniform(0, 1, len(along)), BRIGHTEST)

    def add_star(self, time_s: float, aside_pixels: float, light: float) -> None:
        """Adds a star that the satellite passes at that time."""
        here, ahead = (_refracted(self.sight(time_s + step)) for step in (0, 1))
        aside = np.cross(here, ahead)
        star = here / math.hypot(*here) + aside / math.hypot(*aside) * aside_pixels / self.lens.focal
        self._stars, self._light = np.vstack([self._stars, star]), np.append(self._light, light)

    def sight(self, time_s: float) -> Vector:
        return self.flight.position(time_s)

    def pointing(self) -> dict[str, Any]:
        pointing = super().pointing()
        site = {"latitude_deg": self.flight.latitude_deg, "longitude_deg": self.flight.longitude_deg}
        pointing["station"]["site"] = site
        pointing["station"]["mount"]["avoid_sun"] = True
        return pointing | {"cue": {"tle": self.flight.elements}}

    def draw(self, exposure: Exposure) -> tuple[Sprite | None, complex]:
        shake = complex(*self.rng.normal(0, IMAGE_MOTION * self.lens.focal, 2))
        near = np.flatnonzero(self._stars @ exposure.attitude[2] > math.cos(math.radians(0.63 * self.lens.field_deg)))
        for trace, light in zip(exposure.trace(self._stars[near, None]), self._light[near].tolist(), strict=True):
            exposure.point(trace + shake, light, WHITE)
        trace = exposure.trace(np.array([_refracted(self.sight(time_s)) for time_s in exposure.times])) + shake
        light = SATELLITE * math.exp(self.rng.normal(0, TWINKLE))
        return exposure.point(trace, light, WHITE), complex(trace.mean())
