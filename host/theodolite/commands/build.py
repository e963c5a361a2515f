"""make a bitstream"""

import argparse
from pathlib import Path

from theodolite.errors import InputError
from theodolite_boards.catalogue import BOARDS, CAMERAS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--board", choices=BOARDS, required=True)
    add("--camera", choices=CAMERAS, required=True)
    add("--out", type=Path, required=True, metavar="DIR")
    add("--seed", type=int, default=1, help="the placer's first (%(default)s)")


def run(args: argparse.Namespace) -> None:
    try:
        from theodolite_boards.build import BuildError, build
    except ModuleNotFoundError as error:
        raise InputError(f"{error.name} is not installed; run `pip install '.[fpga]'` in the checkout") from error
    try:
        report = build(args.board, args.camera, args.out, args.seed)
    except BuildError as error:
        raise InputError(str(error)) from error
    for clock in report["fmax"].values():
        print(f"the {clock['constraint']:.0f} MHz clock closes at {clock['achieved']:.1f} MHz")
    print("wrote", args.out / "top.bit")
