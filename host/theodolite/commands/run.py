"""track live, from a board or a webcam"""

import argparse
from contextlib import ExitStack

from theodolite.commands.arguments import add_camera, add_choices, add_targets, options_from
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
    from theodolite.mounts.opening import open_mount
    from theodolite.run.live import open_camera
    from theodolite.run.outputs import Outputs, say
    from theodolite.run.webcam import Webcam
    from theodolite.session import loop
    from theodolite.session.core import Session
    from theodolite.session.events import Action

    options, pointing, destinations = options_from(args), pointing_from(args), outputs_from(args)
    # With nobody to point a target out, the first thing that enters is taken.
    unattended = not (args.targets or options.template or args.cue or destinations.console)
    with ExitStack() as stack:
        camera = stack.enter_context(open_camera(args))
        session = Session(camera.setup(args.targets or [], options, unattended, pointing=pointing))
        say(f"{camera.name}: {session.setup.width}x{session.setup.height} at {camera.fps:.1f} frames/s")
        picture = (lambda: camera.picture) if isinstance(camera, Webcam) else None
        inputs = args.station, args.cue, args.template
        outputs = Outputs(
            destinations, session, picture, live=True, health=camera.counts, inputs=inputs, fps=camera.fps
        )
        stack.enter_context(outputs)
        stack.callback(lambda: say(_faults(session.counts() | camera.faults)))
        mount = stack.enter_context(open_mount(pointing, camera.clock, camera.write)) if pointing else None
        if args.engage:
            outputs.actions.put(Action(0.0, "engage"))
        loop.run(camera, session, [outputs], mount, outputs.actions, args.frames, outputs.stats)


def _faults(counts: dict[str, int]) -> str:
    return "faults: " + (", ".join(f"{name.replace('_', ' ')} {n}" for name, n in counts.items() if n) or "none")
