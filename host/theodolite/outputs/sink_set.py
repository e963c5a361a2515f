"""A run's open sinks. One that fails is closed, and in a live run the others go on."""

from contextlib import ExitStack
from dataclasses import replace

from theodolite.outputs.failures import WRITE_ERRORS, Failures
from theodolite.outputs.frame_view import FrameView
from theodolite.outputs.sinks import CsvSink, Sink, VideoSink


class SinkSet:
    """Each sink is closed when `stack` is. With `await_target`, no file is touched until a frame has a target."""

    def __init__(self, stack: ExitStack, failures: Failures, live: bool, await_target: bool) -> None:
        self.began = False  # the files have been given a frame
        self.awaits_target = await_target
        self._stack, self._failures, self._live = stack, failures, live
        self._sinks: dict[str, Sink] = {}
        self._held: list[FrameView] = []  # for the CSV, which has a row for every frame

    def add(self, name: str, sink: Sink) -> None:
        self._sinks[name] = sink
        self._stack.callback(self._drop, name)

    def write(self, view: FrameView, pictured: bool) -> None:
        self.awaits_target = self.awaits_target and not view.has_target
        self.began = not self.awaits_target
        for name, sink in list(self._sinks.items()):
            views = [view]
            if isinstance(sink, CsvSink):
                views = [*self._held, view] if self.began else []
            elif isinstance(sink, VideoSink) and not (self.began and pictured):
                views = []
            try:
                for each in views:
                    sink.write(each)
            except WRITE_ERRORS as error:
                self._drop(name, error)
        if self.began:
            self._held.clear()
        else:
            self._held.append(replace(view, picture=None))

    def _drop(self, name: str, cause: Exception | None = None) -> None:
        if sink := self._sinks.pop(name, None):
            with self._failures.ending(name, cause, fatal=not self._live):
                sink.close()
