"""`theodolite calibrate`: makes the moves, fits the station to them, and saves it."""

import os
from pathlib import Path
from typing import NamedTuple

from theodolite.calibration.fit import Fit, fit
from theodolite.calibration.north import align
from theodolite.calibration.routine import move_and_log
from theodolite.calibration.saving import save
from theodolite.errors import InputError
from theodolite.run.live import LiveRequest, open_live
from theodolite.sky import Pair, astronomy
from theodolite.sky.chart import angles
from theodolite.sky.refraction import FAR_M, Air
from theodolite.station import Landmark, Station


class Reference(NamedTuple):
    """Where the object really is, if the user knows."""

    landmark: Pair | None  # azimuth and elevation
    star: Pair | None  # J2000 right ascension in hours, and declination
    add: bool  # keep the station's earlier landmarks


def _check(path: Path, station: Station, reference: Reference) -> None:
    known = reference.landmark or reference.star
    if reference.add and not known:
        raise InputError("--add needs a --landmark or a --star")
    if known and not (0 <= known[0] <= (24 if reference.star else 360) and abs(known[1]) <= 90):
        raise InputError(f"{known[0]:g},{known[1]:g} is not a place in the sky")
    if reference.star and not station.site:
        raise InputError("--star needs a [site] in the station file")
    if not os.access(path.resolve().parent, os.W_OK):
        raise InputError(f"{path}: its folder cannot be written")


def _landmark(reference: Reference, found: Fit, utc_offset_s: float | None) -> Landmark:
    site, known, distance_m = found.station.site, reference.landmark, found.station.tracking.distance_m
    if star := reference.star:
        assert site and utc_offset_s is not None  # with a site, nothing moves until the time is known
        known, distance_m = angles(astronomy.star(site, found.time_s + utc_offset_s, 15 * star[0], star[1])), FAR_M
    assert known
    azimuth, elevation = angles(Air(site, distance_m).apparent(*known))
    return Landmark(axes_deg=list(found.axes_deg), azimuth_deg=azimuth, elevation_deg=elevation)


def calibrate(path: Path, request: LiveRequest, reference: Reference) -> list[str]:
    """Updates the station file at `path`, and returns lines that say what was found."""
    assert request.pointing
    station = request.pointing.station
    _check(path, station, reference)
    with open_live(request) as loop:
        log = move_and_log(loop, patient=request.destinations.console)
    assert loop.session.mount_loop
    pose = loop.session.mount_loop.pose
    found = fit(log, station, pose.width, pose.height, pose.exposure_s)
    calibrated, notes = found.station, [f"the fit is within {found.residual:.2f} pixels rms"]
    if reference.landmark or reference.star:
        landmarks = [*(station.landmarks if reference.add else ()), _landmark(reference, found, log.utc_offset_s)]
        alignment, residual = align(calibrated, landmarks)
        calibrated = calibrated.model_copy(update={"alignment": alignment, "landmarks": landmarks})
        several = f"{len(landmarks)} landmarks agree within {residual:.4f} degrees rms"
        notes.append(several if len(landmarks) > 1 else "the base is taken to be level until you --add a landmark")
    return [*save(path, station, calibrated), *notes]
