"""check a board and its camera, and name the wire or setting that is wrong"""

import argparse
from contextlib import closing

from theodolite.commands.arguments import add_board, camera_options_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_board(parser)


def run(args: argparse.Namespace) -> None:
    from theodolite.board.doctor import examine
    from theodolite.board.link import Link, finish
    from theodolite.board.port import SerialPort

    def say(step: str, found: str) -> None:
        print(f"ok  {step:<13}{found}", flush=True)

    with closing(SerialPort(args.port)) as port:
        finish(examine(Link(port), camera_options_from(args), say))
