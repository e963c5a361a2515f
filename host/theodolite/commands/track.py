"""follow one or two targets through a clip"""

import argparse
from pathlib import Path

from theodolite.commands.arguments import add_choices, add_targets, options_from
from theodolite.options import Options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="INPUT", help="a video file, or a folder of images")
    add_targets(parser)
    add("--out", type=Path, required=True, metavar="CSV", help="where to write the track")
    add_choices(parser)
    add("--fps", type=float, default=Options.fps, help="frames a second of a folder of images (%(default)g)")
    add("--stats", type=Path, metavar="JSON", help="write link bytes and host time")
    add("--video", type=Path, metavar="MP4", help="write the clip with the tracker's work drawn on it")


def run(args: argparse.Namespace) -> None:
    from theodolite.track_command import track_to_files

    track_to_files(args.input, args.targets or [], options_from(args), args.out, args.stats, args.video)
