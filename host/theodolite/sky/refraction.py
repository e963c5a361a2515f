"""How the air bends the line of sight to a target."""

import math

from theodolite.sky.chart import angles, direction
from theodolite.station import Site

REFRACTIVITY, SCALE_HEIGHT_M = 2.8e-4, 9500.0  # of air at sea level and 10 C
FAR_M = 1e6  # as good as a star's distance


class Air:
    """Refraction for a target `distance_m` away. One close by is lifted far less than a star behind it."""

    def __init__(self, site: Site | None, distance_m: float) -> None:
        self._density = math.exp(-(site.height_m if site else 0) / SCALE_HEIGHT_M)
        self._depth = distance_m / SCALE_HEIGHT_M

    def _lift_deg(self, apparent_deg: float) -> float:
        low = max(apparent_deg, -1.0)
        of_star = max(1 / math.tan(math.radians(low + 7.31 / (low + 4.4))) / 60, 0)  # Bennett's formula
        climb = max(self._depth * math.sin(math.radians(apparent_deg)), 1e-4)
        bend = self._depth * (climb + math.expm1(-climb)) / climb**2
        return self._density * min(of_star, math.degrees(REFRACTIVITY * math.cos(math.radians(apparent_deg)) * bend))

    def true_angles(self, apparent: complex) -> tuple[float, float]:
        azimuth, elevation = angles(apparent)
        return azimuth, elevation - self._lift_deg(elevation)

    def apparent(self, azimuth_deg: float, elevation_deg: float) -> complex:
        seen = elevation_deg
        for _ in range(3):
            seen = elevation_deg + self._lift_deg(seen)
        return direction(azimuth_deg, seen)
