"""Compares how the target moved in the picture with how the mount says that it moved itself.

Step counters cannot show a wrong wire, a wrong lens or a late picture, but the picture can. Over a second or so,

    pixel(t) = course(t) + gain[0] J[0] first(t - lag) + gain[1] J[1] second(t - lag)

Here `course` is a polynomial, which stands for the target's own motion, and J is how far the station file says that a
degree of an axis moves the picture. Pixels and gains are complex, so a gain holds a scale and a turn. If the file is
right, both gains are 1 and the lag is 0. Only those moves of the mount that a polynomial cannot match say anything.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from theodolite.mounts.axis_path import AxisPath
from theodolite.mounts.pose import Pose
from theodolite.sky import Pair
from theodolite.tracking.statement import Sample

Floats = NDArray[np.float64]

MAX_LAG_S, COARSE_S, FINE_S = 0.4, 0.008, 0.0005
GRID_S = 0.0025  # between the points of a motor's path
MIN_NOISE = 0.15  # pixels
GAIN_PRIOR = 0.25  # square pixels: an axis that hardly moved keeps a gain of 1
BACKLASHES = 0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.75  # shares of a move's size
STARTS = -1.0, -0.5, 0.0, 0.5, 1.0  # where in its play an axis may have been left
OUTLIER = 4.0  # times the median miss


class Finding(NamedTuple):
    """What explains the samples best. Misfits are rms, in pixels."""

    lag_s: float  # how much later the pictures are than the file says
    gains: tuple[complex, complex]
    doubts: Pair  # the gains' standard deviations
    backlashes_deg: Pair
    misfit: float


def _lags(about_s: float, reach_s: float, step_s: float) -> Floats:
    return about_s + step_s * np.arange(-round(reach_s / step_s), round(reach_s / step_s) + 1)


def _rms(values: NDArray) -> Floats:
    return np.sqrt(np.mean(abs(values) ** 2, axis=-1))


def _play(motor: Floats, backlashes: Floats, starts: Floats) -> Floats:
    """Returns the load's path for each backlash. `starts` places it within its play at first, from -1 to 1."""
    slack, loads = backlashes[:, None] / 2, np.empty((len(backlashes), len(motor)))
    moving = np.flatnonzero(steps := np.sign(np.diff(motor)))
    turns = moving[1:][np.diff(steps[moving]) != 0]
    load = motor[0] + slack * starts[:, None]
    for begin, end in zip([0, *turns], [*turns, len(motor) - 1], strict=True):
        run = motor[begin : end + 1]  # in one direction
        loads[:, begin : end + 1] = np.clip(load, run - slack, run + slack)
        load = loads[:, end : end + 1].copy()
    return loads


class Response(NamedTuple):
    """How the mount's readings followed its commands."""

    late_s: float  # how much later than the file says; 0 unless the readings clearly show it
    signs: tuple[int, int]  # of each axis: 1 if it obeyed, -1 if it went the other way, 0 if it stood still


def response(paths: Sequence[AxisPath], since_s: float, delay_s: float, least_deg: float) -> Response:
    """Differences of less than `least_deg` rms are not believed."""
    readings = [path.readings(since_s) for path in paths]
    lates = _lags(0.0, MAX_LAG_S, 4 * FINE_S if len(readings[0][0]) < 20 else COARSE_S / 2)
    lates, signs = lates[lates >= -delay_s - 1e-9], np.array([1, 0, -1])
    misfits = []
    for path, (times, angles) in zip(paths, readings, strict=True):
        misses = angles - signs[:, None, None] * path.commanded(times - lates[:, None])
        misfits.append(misses.var(axis=-1))
    # A few readings fit several delays, and then the nearest to the file's is taken.
    prior = (least_deg * lates / MAX_LAG_S) ** 2 * 10
    obeying, anyhow = misfits[0][0] + misfits[1][0] + prior, misfits[0].min(axis=0) + misfits[1].min(axis=0) + prior
    if obeying.min() > 9 * (anyhow.min() + least_deg**2):
        first, second = (int(signs[each[:, anyhow.argmin()].argmin()]) for each in misfits)
        return Response(0.0, (first, second))
    clear = obeying[abs(lates).argmin()] > 4 * obeying.min() + least_deg**2
    return Response(float(lates[obeying.argmin()]) if clear else 0.0, (1, 1))


