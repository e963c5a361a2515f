"""follow a rocket, an aircraft or a satellite in closed loop, on the virtual range"""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

from theodolite.commands.arguments import add_choices, numbers, options_from
from theodolite.commands.outputs import add_outputs, outputs_from
from theodolite.commands.pointing import flight_from
from theodolite.errors import InputError
from theodolite.run.scenarios import PAD_EVENTS, SCENARIOS, make_scenario

MIN_DISTANCE_M, MAX_DISTANCE_M = 50, 5000
MIN_FPS, MAX_FPS = 5, 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("scenario", choices=SCENARIOS, metavar="SCENARIO", help="%(choices)s")
    add("--seed", type=int, default=0, metavar="N", help="picks the flight, the weather and the noise (%(default)s)")
    add("--seconds", type=float, metavar="S", help="stop early")
    add("--fps", dest="camera_fps", type=float, default=60.0, metavar="N", help="frames a second (%(default)g)")
    add("--station", type=Path, metavar="TOLD", help="the station file that the host is given")
    add("--actual", type=Path, metavar="REAL", help="a station file of how the camera and the mount really are")
    add("--flight", type=Path, metavar="FILE", help="the rocket's time and height, such as an OpenRocket export")
    text = "where the rocket is watched from, in metres from its pad (0,-300)"
    add("--from", dest="place", type=numbers("EAST,NORTH"), metavar="EAST,NORTH", help=text)
    add("--event", choices=PAD_EVENTS, help="what happens at the rocket's pad just before lift-off")
    add("--no-cue", action="store_true", help="do without the rocket's launch cue, or the satellite's TLE")
    add("--plot", type=Path, metavar="PNG", help="draw the errors against time")
    add_choices(parser)
    add_outputs(parser, record="with console")


def _check(args: argparse.Namespace) -> None:
    if args.seed < 0:
        raise InputError(f"--seed must not be negative; it is {args.seed}")
    if args.seconds is not None and not 0 < args.seconds < 1e6:
        raise InputError(f"--seconds must be above 0 and below a million, not {args.seconds:g}")
    if not MIN_FPS <= args.camera_fps <= MAX_FPS:
        raise InputError(f"--fps must be {MIN_FPS} to {MAX_FPS}, not {args.camera_fps:g}")
    for flag, given in (("--from", args.place), ("--event", args.event), ("--flight", args.flight)):
        if given and args.scenario != "rocket":
            raise InputError(f"{flag} is only for the rocket")
    if args.place and not MIN_DISTANCE_M <= abs(complex(*args.place)) <= MAX_DISTANCE_M:
        raise InputError(f"--from must be {MIN_DISTANCE_M} to {MAX_DISTANCE_M} metres from the pad")
    if args.plot and args.plot.suffix.lower() != ".png":
        raise InputError(f"{args.plot}: a plot's name must end in .png")


def run(args: argparse.Namespace) -> None:
    _check(args)
    from theodolite.run.rehearsal import heights_of, rehearse
    from theodolite.run.simulation import Simulation, simulate
    from theodolite.station import load_station

    told, actual = (path and load_station(path) for path in (args.station, args.actual))
    choices: dict[str, Any] = {"station": args.place, "event": args.event}
    choices["heights"] = args.flight and heights_of(flight_from(args.flight))
    make = partial(make_scenario, args.scenario, args.seed, **{key: value for key, value in choices.items() if value})
    scenario, pointing = rehearse(make, told, actual, args.camera_fps)
    if args.no_cue:
        pointing = pointing.model_copy(update={"cue": None, "launch": None})
    destinations = outputs_from(args)
    source = Simulation(scenario, options_from(args), pointing, hold=destinations.console)
    inputs = args.station, args.actual, args.flight
    simulate(source, destinations, args.plot, args.seconds, inputs, with_boresight=bool(actual))
