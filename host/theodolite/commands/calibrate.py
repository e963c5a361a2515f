"""move the mount against a fixed object, and write what that shows into the station file"""

import argparse
from pathlib import Path

from theodolite.commands.arguments import add_camera, add_choices, add_targets, camera_from, numbers, options_from
from theodolite.commands.outputs import add_outputs, outputs_from
from theodolite.errors import InputError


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
    again = parser.add_mutually_exclusive_group().add_argument
    again("--add", action="store_true", help="keep the earlier landmarks: the tripod has not moved since")
    text = "only confirm the alignment after a power cycle, on the first landmark unless another is given"
    again("--confirm", action="store_true", help=text)
    add_choices(parser)
    add_camera(parser)
    add_outputs(parser)


def run(args: argparse.Namespace) -> None:
    from theodolite.calibration.command import Reference, calibrate, confirm
    from theodolite.run.live import LiveRequest
    from theodolite.station import load_station
    from theodolite.tracking.pointing import Pointing

    pointing = Pointing(station=load_station(args.station), calibrating=not args.confirm, confirming=args.confirm)
    destinations, work = outputs_from(args), confirm if args.confirm else calibrate
    if not (destinations.console or (args.engage and (args.targets or args.template))):
        raise InputError("give --console, or else --engage and the object's --box or --point")
    camera, targets, options = camera_from(args), args.targets or [], options_from(args)
    request = LiveRequest(camera, targets, options, destinations, pointing, args.engage, args.station, [args.template])
    print(*work(request, Reference(args.landmark, args.star, args.add)), sep="\n")
