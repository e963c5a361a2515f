"""Finds true north and the level from landmarks."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import least_squares

from theodolite.errors import InputError
from theodolite.sky.chart import Rotation, direction, nearest_turn, stretch
from theodolite.sky.geometry import Gimbal
from theodolite.station import Alignment, Landmark, Station

LEVEL_WEIGHT = 0.002  # where the landmarks leave it open, the base is taken to be level and an axis's zero to be off
MAX_TILT_DEG, MAX_RESIDUAL_DEG = 20.0, 0.5


def align(station: Station, landmarks: Sequence[Landmark]) -> tuple[Alignment, float]:
    """Returns the alignment that fits the landmarks best, and its rms residual in degrees."""

    def alignment(values: Sequence[float]) -> Alignment:
        return Alignment.model_construct(None, **dict(zip(Alignment.model_fields, map(float, values), strict=True)))

    def residuals(values: Sequence[float]) -> list[float]:
        gimbal, parts = Gimbal(station, alignment(values)), []
        for mark in landmarks:
            about = Rotation.towards(direction(mark.azimuth_deg, mark.elevation_deg))
            off = about.undo(gimbal.rotation(*mark.axes_deg)(0j)) / stretch(0j)
            parts += [off.real, off.imag]
        return [*parts, LEVEL_WEIGHT * values[2], LEVEL_WEIGHT * values[3]]

    first = landmarks[0]
    zeros = np.subtract(
        Gimbal(station, Alignment()).axes(direction(first.azimuth_deg, first.elevation_deg)), first.axes_deg
    )
    found = least_squares(residuals, [*zeros, 0, 0])
    residual, tilt = math.sqrt(2 * np.mean(found.fun[:-2] ** 2)), math.hypot(*found.x[2:])
    if residual > MAX_RESIDUAL_DEG or tilt > MAX_TILT_DEG:
        raise InputError(
            f"the landmarks disagree by {residual:.2f} degrees, with the base tilted by {tilt:.0f}; "
            "check their angles and each axis's `reversed`"
        )
    return alignment([nearest_turn(value, 0) for value in found.x]), residual
