"""load a bitstream into a board"""

import argparse
from pathlib import Path

from theodolite.errors import InputError
from theodolite_boards.catalogue import BOARDS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bitstream", type=Path, metavar="BITSTREAM", help="the top.bit or top.bin that `build` wrote")
    add("--board", choices=BOARDS, required=True)
    add("--to", choices=("sram", "flash"), help="sram lasts until the power goes (sram, where the board allows)")


def run(args: argparse.Namespace) -> None:
    from theodolite_boards.flash import FlashError, flash

    try:
        print(f"loaded {args.bitstream} into {flash(BOARDS[args.board], args.bitstream, args.to)}")
    except FlashError as error:
        raise InputError(str(error)) from error
