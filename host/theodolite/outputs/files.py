"""Keeps outputs from destroying what cannot be made again."""

import os
from collections.abc import Sequence
from datetime import datetime
from itertools import combinations, count
from pathlib import Path

from theodolite.errors import InputError
from theodolite.outputs import RECORDINGS, Destinations
from theodolite.outputs.locks import IN_USE, in_use

MCAP_MAGIC = b"\x89MCAP0\r\n"


def is_recording(path: Path) -> bool:
    if not path.is_file():
        return False
    if path.suffix == ".mcap":  # its first bytes may be damaged
        return True
    with path.open("rb") as file:
        return file.read(len(MCAP_MAGIC)) == MCAP_MAGIC


def _same_file(one: Path, other: Path) -> bool:
    return one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()


def check_outputs(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Checks every output before any is opened, so that one bad name cannot cost the others their old contents."""
    for output in outputs:
        if output.is_dir():
            raise InputError(f"{output}: is a folder")
        if not output.parent.is_dir():
            raise InputError(f"{output}: its folder does not exist")
        if not os.access(output if output.exists() else output.parent, os.W_OK):
            raise InputError(f"{output}: cannot be written")
        if output.exists() and any(_same_file(output, path) for path in inputs):
            raise InputError(f"{output}: is the input, which would be overwritten")
        if is_recording(output):
            raise InputError(f"{output}: is a recording, and those are never overwritten")
        if in_use(output):
            raise InputError(f"{output}: {IN_USE}")
    for one, other in combinations(outputs, 2):
        if _same_file(one, other):
            raise InputError(f"{other}: is named for two outputs")


def check_destinations(wanted: Destinations, inputs: Sequence[Path]) -> None:
    check_outputs([path for path in (wanted.out, wanted.stats, wanted.video, wanted.record) if path], inputs)
    if wanted.record and wanted.record.exists():
        raise InputError(f"{wanted.record}: exists, and a recording never overwrites a file")


def unused(path: Path) -> Path:
    """Returns `path`, or else the first of name-2, name-3... that is free."""
    names = (path.with_stem(f"{path.stem}-{number}") if number > 1 else path for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


def new_recording() -> Path:
    RECORDINGS.mkdir(exist_ok=True)
    return unused(RECORDINGS / f"{datetime.now():%Y-%m-%dT%H-%M-%S}.mcap")


def latest_recording() -> Path:
    latest = max(RECORDINGS.glob("[!.]*.mcap"), key=lambda path: path.stat().st_mtime, default=None)
    if latest is None:
        raise InputError(f"{RECORDINGS}/ holds no recording; name one")
    return latest
