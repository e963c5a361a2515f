"""Where things are, in metres. Each flight follows from its seed alone, wherever it is watched from."""

import math
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from theodolite_sim.range.head import Vector, unit

GRAVITY = 9.80665
UP = np.array([0.0, 0.0, 1.0])


class Heights(NamedTuple):
    """A smooth flight, in seconds from lift-off and metres above the pad."""

    times: Vector
    heights: Vector
    acceleration_g: float  # as it leaves the pad


class Rocket:
    """From its pad: 20 g for 1.5 s, then drag to an apogee near 1.5 km, and a parachute in the wind.

    Given `heights`, it climbs as they say instead.
    """

    LENGTH_M, BURN_G, BURN_S, CHUTE_OPENING_S = 2.0, 20.0, 1.5, 0.7
    PAD = np.array([0.0, 0.0, 2.5])  # its middle, above the camera's level
    _STEP_S, _LASTS_S, _DESCENT_M_S = 0.005, 60.0, 8.0

    def __init__(self, seed: int, heights: Heights | None = None) -> None:
        rng = np.random.default_rng([seed, 1])
        rail, wind = unit(rng.uniform(0, 360), 90 - rng.uniform(1, 3)), rng.uniform(1, 5) * unit(rng.uniform(0, 360), 0)
        drag = 0.0008 * rng.uniform(0.93, 1.07)  # a metre
        self.launch_s = rng.uniform(1, 1.1)
        self.burn_g, self.burn_s = self.BURN_G, self.BURN_S
        self.apogee_s = math.inf  # this and `chute_s` count from the launch
        self._course = self._tabled(heights, rail, wind) if heights else self._flown(rail, wind, drag)

    def _tabled(self, table: Heights, rail: Vector, wind: Vector) -> CubicSpline:
        """It keeps to the line of its rail on the way up, and drifts with the wind on the way down."""
        times, heights, self.burn_g = table
        top = int(heights.argmax())
        self.apogee_s, self.burn_s = float(times[top]), float(times[np.diff(heights[: top + 1]).argmax()])
        drifting_s = np.hypot(np.maximum(times - self.apogee_s, 0), 1) - 1
        aside = np.outer(np.maximum.accumulate(heights), rail / rail[2] - UP) + np.outer(drifting_s, wind)
        return CubicSpline(times, np.c_[self.PAD + aside + np.outer(heights, UP), np.tile(rail, (len(times), 1))])

    def _flown(self, rail: Vector, wind: Vector, drag: float) -> CubicSpline:
        position, velocity, heading = self.PAD, np.zeros(3), rail
        times, rows = np.arange(0, self._LASTS_S, self._STEP_S), []
        for t in times.tolist():
            rows.append([*position, *heading])
            opened = min(max((t - self.chute_s) / self.CHUTE_OPENING_S, 0), 1)
            airflow = velocity - wind
            speed = math.hypot(*airflow)
            if t < self.BURN_S:
                push = self.BURN_G * GRAVITY * rail
            else:
                push = -GRAVITY * UP - (drag + opened**2 * GRAVITY / self._DESCENT_M_S**2) * speed * airflow
                heading = heading + 4 * self._STEP_S * ((1 - opened) * airflow / speed + opened * UP - heading)
                heading = heading / math.hypot(*heading)
                self.apogee_s = min(self.apogee_s, t if velocity[2] <= 0 else math.inf)
            position = position + (velocity + push * self._STEP_S / 2) * self._STEP_S
            velocity = velocity + push * self._STEP_S
        return CubicSpline(times, rows)

    @property
    def chute_s(self) -> float:
        return self.apogee_s + 0.5

    def _at(self, time_s: float | Vector) -> Vector:
        return self._course(np.minimum(np.maximum(time_s - self.launch_s, 0), self._course.x[-1]))

    def position(self, time_s: float | Vector) -> Vector:
        """Returns its position from the foot of the pad, at one time or at many."""
        return self._at(time_s)[..., :3]

    def heading(self, time_s: float) -> Vector:
        return self._at(time_s)[3:]


