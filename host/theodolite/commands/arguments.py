"""Options that several commands share."""

import argparse
import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

from theodolite.methods import METHODS
from theodolite.options import BYTE_ORDERS, CHOICES, LEVELS, CameraChoice, CameraOptions, Options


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
    choices = {"method": tuple(METHODS), **CHOICES}
    for name, meaning in (
        ("method", "how the target is found"),
        ("engine", "the NumPy model, or the compiled gateware"),
        ("predictor", "the Kalman filter, or the paper's linear and quadratic blend"),
    ):
        text = meaning + " (%(default)s)"
        parser.add_argument(f"--{name}", choices=choices[name], default=getattr(Options, name), help=text)
    parser.add_argument("--plume", action="store_true", help="follow the target's plume as target 1 (gilbert only)")


def add_board(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("a board's camera").add_argument
    add("--port", help="the serial port; by default the board is found by its USB IDs")
    add("--mode", help="the sensor's mode, such as 640x480; `theodolite doctor` lists them")
    add("--exposure", dest="exposure_ms", type=float, metavar="MS", help="a fixed exposure, in place of automatic")
    add("--gain", type=float, default=CameraOptions.gain, help="with --exposure (%(default)g)")
    add("--mirror", action="store_true", help="exchange left and right")
    add("--flip", action="store_true", help="exchange top and bottom")
    add("--pattern", action="store_true", help="show the sensor's test pattern")
    add("--vsync", choices=LEVELS, help="its level between frames; measured by default")
    add("--href", choices=LEVELS, help="its level on valid bytes; measured by default")
    add("--byte-order", choices=BYTE_ORDERS, help="of a colour mode; measured by default")


def add_camera(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--webcam", metavar="NUMBER|URL", help="track a webcam or an RTSP stream, with no board")
    add_board(parser)


def _fields_from(args: argparse.Namespace, kind: type) -> dict[str, Any]:
    names = {field.name for field in dataclasses.fields(kind)}
    return {name: value for name, value in vars(args).items() if name in names}


def options_from(args: argparse.Namespace) -> Options:
    return Options(**_fields_from(args, Options))


def camera_options_from(args: argparse.Namespace) -> CameraOptions:
    return CameraOptions(**_fields_from(args, CameraOptions))


def camera_from(args: argparse.Namespace) -> CameraChoice:
    return CameraChoice(args.webcam, args.port, camera_options_from(args))
