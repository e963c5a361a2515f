"""move the mount against a fixed object, and write what that shows into the station file"""

import argparse
import os
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from theodolite.commands.arguments import add_camera, add_choices, add_targets, numbers, options_from
from theodolite.commands.outputs import add_outputs, outputs_from
from theodolite.errors import InputError

if TYPE_CHECKING:
    from theodolite.calibration.fit import Fit
    from theodolite.station import Landmark, Station


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--station", type=Path, required=True, metavar="TOML", help="the station file, which is brought up to date")
    add("--engage", action="store_true", help="let the mount move from the start, without the console's button")
    add_targets(parser)
    known = parser.add_mutually_exclusive_group().add_argument
    known(
        "--landmark", type=numbers("AZIMUTH,ELEVATION"), metavar="AZIMUTH,ELEVATION", help="of the object, in degrees"
    )
    known("--star", type=numbers("HOURS,DEGREES"), metavar="HOURS,DEGREES", help="the object's J2000 place")
    add("--add", action="store_true", help="keep the earlier landmarks: the tripod has not moved since")
    add_choices(parser)
    add_camera(parser)
    add_outputs(parser)


def _check(args: argparse.Namespace, station: "Station") -> None:
    known = args.landmark or args.star
    if not (args.console or args.listen or (args.engage and (args.targets or args.template))):
        raise InputError("give --console, or else --engage and the object's --box or --point")
    if args.add and not known:
        raise InputError("--add needs a --landmark or a --star")
    if known and not (0 <= known[0] <= (24 if args.star else 360) and abs(known[1]) <= 90):
        raise InputError(f"{known[0]:g},{known[1]:g} is not a place in the sky")
    if args.star and not station.site:
        raise InputError("--star needs a [site] in the station file")
    if not os.access(args.station.resolve().parent, os.W_OK):
        raise InputError(f"{args.station}: its folder cannot be written")


def _landmark(args: argparse.Namespace, found: "Fit", utc_offset_s: float | None) -> "Landmark":
    from theodolite.sky import astronomy
    from theodolite.sky.chart import angles
    from theodolite.sky.refraction import FAR_M, Air
    from theodolite.station import Landmark

    site, known, distance_m = found.station.site, args.landmark, found.station.tracking.distance_m
    if args.star:
        assert site and utc_offset_s is not None  # with a site, nothing moves until the time is known
        known, distance_m = (
            angles(astronomy.star(site, found.time_s + utc_offset_s, 15 * args.star[0], args.star[1])),
            FAR_M,
        )
    azimuth, elevation = angles(Air(site, distance_m).apparent(*known))
    return Landmark(axes_deg=list(found.axes_deg), azimuth_deg=azimuth, elevation_deg=elevation)


def run(args: argparse.Namespace) -> None:
    from theodolite.calibration.fit import fit
    from theodolite.calibration.north import align
    from theodolite.calibration.routine import move_and_log
    from theodolite.calibration.saving import save
    from theodolite.mounts.opening import open_mount
    from theodolite.run.live import open_camera
    from theodolite.run.outputs import Outputs
    from theodolite.run.webcam import Webcam
    from theodolite.session.core import Session
    from theodolite.session.events import Action
    from theodolite.station import load_station

    station, destinations = load_station(args.station), outputs_from(args)
    _check(args, station)
    pointing = {"station": station.model_dump(), "calibrating": True}
    with ExitStack() as stack:
        camera = stack.enter_context(open_camera(args))
        session = Session(camera.setup(args.targets or [], options_from(args), False, pointing=pointing))
        picture = (lambda: camera.picture) if isinstance(camera, Webcam) else None
        outputs = stack.enter_context(Outputs(destinations, session, picture, live=True, inputs=[args.station]))
        mount = stack.enter_context(open_mount(pointing, camera.clock, camera.write))
        if args.engage:
            outputs.actions.put(Action(0.0, "engage"))
        log = move_and_log(camera, session, mount, outputs.actions, [outputs], patient=destinations.console)
    assert session.pointer
    found = fit(log, station, session.setup.width, session.setup.height, session.pointer.pose.exposure_s)
    calibrated, notes = found.station, [f"the fit is within {found.residual:.2f} pixels rms"]
    if args.landmark or args.star:
        landmarks = [*(station.landmarks if args.add else ()), _landmark(args, found, log.utc_offset_s)]
        alignment, residual = align(calibrated, landmarks)
        calibrated = calibrated.model_copy(update={"alignment": alignment, "landmarks": landmarks})
        several = f"{len(landmarks)} landmarks agree within {residual:.4f} degrees rms"
        notes.append(several if len(landmarks) > 1 else "the base is taken to be level until you --add a landmark")
    print(*save(args.station, station, calibrated), *notes, sep="\n")