class Aircraft:
    """It weaves along a straight course past the station, which sees it go by at about 5 degrees a second."""

    LENGTH_M, SPEED_M_S, BANK_DEG, NEAREST_M, NEAREST_S = 10.0, 100.0, 30.0, 1050.0, 6.0

    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng([seed, 2])
        self._period_s, self._phase = rng.uniform(10, 14), rng.uniform(0, math.tau)
        azimuth = rng.uniform(0, 360)
        self._nearest, self._aside = self.NEAREST_M * unit(azimuth, rng.uniform(20, 35)), unit(azimuth, 0)
        self._velocity = self.SPEED_M_S * unit(azimuth + rng.choice([-90, 90]), 0)
        self._weave = GRAVITY * math.tan(math.radians(self.BANK_DEG)) * (self._period_s / math.tau) ** 2

    def position(self, time_s: float) -> Vector:
        """Returns its position from the station."""
        weave = self._weave * math.sin(math.tau * time_s / self._period_s + self._phase)
        return self._nearest + (time_s - self.NEAREST_S) * self._velocity + weave * self._aside

    def axes(self, time_s: float) -> Vector:
        """The rows point along its nose, its wing and its fin. It banks into each turn."""
        before, now, after = (self.position(time_s + step) for step in (-0.1, 0, 0.1))
        nose, lift = after - before, (before - 2 * now + after) / 0.01 + GRAVITY * UP
        wing = np.cross(nose, lift)
        rows = np.array([nose, wing, np.cross(wing, nose)])
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def _checked(line: str) -> str:
    return line + str(sum(int(sign) if sign.isdigit() else sign == "-" for sign in line) % 10)


class Satellite:
    """A pass at 400 km, in the evening, over a site that sees it culminate at 80 degrees after `culmination_s`.

    It is 0.2 s ahead of its `elements`, or as far behind.
    """

    CULMINATION_DEG, CLOCK_ERROR_S, INCLINATION_DEG, EARTH_KM = 80.0, 0.2, 51.6, 6371.0
    _EPOCH = datetime(2030, 3, 20, tzinfo=UTC)  # the equinox, so that a right ascension of 120 degrees is at 8 pm

    def __init__(self, seed: int, culmination_s: float) -> None:
        from skyfield.api import EarthSatellite, load, wgs84

        rng, scale = np.random.default_rng([seed, 3]), load.timescale(builtin=True)
        along = float(rng.choice([rng.uniform(30, 55), rng.uniform(125, 150)]))
        sine, cosine = math.sin(math.radians(along)), math.cos(math.radians(along))
        node = (120 - math.degrees(math.atan2(math.cos(math.radians(self.INCLINATION_DEG)) * sine, cosine))) % 360
        self.elements = [
            _checked("1 99999U 30001A   30079.00000000  .00000000  00000-0  00000-0 0  999"),
            _checked(f"2 99999 {self.INCLINATION_DEG:8.4f} {node:8.4f} 0000100   0.0000 {along:8.4f} 15.56000000    1"),
        ]
        orbit, epoch = EarthSatellite(*self.elements, ts=scale), scale.from_datetime(self._EPOCH)
        below, ahead = (wgs84.geographic_position_of(orbit.at(epoch + step / 86400)) for step in (0, 1))
        squeeze = math.cos(below.latitude.radians)
        course = complex(
            (ahead.longitude.degrees - below.longitude.degrees) * squeeze,
            ahead.latitude.degrees - below.latitude.degrees,
        )
        nadir_angle = math.asin(math.cos(math.radians(self.CULMINATION_DEG)) / (1 + below.elevation.km / self.EARTH_KM))
        aside = course / abs(course) * rng.choice([1j, -1j]) * (90 - self.CULMINATION_DEG - math.degrees(nadir_angle))
        self.latitude_deg = float(below.latitude.degrees + aside.imag)
        self.longitude_deg = float((below.longitude.degrees + aside.real / squeeze + 180) % 360 - 180)
        self.start_utc_s = self._EPOCH.timestamp() - culmination_s

        times = np.arange(-2, 2 * culmination_s + 3, 0.5)
        late = times - culmination_s + rng.choice([-1, 1]) * self.CLOCK_ERROR_S
        sight = (orbit - wgs84.latlon(self.latitude_deg, self.longitude_deg)).at(epoch + late / 86400)
        elevations, azimuths, distances = sight.altaz()
        vectors = [m * unit(*each) for *each, m in zip(azimuths.degrees, elevations.degrees, distances.m, strict=True)]
        self._course = CubicSpline(times, vectors)

    def position(self, time_s: float) -> Vector:
        """Returns its position from the station."""
        return self._course(time_s)
