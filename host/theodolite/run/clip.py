"""`theodolite track`: a clip, through the loop, to the outputs."""

import sys
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from theodolite.errors import InputError
from theodolite.media.clips import Clip, Frame
from theodolite.options import Options
from theodolite.outputs import Destinations
from theodolite.outputs.files import unused
from theodolite.run.engines import EngineSource, engine_for
from theodolite.run.outputs import Outputs
from theodolite.run.pictures import ClipPicture
from theodolite.run.sessions import open_session
from theodolite.session.core import Session
from theodolite.session.events import Event, Tick
from theodolite.session.loop import Loop
from theodolite.session.setup import Setup

if TYPE_CHECKING:
    from theodolite.console.server import Console


def _paced(events: Iterable[Event], console: Console, session: Session) -> Iterator[Event]:
    """Yields the events in real time. With nothing to follow, the clip starts paused."""
    for number, event in enumerate(events):
        yield event
        if number == 1 and session.idle:
            console.pacer.pause_until_pick()
        # The wait comes before the next picture is exposed, so that the console still has this one.
        yield from (Tick(event.now_s) for _ in console.pace(event.now_s))


class _ClipSource(EngineSource):
    def __init__(self, frames: Iterable[Frame], session: Session) -> None:
        super().__init__(engine_for(session.setup), ((ClipPicture(frame), frame.time_s) for frame in frames))
        self.console: Console | None = None
        self._session = session

    def events(self) -> Iterator[Event]:
        return _paced(super().events(), self.console, self._session) if self.console else super().events()


def _with_progress(frames: Iterable[Frame], length: int | None) -> Generator[Frame]:
    from tqdm import tqdm  # slow to load

    yield from tqdm(frames, total=length, unit=" frames", leave=False)


def track_clip(path: Path, targets: Sequence[Sequence[float]], options: Options, destinations: Destinations) -> None:
    if not (targets or options.acquire or options.template or destinations.console):
        raise InputError("point out a target with --box, --point, --acquire, --template or --console")
    clip = Clip(path, options.fps, options.start, options.end)
    unnamed = destinations.console and not destinations.out  # work that was done by hand must not go unsaved
    if unnamed:
        destinations = replace(destinations, out=unused(Path(f"{path.resolve().stem}-track.csv")))
    with ExitStack() as stack:
        rest = stack.enter_context(closing(clip.frames()))
        first = next(rest)
        session = open_session(Setup(first.width, first.height, options, targets))
        frames: Iterable[Frame] = chain([first], rest)
        if sys.stderr.isatty() and not (destinations.console or destinations.json):
            frames = stack.enter_context(closing(_with_progress(frames, clip.length)))
        source = _ClipSource(frames, session)
        inputs = [*clip.files, Path(options.template) if options.template else None]
        outputs = Outputs(destinations, session, lambda: source.picture, inputs=inputs, fps=clip.fps)
        source.console = stack.enter_context(outputs).console
        if unnamed:
            outputs.notify(f"writing the track to {destinations.out}")
        Loop(source, session, [outputs], actions=outputs.actions, stats=outputs.stats).run()
