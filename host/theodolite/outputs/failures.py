"""What happens when an output fails, and how the operator is told."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import av

from theodolite.errors import InputError

WRITE_ERRORS = (OSError, av.FFmpegError)


def say(text: str) -> None:
    with suppress(OSError):  # standard error may be on the full disk too
        print(f"theodolite: {text}", file=sys.stderr)


class Failures:
    """Collects the failures that a run has survived, so that it can still end with an error."""

    def __init__(self, notify: Callable[[str], None]) -> None:
        self.notify = notify
        self._survived: list[str] = []

    @contextmanager
    def ending(self, name: str, cause: Exception | None = None, *, fatal: bool) -> Iterator[None]:
        """Reports `cause`, or else an error in the block, as the end of the output that is called `name`."""
        try:
            yield
        except WRITE_ERRORS as error:
            cause = cause or error
        if cause:
            failure = f"{name} is incomplete: {getattr(cause, 'strerror', None) or cause}"
            if fatal:
                raise InputError(failure) from cause
            self._survived.append(failure)
            self.notify(f"{failure}; tracking goes on")

    def raise_any(self) -> None:
        if self._survived:
            raise InputError("; ".join(self._survived))
