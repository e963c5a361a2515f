"""follow a rocket, an aircraft or a satellite in closed loop, on the virtual range"""

import argparse
from pathlib import Path

from theodolite.commands.arguments import add_choices, numbers, options_from
from theodolite.commands.outputs import add_outputs, outputs_from
from theodolite.errors import InputError
from theodolite.run.scenarios import PAD_EVENTS, SCENARIOS, make_scenario

MIN_DISTANCE_M, MAX_DISTANCE_M = 50, 5000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("scenario", choices=SCENARIOS, metavar="SCENARIO", help="%(choices)s")
    add("--seed", type=int, default=0, metavar="N", help="picks the flight, the weather and the noise (%(default)s)")
    add("--seconds", type=float, metavar="S", help="stop early")
    text = "where the rocket is watched from, in metres from its pad (0,-300)"
    add("--from", dest="place", type=numbers("EAST,NORTH"), metavar="EAST,NORTH", help=text)
    add("--event", choices=PAD_EVENTS, help="what happens at the rocket's pad just before lift-off")
    add("--no-cue", action="store_true", help="do without the rocket's launch cue, or the satellite's TLE")
    add("--plot", type=Path, metavar="PNG", help="draw the errors against time")
    add_choices(parser)
    add_outputs(parser, record="with console")


def run(args: argparse.Namespace) -> None:
    if args.seed < 0:
        raise InputError(f"--seed must not be negative; it is {args.seed}")
    if args.seconds is not None and not 0 < args.seconds < 1e6:
        raise InputError(f"--seconds must be above 0 and below a million, not {args.seconds:g}")
    if args.place and args.scenario != "rocket":
        raise InputError("--from is only for the rocket")
    if args.place and not MIN_DISTANCE_M <= abs(complex(*args.place)) <= MAX_DISTANCE_M:
        raise InputError(f"--from must be {MIN_DISTANCE_M} to {MAX_DISTANCE_M} metres from the pad")
    if args.event and args.scenario != "rocket":
        raise InputError("--event is only for the rocket")
    if args.plot and args.plot.suffix.lower() != ".png":
        raise InputError(f"{args.plot}: a plot's name must end in .png")
    from theodolite.run.simulation import simulate

    event = {"event": args.event} if args.event else {}
    scenario = make_scenario(args.scenario, args.seed, *filter(None, [args.place]), **event)
    simulate(scenario, options_from(args), outputs_from(args), args.plot, args.seconds, cued=not args.no_cue)
