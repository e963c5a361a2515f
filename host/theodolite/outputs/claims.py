"""Takes over the name of an output file, at the moment when there is something to write."""

import errno
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from theodolite.outputs.files import unused
from theodolite.outputs.locks import IN_USE, lock


class Claims:
    """Each file stays locked until `stack` is closed.

    A `unique` run is one that cannot be repeated, because it is live or steered by hand. Earlier runs were probably
    of the same kind, so their files are renamed and not overwritten.
    """

    def __init__(self, stack: ExitStack, notify: Callable[[str], None], unique: bool) -> None:
        self._locks, self._notify, self._unique = stack.enter_context(ExitStack()), notify, unique

    def claim(self, path: Path) -> Path:
        """Returns the path to write. It is another one only if a unique run finds `path` in use."""
        if path.exists() and not path.is_file():  # a pipe or a device
            return path
        file = lock(path)
        if file is None:
            if not self._unique:
                raise OSError(errno.EBUSY, IN_USE)
            other = self.claim(unused(path))
            self._notify(f"{path}: {IN_USE}, so this run writes {other}")
            return other
        if self._unique and file.tell() and not path.is_symlink():
            file.close()  # Windows cannot rename an open file
            self._notify(f"the old {path} is now {path.rename(unused(path))}")
            return self.claim(path)
        self._locks.enter_context(file)
        return path
