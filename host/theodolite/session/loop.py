"""The one loop, which joins a source of events, a session, a mount and observers. Every run goes through it."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from queue import SimpleQueue
from typing import Protocol

from theodolite.mounts import Mount
from theodolite.session.core import Session
from theodolite.session.events import Action, Event, Received
from theodolite.session.results import Output
from theodolite.session.stats import Stats

Observer = Callable[[Event, Output], None]


class EventSource(Protocol):
    @property
    def sent_bytes(self) -> int:
        """All that the device has been sent so far: commits, and a board's requests and motor commands too."""

    def events(self) -> Iterator[Event]:
        """Yields until there are no more frames. A source that waits gives a `Tick` at least every 20 ms."""

    def deliver(self, event: Event, output: Output) -> None:
        """Takes the result of every event, whoever gave that event."""


@dataclass
class Loop:
    source: EventSource
    session: Session
    observers: Sequence[Observer] = ()
    mount: Mount | None = None
    actions: SimpleQueue[Action] | None = None  # each is given its `now_s` here
    frames_left: int | None = None  # None for as many as the source has
    stats: Stats | None = None

    def __post_init__(self) -> None:
        self._counted_bytes = self.source.sent_bytes if self.stats else 0

    def run(self) -> None:
        for _ in self.outputs():
            pass

    def outputs(self) -> Iterator[Output]:
        """Runs the loop only as fast as the caller takes its results."""
        for event in self.source.events():
            yield self.handle(event)
            if self.frames_left == 0:
                return
            for reading in self.mount.readings() if self.mount else ():
                yield self.handle(reading)
            while self.actions and not self.actions.empty():
                yield self.handle(replace(self.actions.get(), now_s=event.now_s))

    def handle(self, event: Event) -> Output:
        start = time.perf_counter()
        output = self.session.handle(event)
        if self.mount and output.mount:
            self.mount.send(output.mount)
        step_s = time.perf_counter() - start
        self.source.deliver(event, output)
        if self.stats:
            received = len(event.data) if isinstance(event, Received) else 0
            sent, self._counted_bytes = self.source.sent_bytes - self._counted_bytes, self.source.sent_bytes
            self.stats.add(received, sent, step_s, len(output.frames))
        if self.frames_left is not None:
            del output.frames[self.frames_left :]
            self.frames_left -= len(output.frames)
        for observer in self.observers:
            observer(event, output)
        return output
