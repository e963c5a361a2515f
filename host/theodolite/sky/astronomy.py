"""Where the sun and the stars are."""

import math
from datetime import UTC, datetime

from theodolite.sky.chart import Rotation, direction
from theodolite.station import Site

J2000_S = 946_728_000.0  # as Unix time


def sidereal_deg(utc_s: float, longitude_deg: float) -> float:
    return (280.46061837 + 360.98564736629 * (utc_s - J2000_S) / 86400 + longitude_deg) % 360


def equator(latitude_deg: float) -> Rotation:
    """Returns the rotation from `direction(hour angle, declination)` to the sky."""
    return Rotation.facing(0, latitude_deg).after(Rotation.facing(180, 90))


def equatorial(site: Site, utc_s: float, ascension_deg: float, declination_deg: float) -> complex:
    """Returns the direction of a place that is given on the equator and equinox of the date."""
    return equator(site.latitude_deg)(
        direction(sidereal_deg(utc_s, site.longitude_deg) - ascension_deg, declination_deg)
    )


def star(site: Site, utc_s: float, ascension_deg: float, declination_deg: float) -> complex:
    """Returns the direction of a J2000 place. Aberration, up to 21 arcseconds, is left out."""
    from skyfield.api import load, position_of_radec

    now = load.timescale(builtin=True).from_datetime(datetime.fromtimestamp(utc_s, UTC))
    ascension, declination, _ = position_of_radec(ascension_deg / 15, declination_deg).radec(epoch=now)
    return equatorial(site, utc_s, 15 * float(ascension.hours), float(declination.degrees))


def sun(site: Site, utc_s: float) -> complex:
    """Returns the sun's direction, to about a hundredth of a degree."""
    days = (utc_s - J2000_S) / 86400
    anomaly, tilt = math.radians(357.528 + 0.9856003 * days), math.radians(23.439 - 4e-7 * days)
    along = math.radians(280.460 + 0.9856474 * days + 1.915 * math.sin(anomaly) + 0.020 * math.sin(2 * anomaly))
    ascension = math.degrees(math.atan2(math.cos(tilt) * math.sin(along), math.cos(along)))
    declination = math.degrees(math.asin(math.sin(tilt) * math.sin(along)))
    return equatorial(site, utc_s, ascension, declination)
