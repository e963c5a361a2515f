"""Fits the camera's and the mount's parameters to the log of a calibration."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares, minimize_scalar

from theodolite.calibration.routine import Log
from theodolite.control.diagnosis import wrong_direction
from theodolite.errors import InputError
from theodolite.mounts import SILENCE_S, Pair
from theodolite.mounts.axis_path import AxisPath
from theodolite.mounts.pose import Pose
from theodolite.sky.chart import Rotation, nearest_turn, stretch
from theodolite.station import Station

SAMPLES = 250
MAX_RESIDUAL, MIN_SWING = 0.01, 0.1  # of the picture's width
MAX_DELAY_S, MAX_RATE_ERROR = 0.6, 0.3
LOOK_AHEAD_S = 1.0
SKY_DRIVERS = "alpaca", "indi"  # their readings are sky angles, which no wrong wire can turn round


class Fit(NamedTuple):
    station: Station
    residual: float  # rms, in pixels
    axes_deg: Pair  # that would put the object on the boresight...
    time_s: float  # ...at this time


def _with(station: Station, mirrored: bool, values: Sequence[float]) -> Station:
    log_field, rotation, distortion, latency, *backlashes = values
    camera = {"field_deg": math.exp(log_field), "rotation_deg": nearest_turn(rotation, 0), "mirrored": mirrored}
    camera |= {"distortion": distortion, "latency_s": latency}
    first, second = (
        axis.model_copy(update={"backlash_deg": share * math.exp(log_field)})
        for axis, share in zip(station.mount.axes, backlashes, strict=True)
    )
    mount = station.mount.model_copy(update={"first": first, "second": second})
    return station.model_copy(update={"camera": station.camera.model_copy(update=camera), "mount": mount})


def _follow(log: Log, pose: Pose) -> tuple[NDArray[np.complex128], complex, float]:
    """Fits a steady course, as a star has.

    Returns each sighting's miss in degrees, and the course's middle and time.
    """
    readings, times, places = deque(log.readings), [], []
    for stamp_s, pixel in log.sightings[:: max(len(log.sightings) // SAMPLES, 1)]:
        while readings and readings[0].now_s < stamp_s + LOOK_AHEAD_S:
            pose.read(readings.popleft())
        times.append(pose.exposed_s(stamp_s, pixel.imag))
        places.append(pose.to_sky(times[-1], pixel))
    since, about = np.array(times) - np.mean(times), Rotation.towards(places[0])
    near = np.array([about.undo(place) for place in places])
    off = near - near.mean() - since * (since @ near) / (since @ since)
    return off / stretch(0j), about(complex(near.mean())), float(np.mean(times))


def _delay(log: Log, station: Station) -> float:
    """Finds the delay from a command to the readings, and checks each axis's direction and rate."""
    times, angles = np.array([each.now_s for each in log.readings]), [each.axes_deg for each in log.readings]
    moved = np.diff(np.unwrap(angles, period=360, axis=0), axis=0)

    def commanded(delay_s: float) -> NDArray[np.float64]:
        paths, commands, rows = [AxisPath(axis) for axis in station.mount.axes], deque(log.commands), []
        for time_s in times.tolist():
            while commands and commands[0][0] < time_s:
                sent_s, rates = commands.popleft()
                for path, rate in zip(paths, rates, strict=True):
                    path.command(sent_s + delay_s, rate, SILENCE_S)
            rows.append([path.motor(time_s)[0] for path in paths])
        return np.diff(rows, axis=0)

    def compare(delay_s: float) -> tuple[float, NDArray[np.float64]]:
        told, went = (np.cumsum(steps, axis=0) for steps in (commanded(delay_s), moved))
        told, went = told - told.mean(axis=0), went - went.mean(axis=0)
        gains = (told * went).sum(axis=0) / (told**2).sum(axis=0)
        return float(((went - gains * told) ** 2).sum()), gains

    delay_s = minimize_scalar(lambda s: compare(s)[0], bounds=(0, MAX_DELAY_S), options={"xatol": 1e-4}).x
    for name, gain in zip(("first", "second"), compare(delay_s)[1], strict=True):
        if not abs(gain - 1) < MAX_RATE_ERROR:
            hint = "change its `reversed`" if gain < 0 else "check its rates"
            raise InputError(f"the {name} axis moves at {gain:.2f} times the rate that it is given; {hint}")
    return float(delay_s)


def _check_directions(told: Pose, found: Pose) -> None:
    """A backwards axis fits as well as a mirror does, so the file must already say which way round the picture is."""
    if told.station.mount.driver not in SKY_DRIVERS:
        middle = complex(told.width, told.height) / 2
        first, second = (
            (found.lens().pixel(ray) - middle) / (told.lens().pixel(ray) - middle) for ray in (1e-4, 1e-4j)
        )
        if cause := wrong_direction((first, second)):
            camera = found.station.camera
            lens = f"mirrored = {str(camera.mirrored).lower()} and rotation_deg = {camera.rotation_deg:.0f}"
            raise InputError(f"{cause}. If a jog moves the mount the right way on both axes, set {lens}")


def fit(log: Log, station: Station, width: int, height: int, exposure_s: float) -> Fit:
    if any((reading.optics.zoom or 0) > 0.01 for reading in log.readings):
        raise InputError("zoom out fully before calibrating")
    pixels = np.array([sighting.position for sighting in log.sightings])
    if np.linalg.svd(np.c_[pixels.real, pixels.imag] - [pixels.real.mean(), pixels.imag.mean()], compute_uv=False)[
        -1
    ] < (MIN_SWING * width * math.sqrt(len(pixels)) / 4):
        raise InputError("the object hardly moved for one of the axes; check the motors, the travel and the sun")
    delay_s = _delay(log, station)

    def pose_of(values: Sequence[float], mirrored: bool) -> Pose:
        pose = Pose(_with(station, mirrored, values), width, height)
        pose.exposure_s = exposure_s
        return pose

    def residuals(values: NDArray[np.float64], mirrored: bool) -> NDArray[np.float64]:
        pose = pose_of(values.tolist(), mirrored)
        return (_follow(log, pose)[0] / pose.lens().pixel_deg).view(float)

    guess = math.log(station.camera.field_deg)
    starts = [(np.array([guess, turn, 0, 0, 1e-3, 1e-3]), flip) for turn in range(0, 360, 45) for flip in (False, True)]
    start, mirrored = min(starts, key=lambda each: float((residuals(*each) ** 2).sum()))
    bounds = [guess - 3, -720, -0.19, -0.4, 0, 0], [min(guess + 3, math.log(140)), 720, 0.49, 0.9, 0.1, 0.1]
    scales = [0.01, 0.5, 0.02, 0.02, 0.003, 0.003]
    found = least_squares(residuals, start, bounds=bounds, x_scale=scales, loss="soft_l1", args=[mirrored], ftol=1e-5)
    residual = math.sqrt(2 * np.mean(found.fun**2))
    if residual > MAX_RESIDUAL * width:
        raise InputError(f"the fit is {residual:.1f} pixels off; check that the object is fixed, and steps_per_deg")
    pose = pose_of(found.x.tolist(), mirrored)
    _check_directions(Pose(station, width, height), pose)
    _, place, time_s = _follow(log, pose)
    mount = pose.station.mount.model_copy(update={"delay_s": delay_s})
    return Fit(pose.station.model_copy(update={"mount": mount}), residual, pose.gimbal.axes(place), time_s)
