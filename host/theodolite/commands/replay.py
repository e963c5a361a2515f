"""give a recording's track again, as CSV, as video or in the console"""

import argparse
from dataclasses import replace
from pathlib import Path

from theodolite.commands.outputs import add_outputs, outputs_from
from theodolite.outputs import RECORDINGS, Destinations


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, nargs="?", metavar="MCAP", help=f"by default, the latest in {RECORDINGS}/")
    add_outputs(parser, record="never")


def run(args: argparse.Namespace) -> None:
    from theodolite.outputs.files import latest_recording, unused
    from theodolite.run.replay import Replay

    path, wanted = args.input or latest_recording(), outputs_from(args)
    replay = Replay(path)
    if wanted != Destinations():
        replay.to(wanted)
        return
    out, video = (unused(path.with_name(f"{path.stem}-replay{ending}")) for ending in (".csv", ".mp4"))
    replay.to(replace(wanted, out=out, video=video))
    print("wrote", out, video)
