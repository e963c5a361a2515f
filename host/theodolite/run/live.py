"""Opens the camera that a command names."""

import argparse
from collections.abc import Iterator
from contextlib import closing, contextmanager

from theodolite.board.port import SerialPort
from theodolite.board.source import BoardSource
from theodolite.commands.arguments import camera_options_from
from theodolite.errors import InputError
from theodolite.options import CameraOptions
from theodolite.run.webcam import Webcam


@contextmanager
def open_camera(args: argparse.Namespace) -> Iterator[BoardSource | Webcam]:
    """From the options of `add_camera`."""
    options = camera_options_from(args)
    if args.webcam is None:
        with closing(SerialPort(args.port)) as port:
            yield BoardSource(port, options)
        return
    if args.port or options != CameraOptions():
        raise InputError("--webcam takes none of a board's options")
    with closing(Webcam(args.webcam)) as webcam:
        yield webcam
