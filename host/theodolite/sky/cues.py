"""Cues say where a target is expected. One is a table of angles, or a satellite's two-line elements (TLE)."""

import math
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from pydantic import BaseModel

from theodolite.errors import InputError
from theodolite.media.user_files import read_table, read_text
from theodolite.sky import Pair
from theodolite.sky.chart import angles, direction
from theodolite.station import Site

MAX_BYTES = 20_000_000
MAX_SECONDS = 1e6
MAX_ELEMENT_AGE_DAYS = 30
ELEMENT_COLUMNS = 69
RISE_SEARCH_S, RISE_SLACK_S = 86400.0, 5.0


class AngleTable(BaseModel, frozen=True):
    """A cue file's table of angles."""

    in_utc: bool
    times: list[float]
    azimuths: list[float]
    elevations: list[float]


class Elements(BaseModel, frozen=True):
    """A satellite's two-line element set."""

    tle: list[str]


CueData = AngleTable | Elements


class Cue(Protocol):
    in_utc: bool  # its times are Unix times, and not seconds since the mount was first engaged

    def angles(self, time_s: float) -> Pair:
        """Azimuth and elevation, without refraction."""

    def problem(self, time_s: float) -> str:
        """Returns the reason why it cannot be followed now, or else an empty string."""


class TableCue:
    """A smooth curve through the rows. Before the first and after the last, it waits there."""

    def __init__(self, in_utc: bool, times: list[float], azimuths: list[float], elevations: list[float]) -> None:
        from scipy.interpolate import Akima1DInterpolator

        self.in_utc, self._first, self._last = in_utc, times[0], times[-1]
        rows = np.c_[np.unwrap(azimuths, period=360), elevations]
        self._curve = Akima1DInterpolator(np.subtract(times, self._first), rows, method="makima")

    def angles(self, time_s: float) -> Pair:
        azimuth, elevation = self._curve(min(max(time_s, self._first), self._last) - self._first).tolist()
        return azimuth, elevation

    def problem(self, time_s: float) -> str:
        return f"the cue ended {time_s - self._last:.0f} s ago" if self.in_utc and time_s > self._last else ""


class _Wait(NamedTuple):
    """A time below the horizon, and the azimuth to wait at."""

    from_s: float
    until_s: float
    azimuth_deg: float
    rises: bool


class OrbitCue:
    """Follows a TLE. SGP4 is too slow to run for each command, so it is run for whole seconds and interpolated.

    While the satellite is below the horizon, the cue waits where it will next rise.
    """

    in_utc = True

    def __init__(self, lines: list[str], site: Site) -> None:
        from skyfield.api import EarthSatellite, load, wgs84

        self._scale = load.timescale(builtin=True)
        satellite = EarthSatellite(*lines, ts=self._scale)
        self._epoch_s = satellite.epoch.utc_datetime().timestamp()
        self._satellite, self._site = satellite, wgs84.latlon(site.latitude_deg, site.longitude_deg, site.height_m)
        self._sight = satellite - self._site
        self._wait = _Wait(math.inf, math.inf, 0.0, rises=False)
        self._knot = lru_cache(maxsize=64)(self._place)

    def _time(self, time_s: float) -> Any:
        days, seconds = divmod(time_s, 86400)
        return self._scale.utc(1970, 1, 1 + int(days), 0, 0, seconds)

    def _place(self, time_s: float) -> complex:
        elevation, azimuth, _ = self._sight.at(self._time(time_s)).altaz()
        return direction(float(azimuth.degrees), float(elevation.degrees))

    def angles(self, time_s: float) -> Pair:
        second = math.floor(time_s)
        t, (a, b, c, d) = time_s - second, (self._knot(second + n) for n in (-1, 0, 1, 2))
        outer = t * (t - 1) * (d * (t + 1) - a * (t - 2)) / 6
        azimuth, elevation = angles(outer + (t + 1) * (t - 2) * (b * (t - 1) - c * t) / 2)
        return (self._waiting(time_s).azimuth_deg, 0.0) if elevation < 0 else (azimuth, elevation)

    def _waiting(self, time_s: float) -> _Wait:
        if not self._wait.from_s <= time_s <= self._wait.until_s:
            from_s, end_s = time_s - RISE_SLACK_S, time_s + RISE_SEARCH_S
            times, kinds = self._satellite.find_events(self._site, self._time(from_s), self._time(end_s))
            rises = [time.utc_datetime().timestamp() for time, kind in zip(times, kinds, strict=True) if kind == 0]
            azimuth = angles(self._place(rises[0] if rises else time_s))[0]
            self._wait = _Wait(from_s, rises[0] + RISE_SLACK_S if rises else end_s, azimuth, bool(rises))
        return self._wait

    def problem(self, time_s: float) -> str:
        age = abs(time_s - self._epoch_s) / 86400
        if age > MAX_ELEMENT_AGE_DAYS:
            return f"the TLE's epoch is {age:.0f} days from now; fetch a fresh one"
        azimuth, elevation = self.angles(time_s)
        if math.isnan(azimuth):
            return "the TLE gives no orbit for now"
        return "" if elevation or self._waiting(time_s).rises else "the satellite does not rise here within a day"


