"""Options that several commands share."""

import argparse
import dataclasses
from collections.abc import Callable
from pathlib import Path

from theodolite.options import CHOICES, Options


def numbers(form: str) -> Callable[[str], tuple[float, ...]]:
    def parse(text: str) -> tuple[float, ...]:
        try:
            values = tuple(map(float, text.split(",")))
        except ValueError:
            values = ()
        if len(values) != len(form.split(",")):
            raise argparse.ArgumentTypeError(f"expected the numbers {form}, not {text!r}")
        return values

    return parse


def add_targets(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    for flag, form, meaning in (("--box", "X,Y,W,H", "a box around"), ("--point", "X,Y", "a point on or near")):
        text = f"{meaning} a target in the first frame, in pixels from the top left"
        add(flag, dest="targets", action="append", type=numbers(form), metavar=form, help=text)
    add("--acquire", action="store_true", help="with no box, take the first object that enters and stays")
    add("--template", type=Path, metavar="IMAGE", help="with no box, take the first object that looks like this")


def add_choices(parser: argparse.ArgumentParser) -> None:
    for name, meaning in (
        ("method", "how the target is found"),
        ("engine", "the NumPy model, or the compiled gateware"),
        ("predictor", "the Kalman filter, or the paper's linear and quadratic blend"),
    ):
        text = meaning + " (%(default)s)"
        parser.add_argument(f"--{name}", choices=CHOICES[name], default=getattr(Options, name), help=text)
    parser.add_argument("--plume", action="store_true", help="follow the target's plume as target 1 (gilbert only)")


def options_from(args: argparse.Namespace) -> Options:
    names = {field.name for field in dataclasses.fields(Options)}
    return Options(**{name: value for name, value in vars(args).items() if name in names})
