"""Reads a rocket's flight from a table of time and height: a simulator's export, or an altimeter's log."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.constants import foot, g
from scipy.interpolate import Akima1DInterpolator
from scipy.ndimage import median_filter
from scipy.signal import savgol_filter

from theodolite.errors import InputError
from theodolite.media.user_files import Table, read_table

Column = NDArray[np.float64]

SECONDS = {"": 1.0, "s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 0.001}
METRES = {"": 1.0, "m": 1.0, "meters": 1.0, "metres": 1.0, "km": 1000.0, "ft": foot, "feet": foot}
PERFECTFLITE = "Data: (Time"  # how its altimeters head their first column; their heights are in feet
TIMES = ("time", "t", "ts", "flight time", PERFECTFLITE)
# A log that has both gives the height above the pad, and the altitude above the sea.
HEIGHTS = (("height",), ("altitude", "alt", "altitude agl", "filtered altitude agl"))

STEP_S, MAX_SECONDS = 0.02, 7200.0
MIN_APOGEE_M, MAX_G = 10.0, 1000.0
SMOOTH_M, ROUNDING = 0.02, 2e-5  # a table with more noise than this, and this share of its apogee, was measured
SPIKE_STEPS = 25
SMOOTHING_SHARE = 0.25  # of the climb's time: a barometer can be wrong for seconds near the speed of sound
LIFTED_M, CLEAR_M = 0.01, 20.0  # off the pad, and clear of its smoke
BAROMETER_BLIND = 0.1  # of the apogee: below this, the motor's blast and the sensor's lag spoil a log


class FlightTable(NamedTuple):
    """A smooth flight, in seconds from lift-off and metres above the pad."""

    times: Column
    heights: Column

    @property
    def acceleration_g(self) -> float:
        """The steady acceleration that would clear the pad's smoke in the same time."""
        clear = int(np.argmax(self.heights >= min(CLEAR_M, self.heights.max() / 4)))
        return float(2 * self.heights[clear] / self.times[clear] ** 2 / g)

    def summary(self) -> str:
        apogee = f"{self.heights.max():.0f} m after {self.times[self.heights.argmax()]:.1f} s"
        return f"lifts off at {self.acceleration_g:.1f} g, and reaches {apogee}"


def _headings(names: tuple[str, ...], units: dict[str, float]) -> list[str]:
    return [f"{name} {unit}" for name in names for unit in units]


def _read(path: Path) -> Table:
    times = {"time": _headings(TIMES, SECONDS)}
    try:
        return read_table(path, times | {"height": _headings(HEIGHTS[0], METRES)})
    except InputError as error:
        if "has no column" not in str(error):
            raise
    return read_table(path, times | {"altitude": _headings(HEIGHTS[1], METRES)})


def _in_units(table: Table, name: str, units: dict[str, float]) -> Column:
    words = re.findall("[a-z]+", table.headings[name].casefold())
    return table.numbers(name, blanks=True) * next((units[word] for word in words if word in units), 1.0)


def _rows(path: Path) -> tuple[Column, Column]:
    """Returns seconds and metres. Telemetry repeats some times, and only the first row of each is kept."""
    table = _read(path)
    times = _in_units(table, "time", SECONDS)
    heights = _in_units(table, "height" if "height" in table else "altitude", METRES)
    if table.headings["time"] == PERFECTFLITE:
        heights *= foot
    known = np.isfinite(times + heights)
    times, first = np.unique(times[known], return_index=True)
    if len(times) < 4 or not 1 <= np.ptp(times) <= MAX_SECONDS:
        raise InputError(f"{path}: needs four rows or more, over 1 to {MAX_SECONDS:.0f} s; for milliseconds, put (ms)")
    return times, heights[known][first]


def _is_measured(times: Column, heights: Column) -> bool:
    """Whether the rows near the top scatter about the curve through their neighbours."""
    if len(times) < 50 or np.median(np.diff(times)) > 0.5:
        return False
    middles = Akima1DInterpolator(times[::2], heights[::2])(times[1:-1:2])
    high = heights[1:-1:2] > np.median(heights)
    noise_m = np.quantile(abs(middles - heights[1:-1:2])[high], 0.75) if high.any() else 0
    return bool(noise_m > max(SMOOTH_M, ROUNDING * heights.max()))


def _last_below(heights: Column, level: float) -> int:
    return int(np.flatnonzero(heights[: heights.argmax() + 1] <= level)[-1])


def _smoothed(heights: Column) -> Column:
    climb_steps = heights.argmax() - _last_below(heights, BAROMETER_BLIND * heights.max())
    half = max(round(SMOOTHING_SHARE * climb_steps / 2), 2)
    padded = savgol_filter(np.r_[np.zeros(4 * half), heights], 2 * half + 1, 2, mode="nearest")
    return savgol_filter(padded, half | 1, 1, mode="nearest")  # the first filter leaves the noise's own jerks


def _with_clean_start(heights: Column) -> Column:
    """Replaces the lowest part of a log by the steady acceleration that joins the rest smoothly."""
    join = _last_below(heights, BAROMETER_BLIND * heights.max())
    speed = (heights[join + 1] - heights[join]) / STEP_S
    steps = max(round(2 * heights[join] / speed / STEP_S), 1)
    return np.r_[heights[join] * np.linspace(0, 1, steps, endpoint=False) ** 2, heights[join:]]


def load_flight(path: Path) -> FlightTable:
    """A heading, or a row under it, may name its unit. Without one, the columns are seconds and metres."""
    times, rows = _rows(path)
    heights = Akima1DInterpolator(times, rows, method="makima")(np.arange(times[0], times[-1], STEP_S))
    if measured := _is_measured(times, rows):
        heights = median_filter(heights, SPIKE_STEPS, mode="mirror")
    heights -= heights[0]
    if heights.max() < MIN_APOGEE_M:
        raise InputError(f"{path}: does not climb {MIN_APOGEE_M:.0f} m above its first row")
    heights = _with_clean_start(_smoothed(heights)) if measured else heights[_last_below(heights, LIFTED_M) :]
    flight = FlightTable(np.arange(len(heights), dtype=float) * STEP_S, np.maximum(heights - heights[0], 0))
    if flight.acceleration_g > MAX_G:
        raise InputError(f"{path}: {flight.summary()}, which no rocket does; check the units in its headings")
    return flight
