"""Joins a source, a session, a mount and observers. Every run goes through here."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from queue import SimpleQueue
from typing import Protocol

from theodolite.mounts import Mount
from theodolite.session.core import Output, Session
from theodolite.session.events import Action, Event, Received
from theodolite.session.stats import Stats

Observer = Callable[[Event, Output], None]


class EventSource(Protocol):
    def events(self) -> Iterator[Event]:
        """Until there are no more frames. A source that waits gives a `Tick` at least every 20 ms."""

    def deliver(self, event: Event, output: Output) -> None:
        """After every event, whoever gave it."""


def run(
    source: EventSource,
    session: Session,
    observers: Sequence[Observer] = (),
    mount: Mount | None = None,
    actions: SimpleQueue[Action] | None = None,
    frames: int | None = None,
    stats: Stats | None = None,
) -> None:
    """Until the source ends, or `frames` are tracked. An action from the queue is given its `now_s` here."""
    tracked = 0

    def handle(event: Event) -> None:
        nonlocal tracked
        start = time.perf_counter()
        output = session.handle(event)
        if mount and output.mount:
            mount.send(output.mount)
        if stats:
            received = len(event.data) if isinstance(event, Received) else 0
            stats.add(received, len(output.commands), time.perf_counter() - start, len(output.frames))
        source.deliver(event, output)
        if frames is not None:
            del output.frames[frames - tracked :]
        tracked += len(output.frames)
        for observer in observers:
            observer(event, output)

    for event in source.events():
        handle(event)
        if tracked == frames:
            return
        for reading in mount.readings() if mount else ():
            handle(reading)
        while actions and not actions.empty():
            handle(replace(actions.get(), now_s=event.now_s))
