"""Where the sun and the stars are, and how the air bends the way to them."""

import math
from datetime import UTC, datetime

from theodolite.control.chart import Rotation, angles, direction
from theodolite.station import Site

J2000_S = 946_728_000.0  # as Unix time
REFRACTIVITY, SCALE_HEIGHT_M = 2.8e-4, 9500.0  # of air at sea level and 10 C
FAR_M = 1e6  # as good as a star's distance


def sidereal_deg(utc_s: float, longitude_deg: float) -> float:
    return (280.46061837 + 360.98564736629 * (utc_s - J2000_S) / 86400 + longitude_deg) % 360


def equator(latitude_deg: float) -> Rotation:
    """From `direction(hour angle, declination)` to the sky."""
    return Rotation.facing(0, latitude_deg).after(Rotation.facing(180, 90))


def equatorial(site: Site, utc_s: float, ascension_deg: float, declination_deg: float) -> complex:
    """A place on the equator and equinox of the date."""
    return equator(site.latitude_deg)(
        direction(sidereal_deg(utc_s, site.longitude_deg) - ascension_deg, declination_deg)
    )


def star(site: Site, utc_s: float, ascension_deg: float, declination_deg: float) -> complex:
    """From a J2000 place. Aberration, up to 21 arcseconds, is left out."""
    from skyfield.api import load, position_of_radec

    now = load.timescale(builtin=True).from_datetime(datetime.fromtimestamp(utc_s, UTC))
    ascension, declination, _ = position_of_radec(ascension_deg / 15, declination_deg).radec(epoch=now)
    return equatorial(site, utc_s, 15 * float(ascension.hours), float(declination.degrees))


def sun(site: Site, utc_s: float) -> complex:
    """To about a hundredth of a degree."""
    days = (utc_s - J2000_S) / 86400
    anomaly, tilt = math.radians(357.528 + 0.9856003 * days), math.radians(23.439 - 4e-7 * days)
    along = math.radians(280.460 + 0.9856474 * days + 1.915 * math.sin(anomaly) + 0.020 * math.sin(2 * anomaly))
    ascension = math.degrees(math.atan2(math.cos(tilt) * math.sin(along), math.cos(along)))
    declination = math.degrees(math.asin(math.sin(tilt) * math.sin(along)))
    return equatorial(site, utc_s, ascension, declination)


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
