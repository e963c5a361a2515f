"""Directions as complex numbers, on a stereographic chart of the sky.

The phase is the azimuth and the modulus is tan(zenith distance / 2), so the 0/360 wrap and the zenith are nothing
special. Facing north, the chart lies as a picture does: real to the right, imaginary downwards. A turn of the whole
sky is a Moebius map, which costs a few multiplications.
"""

import cmath
import math
from collections.abc import Callable
from typing import NamedTuple

from theodolite.sky import Pair

Path = Callable[[float], complex]  # a direction for each time


def direction(azimuth_deg: float, elevation_deg: float) -> complex:
    return cmath.rect(math.tan(math.radians(90 - elevation_deg) / 2), math.radians(90 - azimuth_deg))


def angles(place: complex) -> Pair:
    """Returns the azimuth, from 0 to 360, and the elevation."""
    return (90 - math.degrees(cmath.phase(place))) % 360, 90 - 2 * math.degrees(math.atan(abs(place)))


def separation_deg(one: complex, other: complex) -> float:
    return 2 * math.degrees(math.atan2(abs(one - other), abs(1 + one.conjugate() * other)))


def stretch(place: complex) -> float:
    """Returns the number of chart units in a degree, near `place`."""
    return math.radians(1 + abs(place) ** 2) / 2


def nearest_turn(angle_deg: float, near_deg: float) -> float:
    return near_deg + (angle_deg - near_deg + 180) % 360 - 180


class Rotation(NamedTuple):
    """A rotation of the sky, as the Moebius map z -> (a z + b) / (a* - b* z)."""

    a: complex
    b: complex

    @classmethod
    def facing(cls, azimuth_deg: float, elevation_deg: float) -> Rotation:
        """Returns the rotation to the sky's chart from that of a level camera, whose middle is its boresight."""
        spin, tip = cmath.rect(1, -math.radians(azimuth_deg) / 2), math.radians(90 - elevation_deg) / 2
        return cls(spin * math.cos(tip), 1j * spin * math.sin(tip))

    @classmethod
    def towards(cls, place: complex) -> Rotation:
        """The shortest turn from the chart's middle to `place`."""
        norm = math.hypot(1, abs(place))
        return cls(1 / norm, place / norm)

    def __call__(self, place: complex) -> complex:
        return (self.a * place + self.b) / (self.a.conjugate() - self.b.conjugate() * place)

    def undo(self, place: complex) -> complex:
        return (self.a.conjugate() * place - self.b) / (self.a + self.b.conjugate() * place)

    def after(self, first: Rotation) -> Rotation:
        a, b = self
        return Rotation(a * first.a - b * first.b.conjugate(), a * first.b + b * first.a.conjugate())
