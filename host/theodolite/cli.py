"""The command line."""

import argparse
import importlib
import logging
import os
import pkgutil
import re
import sys
from collections.abc import Sequence
from typing import NoReturn

from theodolite import commands
from theodolite.errors import InputError

INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="theodolite", description="An open video theodolite.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for found in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{found.name}")
        if hasattr(command, "add_arguments"):
            subparser = subparsers.add_parser(found.name, help=command.__doc__, description=command.__doc__)
            subparser.set_defaults(run=command.run)
            command.add_arguments(subparser)
    return parser


def _shield_negative_lists(argv: Sequence[str]) -> list[str]:
    """argparse takes the -5,8,20,20 of a box that overhangs the picture for an option, unless it holds a space."""
    return [f" {word}" if re.match(r"-[\d.]+,", word) else word for word in argv]


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(_shield_negative_lists(sys.argv[1:] if argv is None else argv))
    for threads in ("OPENCV_FOR_THREADS_NUM", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(threads, "1")  # on arrays as small as ours, their thread pools only add delay
    logging.basicConfig(format="theodolite: %(message)s")
    try:
        args.run(args)
    except (InputError, OSError) as error:
        print(f"theodolite: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("theodolite: interrupted", file=sys.stderr)
        return INTERRUPTED
    return 0
