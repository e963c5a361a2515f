"""Takes slow work off the loop's thread."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import Queue
from threading import Thread

QUICK_SWITCH_S = 0.0005  # Python's own 5 ms would let another thread hold up a mount command for that long


@contextmanager
def quick_thread_switches() -> Iterator[None]:
    before = sys.getswitchinterval()
    sys.setswitchinterval(QUICK_SWITCH_S)
    try:
        yield
    finally:
        sys.setswitchinterval(before)


class Worker[Item]:
    """Does `work` on each item in turn. An error ends the work, and is raised by the next `put` or by `close`."""

    def __init__(self, work: Callable[[Item], object], depth: int) -> None:
        self._work, self._depth = work, depth
        self._queue: Queue[Item | None] = Queue(depth + 1)  # the last place is for the end
        self._error: Exception | None = None
        self._thread = Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def backlog(self) -> int:
        return self._queue.qsize()

    def put(self, item: Item, wait: bool) -> bool:
        """Queues an item. Returns False if there was no room for it."""
        self._raise()
        if taken := wait or self.backlog < self._depth:
            self._queue.put(item)
        return taken

    def close(self, patience_s: float | None = None) -> None:
        self._queue.put(None)
        self._thread.join(patience_s)
        self._raise()

    def _raise(self) -> None:
        if self._error:
            raise self._error

    def _run(self) -> None:
        while (item := self._queue.get()) is not None:
            try:
                if not self._error:
                    self._work(item)
            except Exception as error:
                self._error = error
