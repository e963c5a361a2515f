"""What all scenarios share: a mount, a camera, the station that describes them, and the truth of each frame."""

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from theodolite_sim.picture import Picture
from theodolite_sim.range.camera import MIDDLE, Exposure, Grain, Sprite
from theodolite_sim.range.hand import Hand
from theodolite_sim.range.hardware import Hardware
from theodolite_sim.range.head import Head, Mechanics, Vector, bearing
from theodolite_sim.range.weather import Weather
from theodolite_sim.scenes import FPS, HEIGHT, WIDTH

INSTANTS = 3  # of an exposure


class Truth(NamedTuple):
    position: complex  # in the picture, or beyond its edge
    azimuth_deg: float
    elevation_deg: float
    off_boresight_deg: float
    visible: float  # the share of it that no cloud or smoke hides
    phase: str
    boresight_deg: tuple[float, float] = (math.nan, math.nan)  # azimuth and elevation

    @property
    def in_picture(self) -> bool:
        return 0 <= self.position.real <= WIDTH and 0 <= self.position.imag <= HEIGHT


class Scenario(ABC):
    """A frame is exposed all at once, at the time when a rolling shutter would reach the target's row."""

    duration_s: float
    head: Head
    weather: Weather
    target: tuple[float, ...] | None = None  # the box that an operator would draw in the first frame
    utc_s: float | None = None  # at time 0
    fps: float = FPS

    def __init__(self, seed: int, hardware: Hardware) -> None:
        self.rng, self.hardware, self.lens = np.random.default_rng([seed, 0]), hardware, hardware.lens
        self._row = 0.5  # the target's, as a share of the picture's height
        self._grain = Grain(self.rng)
        self.hand = Hand(seed)

    def set_up(self, facing: Vector) -> None:
        self.head = Head(self.hardware.mechanics, self.rng, facing, self.hardware.fitting)

    @abstractmethod
    def sight(self, time_s: float) -> Vector:
        """From the camera to the target."""

    @abstractmethod
    def draw(self, exposure: Exposure) -> tuple[Sprite | None, complex]:
        """Returns the target's sprite, and its place in the picture."""

    def phase(self, time_s: float) -> str:
        """The first second is for acquiring."""
        return "start" if time_s < 1 else "flight"

    def click_is_due(self, time_s: float) -> bool:
        """Whether the operator clicks on the target again now."""
        return False

    def trace(self, exposure: Exposure) -> np.ndarray:
        return exposure.trace(np.array([self.sight(time_s) for time_s in exposure.times]))

    def box_about(self, width: float, height: float) -> tuple[float, ...]:
        middle = complex(self.lens.project(self.head.attitude(-1) @ self.sight(-self.hardware.latency_s)))
        cosine, sine = (abs(part(math.radians(self.lens.roll_deg))) for part in (math.cos, math.sin))
        width, height = cosine * width + sine * height, sine * width + cosine * height
        return middle.real - width / 2, middle.imag - height / 2, width, height

    def pointing(self) -> dict[str, Any]:
        """Returns all that the host is told, which is what a calibration would have found."""
        mechanics: Mechanics = self.head.mechanics
        axis = {
            "max_rate_deg_s": mechanics.max_rate_deg_s,
            "max_acceleration_deg_s2": mechanics.max_acceleration_deg_s2,
            "backlash_deg": mechanics.backlash_deg,
            "steps_per_deg": 1 / mechanics.step_deg,
        }
        mount = {
            "driver": "steppers",
            "geometry": "altaz" if mechanics.latitude_deg is None else "equatorial",
            "delay_s": mechanics.delay_s,
            "avoid_sun": False,  # the range has no site
            "first": axis | {"travel_deg": [-360.0, 360.0]},
            "second": axis | {"travel_deg": [-10.0 if mechanics.latitude_deg is None else -90.0, 90.0]},
        }
        camera = {"field_deg": self.lens.field_deg, "exposure_s": self.hardware.exposure_s}
        return {"station": {"format": 1, "camera": camera, "mount": mount}, "aligned": True}

    def shoot(self, stamp_s: float) -> tuple[Picture, Truth]:
        hardware = self.hardware
        end_s = stamp_s - hardware.latency_s + hardware.readout_s * self._row
        self.head.run_until(max(stamp_s, end_s))
        times = [end_s - hardware.exposure_s * (n + 0.5) / INSTANTS for n in reversed(range(INSTANTS))]
        exposure = Exposure(self.lens, times, [self.head.attitude(time_s) for time_s in times])
        exposure.backdrop = self.weather.backdrop(exposure.rays, end_s)
        sprite, position = self.draw(exposure)
        angles = bearing(self.sight(exposure.time_s))
        off_deg = math.degrees(math.atan(abs(position - MIDDLE) / self.lens.focal))
        boresight = bearing(exposure.attitude[2])
        truth = Truth(position, *angles, off_deg, exposure.visible(sprite), self.phase(end_s), boresight)
        self._row = min(max(position.imag / HEIGHT, 0), 1)
        return exposure.picture(self._grain()), truth

    def pixels_a_metre(self, time_s: float) -> float:
        return self.lens.focal / math.hypot(*self.sight(time_s))
