"""A run's open sinks. One that fails is closed, and in a live run the others go on."""

from contextlib import ExitStack
from pathlib import Path

from theodolite.outputs.failures import WRITE_ERRORS, Failures
from theodolite.outputs.files import unused
from theodolite.outputs.frame_view import FrameView
from theodolite.outputs.sinks import Sink, VideoSink


class SinkSet:
    """Each sink is closed when `stack` is."""

    def __init__(self, stack: ExitStack, failures: Failures, live: bool) -> None:
        self._stack, self._failures, self._live = stack, failures, live
        self._sinks: dict[str, Sink] = {}

    def add(self, name: str, sink: Sink) -> None:
        self._sinks[name] = sink
        self._stack.callback(self._drop, name)

    def write(self, view: FrameView, pictured: bool) -> None:
        for name, sink in list(self._sinks.items()):
            if pictured or not isinstance(sink, VideoSink):
                try:
                    sink.write(view)
                except WRITE_ERRORS as error:
                    self._drop(name, error)

    def make_way(self, path: Path) -> None:
        """A live run cannot be repeated, so the file of an earlier one is renamed and not overwritten."""
        if self._live and path.is_file() and not path.is_symlink() and path.stat().st_size:
            self._failures.notify(f"the old {path} is now {path.rename(unused(path))}")

    def _drop(self, name: str, cause: Exception | None = None) -> None:
        if sink := self._sinks.pop(name, None):
            with self._failures.ending(name, cause, fatal=not self._live):
                sink.close()
