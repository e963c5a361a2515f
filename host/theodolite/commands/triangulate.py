"""find the path in space, the apogee and the top speed from two or more stations' tracks"""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    text = "a CSV or a recording, and where it was made: a station file with a site, or EAST,NORTH,UP in metres"
    add("--station", nargs=2, action="append", required=True, metavar=("TRACK", "PLACE"), help=text)
    add("--out", type=Path, metavar="CSV", help="where to write the path")
    add("--target", type=int, choices=(0, 1), default=0, help="which target (%(default)s)")
    text = "how well each station knows north and level, one sigma (%(default)g)"
    add("--alignment", type=float, default=0.05, metavar="DEG", help=text)
    add("--fit-clocks", action="store_true", help="find the clocks' offsets from the tracks, even though they have UTC")
    add("--json", action="store_true", help="print the summary as JSON")


def run(args: argparse.Namespace) -> None:
    from theodolite.triangulation.command import triangulate_files

    print(triangulate_files(args.station, args.out, args.target, args.alignment, args.fit_clocks, args.json))
