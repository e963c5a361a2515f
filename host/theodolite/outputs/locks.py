"""Keeps two runs from writing one file. The system lifts a lock when its process ends, however that happens."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

if sys.platform != "win32":
    import fcntl

IN_USE = "another run is writing it"


def lock(path: Path) -> BinaryIO | None:
    """Opens a file, with its contents as they are, and locks it until it is closed. Returns None if it is in use."""
    while True:
        try:
            if sys.platform == "win32" and path.exists():
                path.rename(path)  # Windows refuses this for a file that is open
        except PermissionError:
            return None
        file = path.open("ab")
        try:
            if sys.platform != "win32":
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            return None
        except OSError:  # some network drives have no locks
            return file
        with suppress(FileNotFoundError):  # another run may have renamed it before we had the lock
            if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                return file
        file.close()


def in_use(path: Path) -> bool:
    if not path.is_file():
        return False
    if file := lock(path):
        file.close()
    return file is None
