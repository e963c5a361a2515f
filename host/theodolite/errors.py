"""Errors that users can put right."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(Exception):
    """Something that the user gave cannot be used. The message is one line and names the cause."""


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Goes round the import of something that only an extra installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"{error.name} is not installed; run `pip install '.[{extra}]'` in the checkout") from error
