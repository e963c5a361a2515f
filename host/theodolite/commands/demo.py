"""follow a rocket in closed loop on the virtual range, and write a video and plots"""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")


def run(args: argparse.Namespace) -> None:
    from theodolite.run.demo import demo

    print("wrote", *demo(args.out))
