"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import argparse
import dataclasses
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from theodolite.errors import InputError
from theodolite.options import CHOICES, Options
from theodolite_boards.catalogue import BOARDS, CAMERAS

INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")


def _numbers(form: str) -> Callable[[str], tuple[float, ...]]:
    def parse(text: str) -> tuple[float, ...]:
        try:
            numbers = tuple(map(float, text.split(",")))
        except ValueError:
            numbers = ()
        if len(numbers) != len(form.split(",")):
            raise argparse.ArgumentTypeError(f"expected the numbers {form}, not {text!r}")
        return numbers

    return parse


def _track(args: argparse.Namespace) -> None:
    from theodolite.track_command import track_to_files

    options = Options(**{field.name: getattr(args, field.name) for field in dataclasses.fields(Options)})
    track_to_files(args.input, args.targets or [], options, args.out, args.stats, args.video)


def _demo(args: argparse.Namespace) -> None:
    from theodolite.demo import demo

    print("wrote", *demo(args.out))


def _build(args: argparse.Namespace) -> None:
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


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="theodolite", description="An open video theodolite.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Callable[[argparse.Namespace], None], summary: str) -> Callable[..., object]:
        subparser = commands.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(run=run)
        return subparser.add_argument

    add = command("track", _track, "follow one or two targets through a clip")
    add("input", type=Path, metavar="INPUT", help="a video file, or a folder of images")
    for flag, form, meaning in (("--box", "X,Y,W,H", "a box around"), ("--point", "X,Y", "a point on or near")):
        text = f"{meaning} a target in the first frame, in pixels from the top left"
        add(flag, dest="targets", action="append", type=_numbers(form), metavar=form, help=text)
    add("--acquire", action="store_true", help="with no box, take the first object that enters and stays")
    add("--template", type=Path, metavar="IMAGE", help="with no box, take the first object that looks like this")
    add("--out", type=Path, required=True, metavar="CSV", help="where to write the track")
    for name, meaning in (
        ("method", "how the target is found"),
        ("engine", "the NumPy model, or the compiled gateware"),
        ("predictor", "the Kalman filter, or the paper's linear and quadratic blend"),
    ):
        add(f"--{name}", choices=CHOICES[name], default=getattr(Options, name), help=meaning + " (%(default)s)")
    add("--plume", action="store_true", help="follow the target's plume as target 1 (gilbert only)")
    add("--fps", type=float, default=Options.fps, help="frames a second of a folder of images (%(default)g)")
    add("--stats", type=Path, metavar="JSON", help="write link bytes and host time")
    add("--video", type=Path, metavar="MP4", help="write the clip with the tracker's work drawn on it")

    add = command("demo", _demo, "render a rocket flight and track it")
    add("--out", type=Path, required=True, metavar="DIR")

    add = command("build", _build, "make a bitstream")
    add("--board", choices=BOARDS, required=True)
    add("--camera", choices=CAMERAS, required=True)
    add("--out", type=Path, required=True, metavar="DIR")
    add("--seed", type=int, default=1, help="the placer's first (%(default)s)")
    return parser


def _attach_negative_values(argv: Sequence[str]) -> list[str]:
    """argparse takes the -5,8,20,20 of a box that overhangs the picture for an option, unless = joins them."""
    joined: list[str] = []
    for word in argv:
        if joined[-1:] in (["--box"], ["--point"]) and re.match(r"-[\d.]", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(_attach_negative_values(sys.argv[1:] if argv is None else argv))
    try:
        args.run(args)
    except (InputError, OSError) as error:
        print(f"theodolite: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("theodolite: interrupted", file=sys.stderr)
        return INTERRUPTED
    return 0
