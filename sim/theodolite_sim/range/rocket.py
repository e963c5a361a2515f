"""A launch, from the pad to the parachute."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from theodolite_sim.range.camera import COARSE, Exposure, Layer, Lens, Sprite
from theodolite_sim.range.flights import UP, Heights, Rocket
from theodolite_sim.range.hardware import Hardware
from theodolite_sim.range.head import Vector, bearing, unit
from theodolite_sim.range.launch_site import LaunchSite
from theodolite_sim.range.pad_events import PadEvent
from theodolite_sim.range.scenario import Scenario
from theodolite_sim.range.weather import Weather
from theodolite_sim.scenes import FLAME, ROCKET, SHAPES, rectangle

FIELD_DEG, STATION = 10.0, (0.0, -300.0, 0.0)
HIDDEN_S, SMOKE_LASTS_S, DESCENT_S = 0.3, 6.0, 5.0
SLIMNESS, GIRTH = 0.7, 0.1  # the outline's width, and the body's over its length
CHUTE_M, CHUTE_ABOVE_M = 1.5, 2.5
BODY, FIRE, CANOPY, STAND, SMOKE = (44, 123, 146), (245, 104, 137), (105, 80, 205), (70, 128, 128), 222


class RocketLaunch(Scenario):
    def __init__(
        self,
        seed: int,
        station: Sequence[float] = STATION,
        *,
        event: str | None = None,
        hardware: Hardware | None = None,
        heights: Heights | None = None,
    ) -> None:
        super().__init__(seed, hardware or Hardware(Lens(FIELD_DEG)))
        self.flight, self._station = Rocket(seed, heights), np.array([*station, 0.0][:3])
        azimuth, elevation = bearing(self.sight(0))
        rough = self.lens.field_deg / 10  # how well the operator has aimed
        self.set_up(unit(azimuth + rough * self.rng.uniform(-1, 1), elevation + rough * self.rng.uniform(0, 1)))
        self.weather = Weather(self.rng, self.lens.field_deg, sun=unit(azimuth + self.rng.choice([-35, 35]), 45))
        length = Rocket.LENGTH_M * self.pixels_a_metre(0)
        self.target = self.hand.box(self.box_about(0.5 * length + 2, 1.2 * length + 2))
        self._guess = 1 + self.rng.choice([-1, 1]) * self.rng.uniform(0.1, 0.15)
        self._site, self.event = LaunchSite(seed, -self._station), PadEvent(event, seed)
        self.flight.launch_s += self.event.wait_s

    @property
    def duration_s(self) -> float:  # type: ignore[override]
        return self.flight.launch_s + self.flight.chute_s + DESCENT_S

    def pointing(self) -> dict[str, Any]:
        """Adds a launch cue, whose acceleration is wrong by 10 to 15%, as a team's estimate might be."""
        launch = float(self._guess * self.flight.burn_g), math.hypot(*self._station[:2])
        return super().pointing() | {"launch": launch}

    def sight(self, time_s: float) -> Vector:
        return self.flight.position(time_s) - self._station

    def phase(self, time_s: float) -> str:
        age = time_s - self.flight.launch_s
        return "start" if age <= 0 else "burn" if age <= self.flight.burn_s else "flight"

    def click_is_due(self, time_s: float) -> bool:
        return self.event.click_is_due(time_s - self.flight.launch_s)

    def draw(self, exposure: Exposure) -> tuple[Sprite | None, complex]:
        time_s, flight = exposure.time_s, self.flight
        age, sight, scale = time_s - flight.launch_s, self.sight(time_s), self.pixels_a_metre(time_s)
        trace = self.trace(exposure)
        self._site.draw(exposure, self.weather)
        if age < SMOKE_LASTS_S:
            stand = Rocket.PAD * 0.2 - self._station
            size = self.lens.focal / math.hypot(*stand)
            exposure.shape(exposure.trace(stand), [rectangle(0.8) * size], STAND)
            if age > self.event.smoke_age:
                self._smoke(exposure, age)
        tail, nose = exposure.project(sight + np.outer([-0.5, 0.5], flight.heading(time_s)) * Rocket.LENGTH_M)
        length, turn = Rocket.LENGTH_M * scale, 1j * np.exp(1j * np.angle(nose - tail))

        def posed(outline: np.ndarray) -> np.ndarray:
            return (SLIMNESS * length * outline.real + 1j * max(abs(nose - tail), GIRTH * length) * outline.imag) * turn

        if 0 < age < flight.burn_s:
            flame = posed(FLAME.real + 1j * (0.42 + (FLAME.imag - 0.42) * self.rng.uniform(0.85, 1.15)))
            exposure.shape(trace + flame.mean(), [flame - flame.mean()], FIRE)
        if (opened := min((age - flight.chute_s) / Rocket.CHUTE_OPENING_S, 1)) > 0.05:
            above = exposure.project(sight + CHUTE_ABOVE_M * opened * UP) - exposure.project(sight)
            exposure.shape(trace + above, [SHAPES["circle"] * CHUTE_M * opened * scale], CANOPY)
        body = exposure.shape(trace, [posed(ROCKET)], BODY)
        self.event.draw_walker(exposure, self._site, age)
        return body, complex(trace.mean())

    def _puffs(self, exposure: Exposure, ages: np.ndarray, radii: np.ndarray) -> Layer:
        """The cover of round puffs, of these radii in metres, where the rocket was at these ages."""
        sights = self.flight.position(self.flight.launch_s + ages) - self._station
        places = exposure.project(sights) / COARSE - (0.5 + 0.5j)
        sizes = radii * self.lens.focal / np.linalg.norm(sights, axis=1) / COARSE
        cover = np.zeros(exposure.rays.shape[1:], np.float32)
        for place, size in zip(places.tolist(), sizes.tolist(), strict=True):
            if abs(place) < 4 * len(cover):
                cv2.circle(cover, (round(place.real * 16), round(place.imag * 16)), round(size * 16), 1, -1, shift=4)
        return cv2.GaussianBlur(cover, (0, 0), 0.8)

    def _smoke(self, exposure: Exposure, age: float) -> None:
        """A trail behind the rocket, and the cloud of lift-off in front of it."""
        fading = min((SMOKE_LASTS_S - age) / 3, 1)
        luma = SMOKE + 8 * self.weather.billows(exposure.rays, 10 * age)
        if (newest := min(age - 0.02, self.flight.burn_s)) > HIDDEN_S:
            ages = newest - np.linspace(0, 1, 48) ** 2 * min(newest - HIDDEN_S, 0.3)
            trail = 0.55 * fading * self._puffs(exposure, ages, 0.3 + 5 * np.minimum(age - ages, 0.3))
            y, cb, cr = exposure.backdrop
            exposure.backdrop = y + trail * (luma - y), cb + trail * (128 - cb), cr + trail * (128 - cr)
        # The top puff stops where the rocket's nose comes out of it just as the time is up.
        top = math.sqrt(max(HIDDEN_S**2 - 2 * 1.0 / (self.flight.burn_g * 9.81), 0))
        age = max(age, 0)  # smoke that comes early stays about the pad
        ages = min(age, top) * np.sqrt(np.linspace(0, 1, 8))
        exposure.veil = fading * self._puffs(exposure, ages, 2.1 + 1.5 * np.minimum(age - ages, 2) * (ages < top)), luma
