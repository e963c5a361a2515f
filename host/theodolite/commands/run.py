"""track live, from a board or a webcam"""

import argparse

from theodolite.commands.arguments import add_camera, add_choices, add_targets, camera_from, options_from
from theodolite.commands.outputs import add_outputs, outputs_from
from theodolite.commands.pointing import add_pointing, pointing_from


def _count(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not {text!r}")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_targets(parser)
    add_choices(parser)
    parser.add_argument("--frames", type=_count, metavar="N", help="stop after so many, and not only on Ctrl-C")
    add_pointing(parser)
    add_camera(parser)
    add_outputs(parser, record="always")


def run(args: argparse.Namespace) -> None:
    from theodolite.run.live import LiveRequest, run_live

    options, pointing, destinations = options_from(args), pointing_from(args), outputs_from(args)
    camera, targets, inputs = camera_from(args), args.targets or [], (args.cue, args.template)
    request = LiveRequest(camera, targets, options, destinations, pointing, args.engage, args.station, inputs)
    run_live(request, args.frames)
