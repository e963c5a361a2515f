"""`theodolite calibrate`: makes the moves, fits the station to them, and saves it."""

import os
from pathlib import Path
from typing import Any, NamedTuple, cast

from theodolite.calibration.confirm import offsets, prove_and_sight
from theodolite.calibration.fit import fit
from theodolite.calibration.north import align
from theodolite.calibration.routine import move_and_log
from theodolite.errors import InputError
from theodolite.run.alignment import power_up_now
from theodolite.run.live import LiveRequest, open_live
from theodolite.run.station_file import save
from theodolite.session.loop import Loop
from theodolite.sky import Pair, astronomy
from theodolite.sky.chart import angles, direction, nearest_turn
from theodolite.sky.refraction import FAR_M, Air
from theodolite.station import Landmark, PowerUp, Station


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


def _appears_at(reference: Reference, station: Station, time_s: float, utc_offset_s: float | None) -> complex:
    site, known, distance_m = station.site, reference.landmark, station.tracking.distance_m
    if star := reference.star:
        assert site and utc_offset_s is not None  # with a site, nothing moves until the time is known
        known, distance_m = angles(astronomy.star(site, time_s + utc_offset_s, 15 * star[0], star[1])), FAR_M
    if not known:
        return direction(station.landmarks[0].azimuth_deg, station.landmarks[0].elevation_deg)
    return Air(site, distance_m).apparent(*known)


def _power_up(loop: Loop, more_deg: Pair = (0.0, 0.0)) -> PowerUp:
    """Describes the present power-up. `more_deg` is added to the offsets that the run began with."""
    pointing, mount_loop = loop.session.setup.pointing, loop.session.mount_loop
    assert pointing and mount_loop and mount_loop.pose.reading
    reading = mount_loop.pose.reading
    raw = [angle - offset for angle, offset in zip(reading.axes_deg, pointing.offsets_deg, strict=True)]
    total = [nearest_turn(sum(each), 0) for each in zip(pointing.offsets_deg, more_deg, strict=True)]
    return power_up_now(pointing.station, cast(Any, loop.source), raw).model_copy(update={"offsets_deg": total})


def confirm(request: LiveRequest, reference: Reference) -> list[str]:
    """Renews the alignment in the station file, for the mount's present power-up."""
    assert request.pointing and request.station_path
    path, station = request.station_path, request.pointing.station
    _check(path, station, reference)
    if not station.landmarks:
        raise InputError(f"{path}: has no alignment to confirm; calibrate with a --landmark or a --star first")
    with open_live(request) as loop:
        seen = prove_and_sight(loop, patient=request.destinations.console)
        assert loop.session.mount_loop
        pose, row = loop.session.mount_loop.pose, seen.rows[0]
        time_s = pose.exposed_s(row.time_s, row.y)
        place = _appears_at(reference, station, time_s, seen.utc_s and seen.utc_s - seen.time_s)
        more_deg = offsets(pose, time_s, complex(row.x, row.y), place)
        power_up = _power_up(loop, more_deg)
    save(path, station, station.model_copy(update={"power_up": power_up}))
    return ["the alignment is confirmed; the axes were off by {:.3f} and {:.3f} degrees".format(*more_deg)]


def calibrate(request: LiveRequest, reference: Reference) -> list[str]:
    """Updates the station file, and returns lines that say what was found."""
    assert request.pointing and request.station_path
    path, station = request.station_path, request.pointing.station
    _check(path, station, reference)
    with open_live(request) as loop:
        assert loop.session.mount_loop
        pose = loop.session.mount_loop.pose
        if reference.add and not pose.aligned:
            raise InputError("the earlier landmarks are of another power-up; run --confirm first, or leave out --add")
        log = move_and_log(loop, patient=request.destinations.console)
        power_up = _power_up(loop)
    found = fit(log, station, pose.width, pose.height, pose.exposure_s)
    calibrated, notes = found.station, [f"the fit is within {found.residual:.2f} pixels rms"]
    if pose.aligned or reference.landmark or reference.star:
        calibrated = calibrated.model_copy(update={"power_up": power_up})
    if reference.landmark or reference.star:
        azimuth, elevation = angles(_appears_at(reference, station, found.time_s, log.utc_offset_s))
        newest = Landmark(axes_deg=list(found.axes_deg), azimuth_deg=azimuth, elevation_deg=elevation)
        landmarks = [*(station.landmarks if reference.add else ()), newest]
        alignment, residual = align(calibrated, landmarks)
        calibrated = calibrated.model_copy(update={"alignment": alignment, "landmarks": landmarks})
        several = f"{len(landmarks)} landmarks agree within {residual:.4f} degrees rms"
        notes.append(several if len(landmarks) > 1 else "the base is taken to be level until you --add a landmark")
    return [*save(path, station, calibrated), *notes]
