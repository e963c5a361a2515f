"""Lets a few steps finish before Ctrl-C takes effect."""

import signal
import threading
from contextlib import ExitStack


class Uninterrupted:
    """Within a block, the first Ctrl-C waits for the block's end. It lasts until `stack` is closed."""

    def __init__(self, stack: ExitStack) -> None:
        self._inside = self._pending = False
        in_main = threading.current_thread() is threading.main_thread()
        if in_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, self._handle))

    def _handle(self, *_: object) -> None:
        if self._pending or not self._inside:
            raise KeyboardInterrupt
        self._pending = True

    def __enter__(self) -> None:
        self._inside = True

    def __exit__(self, *_: object) -> None:
        self._inside = False
        if self._pending:
            raise KeyboardInterrupt
