"""Where stations stand, in one frame of metres east, north and up."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

EQUATOR_M, FLATTENING = 6_378_137.0, 1 / 298.257223563  # WGS 84
ECCENTRICITY_SQUARED = FLATTENING * (2 - FLATTENING)


class Place(NamedTuple):
    position: Array
    axes: Array  # its own east, north and up, as rows


def _normal_length(latitude: Array | float) -> Array:
    return np.asarray(EQUATOR_M / np.sqrt(1 - ECCENTRICITY_SQUARED * np.sin(latitude) ** 2))


def on_earth(latitude_deg: float, longitude_deg: float, height_m: float) -> Place:
    """Returns a site's position from the Earth's centre."""
    latitude, longitude = np.radians([latitude_deg, longitude_deg])
    east = np.array([-np.sin(longitude), np.cos(longitude), 0])
    up = np.array([np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)])
    position = up * (_normal_length(latitude) * np.array([1, 1, 1 - ECCENTRICITY_SQUARED]) + height_m)
    return Place(position, np.array([east, np.cross(up, east), up]))


def seen_from(origin: Place, place: Place) -> Place:
    return Place(origin.axes @ (place.position - origin.position), place.axes @ origin.axes.T)


def geodetic(origin: Place, positions: Array) -> tuple[Array, Array, Array]:
    """Latitude and longitude in degrees, and height, of positions seen from a place on Earth."""
    x, y, z = (origin.position + positions @ origin.axes).T
    off_axis = np.hypot(x, y)
    latitude = np.arctan2(z, off_axis)
    for _ in range(6):  # each gains two digits
        latitude = np.arctan2(z + ECCENTRICITY_SQUARED * _normal_length(latitude) * np.sin(latitude), off_axis)
    height = off_axis * np.cos(latitude) + z * np.sin(latitude) - EQUATOR_M**2 / _normal_length(latitude)
    return np.degrees(latitude), np.degrees(np.arctan2(y, x)), height
