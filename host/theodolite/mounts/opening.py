"""Opens a station's mount so that it stops however the run ends."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from theodolite.errors import InputError
from theodolite.mounts import Mount
from theodolite.mounts.board import BoardMount
from theodolite.mounts.watched import WatchedMount
from theodolite.station import BOARD_DRIVERS, Station


@contextmanager
def open_mount(
    station: Station, clock: Callable[[], float], write: Callable[[bytes], object] | None
) -> Iterator[Mount]:
    """Opens the mount. `clock` is the device's, and `write` sends bytes to the board, if there is one."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)):
                if signal.getsignal(number) is signal.SIG_DFL:
                    stack.callback(signal.signal, number, signal.signal(number, signal.default_int_handler))
        mount: Mount
        if station.mount.driver not in BOARD_DRIVERS:
            mount = WatchedMount(station, clock)
        elif write:
            mount = BoardMount(station.mount, write)
        else:
            raise InputError(f"the {station.mount.driver} driver needs a board with motor drivers")
        yield stack.enter_context(closing(mount))
