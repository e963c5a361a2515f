"""make a bitstream"""

import argparse
from pathlib import Path

from theodolite.errors import InputError, needing
from theodolite_boards.catalogue import BOARDS, CAMERAS, LINKS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--board", choices=BOARDS, required=True)
    add("--camera", choices=CAMERAS, help="check timing for this sensor only (for all three)")
    headers = sorted({header for board in BOARDS.values() for header in board.headers})
    add("--header", choices=headers, help="how the camera is plugged in (on a ULX3S, female)")
    add("--link", choices=LINKS, default=LINKS[0], help="the FTDI port, or a ULX3S's direct one (%(default)s)")
    add("--out", type=Path, required=True, metavar="DIR")
    add("--seed", type=int, default=1, help="the placer's first (%(default)s)")


def run(args: argparse.Namespace) -> None:
    with needing("fpga"):
        from theodolite_boards.build import BuildError, build, closing_mhz

        try:
            bitstream, report = build(BOARDS[args.board], args.out, args.camera, args.header, args.link, args.seed)
        except BuildError as error:
            raise InputError(str(error)) from error
    for nominal, routed in closing_mhz(report).items():
        print(f"the {nominal} MHz clock closes at {routed:.1f} MHz")
    print("wrote", bitstream)
