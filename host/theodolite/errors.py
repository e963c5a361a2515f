"""Errors that users can put right."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(Exception):
    """Something that the user gave cannot be used. The message is one line and names the cause."""


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Wraps the import of something that only an extra installs, and names that extra if it is missing."""
    try:
        yield
    except ModuleNotFoundError as error:
        # By path: the bare name may mean another project to a package index.
        command = f'{shlex.quote(sys.executable)} -m pip install ".[{extra}]"'
        raise InputError(f"{error.name} is not installed; in a checkout of theodolite, run `{command}`") from error
