"""follow one or two targets through a clip"""

import argparse
import math
from pathlib import Path

from theodolite.commands.arguments import add_choices, add_targets, options_from
from theodolite.commands.outputs import add_outputs, outputs_from
from theodolite.errors import InputError
from theodolite.options import Options
from theodolite.outputs import Destinations


def _seconds(text: str) -> float:
    try:
        parts = [float(part) for part in text.split(":")]
    except ValueError:
        parts = [math.nan]
    if len(parts) > 3 or "-" in text or not all(map(math.isfinite, parts)):
        raise argparse.ArgumentTypeError(f"expected seconds, M:S or H:M:S, not {text!r}")
    return sum(part * 60**power for power, part in enumerate(reversed(parts)))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="INPUT", help="a video file, or a folder of images")
    add_targets(parser)
    add_choices(parser)
    add("--fps", type=float, default=Options.fps, help="frames a second of a folder of images (%(default)g)")
    add("--start", type=_seconds, default=Options.start, metavar="TIME", help="begin here: seconds, M:S or H:M:S")
    add("--end", type=_seconds, metavar="TIME", help="stop before here")
    add_outputs(parser)


def run(args: argparse.Namespace) -> None:
    from theodolite.run.clip import track_clip

    wanted = outputs_from(args)
    if wanted == Destinations():
        raise InputError("say where the track should go, for example with --out track.csv")
    track_clip(args.input, args.targets or [], options_from(args), wanted)