class Evidence:
    """Some samples of one target, and the motors' paths about their times. `degree` is that of the target's course."""

    def __init__(self, pose: Pose, samples: Sequence[Sample], degree: int) -> None:
        self._pose, self._degree = pose, degree
        times = np.array([pose.exposed_s(sample.stamp_s, sample.position.imag) for sample in samples])
        self._take(times, np.array([sample.position for sample in samples]))
        middle = len(samples) // 2
        self.slopes = np.array(pose.pixels_a_degree(float(times[middle]), samples[middle].position))  # J
        self._grid = np.arange(times.min() - MAX_LAG_S - COARSE_S, times.max() + MAX_LAG_S + 2 * COARSE_S, GRID_S)
        self._motors = [path.motors(self._grid) for path in pose.paths]
        self._backlashes = [path.axis.backlash_deg for path in pose.paths]
        self._loads = [
            _play(motor, np.array([path.axis.backlash_deg]), np.array([path.play(float(self._grid[0]))]))[0]
            for motor, path in zip(self._motors, pose.paths, strict=True)
        ]

    def _take(self, times: Floats, pixels: NDArray[np.complex128]) -> None:
        self._times, self._pixels = times, pixels
        self._courses = np.linalg.qr(np.vander(times - times.mean(), self._degree + 1))[0]
        self._seen = self._rough(pixels)

    def _rough(self, values: NDArray) -> NDArray:
        """Returns what no course of the target can account for."""
        return values - values @ self._courses @ self._courses.T

    def _moves(self, loads: Floats, lags: Floats) -> Floats:
        """Returns an axis's rough part, in degrees, for each of its paths and each lag."""
        index, share = np.divmod((self._times - lags[:, None] - self._grid[0]) / GRID_S, 1)
        below = np.clip(index.astype(int), 0, len(self._grid) - 2)
        return self._rough(loads[..., below] * (1 - share) + loads[..., below + 1] * share)

    def _misses(self, gains: Sequence[complex], lag_s: float) -> NDArray[np.complex128]:
        moves = [self._moves(load, np.array([lag_s]))[0] for load in self._loads]
        return self._seen - (np.array(gains) * self.slopes) @ moves

    def misfit(self, gains: Sequence[complex] = (1, 1), lag_s: float = 0.0) -> float:
        """By default, that of the station as it is believed to be."""
        return float(_rms(self._misses(gains, lag_s)))

    def swing(self) -> float:
        """Returns how far the mount's rough moves should have moved the picture, rms."""
        return float(_rms(self._seen - self._misses((1, 1), 0.0)))

    def _solve(self, first: Floats, second: Floats, alike: bool) -> tuple[tuple[int, ...], Finding]:
        """Fits the gains to each pair of moves by least squares, and returns the best pair's index and fit."""
        a, b = np.broadcast_arrays(self.slopes[0] * first, self.slopes[1] * second)
        rest = self._seen - a - b
        if alike:
            a, b = a + b, np.zeros_like(b)
        aa, bb = ((abs(each) ** 2).sum(axis=-1) + GAIN_PRIOR for each in (a, b))
        ab, ar, br = ((one.conj() * other).sum(axis=-1) for one, other in ((a, b), (a, rest), (b, rest)))
        determinant = aa * bb - abs(ab) ** 2
        more_a, more_b = (bb * ar - ab * br) / determinant, (aa * br - ab.conj() * ar) / determinant
        squares = (abs(rest) ** 2).sum(axis=-1) - (more_a.conj() * ar + more_b.conj() * br).real
        best = tuple(map(int, np.unravel_index(squares.argmin(), squares.shape)))
        misfit = math.sqrt(max(squares[best], 0) / len(self._times))
        doubt_a, doubt_b = (max(misfit, MIN_NOISE) * math.sqrt(each[best] / determinant[best]) for each in (bb, aa))
        gain_a, gain_b = complex(1 + more_a[best]), complex(1 + more_b[best])
        gains, doubts = ((gain_a, gain_a), (doubt_a, doubt_a)) if alike else ((gain_a, gain_b), (doubt_a, doubt_b))
        return best, Finding(0.0, gains, doubts, (self._backlashes[0], self._backlashes[1]), misfit)

    def _best_lag(self, lags: Floats, alike: bool) -> Finding:
        (index,), found = self._solve(self._moves(self._loads[0], lags), self._moves(self._loads[1], lags), alike)
        return found._replace(lag_s=float(lags[index]))

    def fit(self, alike: bool = False) -> Finding:
        """Finds the lag and the gains. With `alike`, both axes have the same gain."""
        lags, station = _lags(0.0, MAX_LAG_S, COARSE_S), self._pose.station
        # No picture shows a command before it is sent. One that seems to is of a target that the mount followed.
        rough = self._best_lag(lags[lags > min(-station.camera.latency_s - station.mount.delay_s, 0) - COARSE_S], alike)
        return self._best_lag(_lags(rough.lag_s, COARSE_S, FINE_S), alike)

    def drop_outliers(self, found: Finding) -> None:
        misses = abs(self._misses(found.gains, found.lag_s))
        kept = misses < OUTLIER * np.median(misses) + 1
        self._take(self._times[kept], self._pixels[kept])

    def fit_backlash(self, found: Finding, moves_deg: Sequence[float]) -> Finding:
        """Refines a fit with each axis's backlash, which would otherwise pass for a lag and a loss of gain."""
        starts = np.repeat(STARTS, len(BACKLASHES))
        sizes = np.outer(moves_deg, np.tile(BACKLASHES, len(STARTS)))
        paths = [_play(motor, each, starts) for motor, each in zip(self._motors, sizes, strict=True)]
        for axes in ((0, 1), (0,), (1,), (0,), (1,)):  # both at once first, as they share the lag
            lags, loads = _lags(found.lag_s, COARSE_S * len(axes), 2 * FINE_S * len(axes)), [*self._loads]
            for axis in axes:
                loads[axis] = np.vstack([loads[axis], paths[axis]])  # the present one first, to win a tie
            (choice, index), found = self._solve(self._moves(loads[0], lags), self._moves(loads[1], lags), alike=False)
            found = found._replace(lag_s=float(lags[index]))
            for axis in axes if choice else ():
                self._loads[axis], self._backlashes[axis] = loads[axis][choice], float(sizes[axis, choice - 1])
        return self._best_lag(_lags(found.lag_s, COARSE_S / 2, FINE_S), alike=False)

    def stall(self, until_s: float) -> tuple[tuple[int, ...], float]:
        """Supposes that one axis or both stopped moving the picture, `until_s` or more before the last sample.

        Returns the likeliest axes, and the misfit.
        """
        loads = np.array([np.interp(self._times, self._grid, load) for load in self._loads])
        stops = np.arange(self._times[0], self._times[-1] - until_s, 2 * GRID_S)
        first, second = (
            slope * (load - np.interp(stops, self._grid, path)[:, None]) * (self._times > stops[:, None])
            for slope, load, path in zip(self.slopes, loads, self._loads, strict=True)
        )
        courses = self._pixels - self.slopes @ loads
        misfits = {
            axes: float(_rms(self._rough(courses + unmade)).min(initial=math.inf))
            for axes, unmade in (((0,), first), ((1,), second), ((0, 1), first + second))
        }
        axes = min(misfits, key=lambda each: misfits[each] * len(each))
        return axes, misfits[axes]