def make_cue(data: CueData, site: Site | None) -> Cue:
    if isinstance(data, AngleTable):
        return TableCue(data.in_utc, data.times, data.azimuths, data.elevations)
    if site is None:
        raise InputError("a TLE needs a [site] in the station file")
    return OrbitCue(data.tle, site)


def _elements(path: Path, lines: list[str]) -> Elements:
    if [line[0] for line in lines] != ["1", "2"]:
        raise InputError(f"{path}: must hold lines 1 and 2 of one satellite, but has {len(lines)} such lines")
    for line in lines:
        if len(line) != ELEMENT_COLUMNS:
            raise InputError(
                f"{path}: TLE line {line[0]} has {len(line)} columns, not 69; keep its spaces as they were"
            )
        if str(sum(int(sign) if sign in "0123456789" else sign == "-" for sign in line[:-1]) % 10) != line[-1]:
            raise InputError(f"{path}: TLE line {line[0]} fails its checksum")
    if lines[0][2:7] != lines[1][2:7]:
        raise InputError(f"{path}: the two TLE lines are of different satellites")
    return Elements(tle=lines)


def _table(path: Path) -> AngleTable:
    required = {"azimuth_deg": ["azimuth", "az"], "elevation_deg": ["elevation", "el", "altitude", "alt"]}
    table = read_table(path, required, {"utc": ["time_utc", "utc_time"], "time_s": ["time", "seconds", "t"]})
    column = "utc" if "utc" in table else "time_s"
    if column not in table:
        raise InputError(f"{path}: has no column time_s or utc")
    if len(table) < 2:
        raise InputError(f"{path}: a cue needs at least two rows")
    in_utc = column == "utc" or ":" in table.texts(column)[0]
    times = table.utc_seconds(column) if in_utc else table.numbers(column)
    azimuths, elevations = table.numbers("azimuth_deg"), table.numbers("elevation_deg")
    for wrong, problem in (
        ((times > MAX_SECONDS) & (not in_utc), "the time is in seconds from engaging; give dates as ISO 8601"),
        (np.diff(times, prepend=-np.inf) <= 0, "the time is not later than the one before"),
        (np.abs(azimuths) > 720, "the azimuth is beyond 720 degrees"),
        (np.abs(elevations) > 90, "the elevation is beyond 90 degrees"),
    ):
        if wrong.any():
            raise table.error(int(wrong.argmax()), problem)
    columns = {"times": times, "azimuths": azimuths, "elevations": elevations}
    return AngleTable(in_utc=in_utc, **{name: np.asarray(column).tolist() for name, column in columns.items()})


def load_cue(path: Path) -> CueData:
    """Reads a TLE if the file holds one, and otherwise a table."""
    lines = [line.strip() for line in read_text(path, MAX_BYTES).replace("\xa0", " ").splitlines()]
    elements = [line for line in lines if line[:2] in ("1 ", "2 ") and len(line.split()) > 6]
    return _elements(path, elements) if elements else _table(path)
