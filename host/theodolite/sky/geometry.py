"""Converts a pixel to a direction from the camera, and that through the mount's axes to the sky."""

import cmath
import math

from theodolite.sky import Pair
from theodolite.sky.astronomy import equator
from theodolite.sky.chart import Rotation, angles, direction
from theodolite.station import Alignment, CameraSettings, Station

MAX_OFF_AXIS = 0.9  # on the chart: 84 degrees. What lies further off is shown there, on the right side of the picture


class Lens:
    """A pinhole with radial distortion: a pixel r from the middle looks along r (1 + k (r / half the width)^2)."""

    def __init__(self, camera: CameraSettings, width: int, height: int, field_deg: float, roll_deg: float) -> None:
        self.field_deg = field_deg
        self._middle, self._half = complex(width, height) / 2, width / 2
        self._k, self._mirrored = camera.distortion, camera.mirrored
        self._corner = abs(self._middle) / self._half
        self._scale = cmath.rect(math.tan(math.radians(field_deg) / 2) / (1 + self._k), math.radians(roll_deg))
        self.pixel_deg = math.degrees(abs(self._scale) / self._half)

    def _gain(self, radius: float) -> float:
        return 1 + self._k * min(radius, self._corner) ** 2

    def ray(self, pixel: complex) -> complex:
        offset = (pixel - self._middle) / self._half
        slope = (-offset.conjugate() if self._mirrored else offset) * self._gain(abs(offset)) * self._scale
        return slope / (1 + math.hypot(1, abs(slope)))

    def pixel(self, ray: complex) -> complex:
        ray *= MAX_OFF_AXIS / max(abs(ray), MAX_OFF_AXIS)
        offset = straight = 2 * ray / (1 - abs(ray) ** 2) / self._scale
        for _ in range(8 if self._k else 0):
            offset += 0.8 * (straight / self._gain(abs(offset)) - offset)
        return self._middle + self._half * (-offset.conjugate() if self._mirrored else offset)


class Gimbal:
    """Two axes at right angles. The first points at the zenith or the pole, but for the alignment's tilt."""

    def __init__(self, station: Station, alignment: Alignment | None = None) -> None:
        self._alignment = alignment = alignment or station.alignment
        lean = complex(alignment.tilt_north_deg, alignment.tilt_east_deg)
        self._base = Rotation.towards(direction(math.degrees(cmath.phase(lean)), 90 - abs(lean)))
        if station.site and station.mount.geometry == "equatorial":
            self._base = self._base.after(equator(station.site.latitude_deg))

    def rotation(self, first_deg: float, second_deg: float) -> Rotation:
        """Returns the rotation from the camera's chart to the sky's."""
        zero = self._alignment
        return self._base.after(Rotation.facing(first_deg + zero.first_zero_deg, second_deg + zero.second_zero_deg))

    def local(self, place: complex) -> complex:
        """Returns a direction on the chart whose middle is the first axis."""
        return self._base.undo(place)

    def from_local(self, first_deg: float, second_deg: float) -> Pair:
        return first_deg - self._alignment.first_zero_deg, second_deg - self._alignment.second_zero_deg

    def axes(self, place: complex) -> Pair:
        return self.from_local(*angles(self.local(place)))
