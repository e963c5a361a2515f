"""Tracking from Python, with no files written."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

from theodolite.errors import InputError
from theodolite.media.clips import Clip
from theodolite.options import Options
from theodolite.run.engines import EngineSource, engine_for
from theodolite.run.sessions import open_session
from theodolite.session.core import Session
from theodolite.session.events import Tick
from theodolite.session.loop import Loop
from theodolite.session.setup import Setup
from theodolite.session.stats import Stats
from theodolite.tracking.track import Estimate
from theodolite_sim.picture import Picture


def _unattended_session(width: int, height: int, targets: Sequence[Sequence[float]], options: Options) -> Session:
    if not (targets or options.acquire or options.template):
        raise InputError("give either --box or --point, or else --acquire or --template")
    return open_session(Setup(width, height, options, targets))


class Run:
    """Steps the loop one picture at a time, for a caller that makes the pictures itself."""

    def __init__(self, width: int, height: int, targets: Sequence[Sequence[float]], options: Options) -> None:
        self.session, self.stats = _unattended_session(width, height, targets, options), Stats()
        self._source = EngineSource(engine_for(self.session.setup))
        self._loop = Loop(self._source, self.session, stats=self.stats)
        self._loop.handle(Tick(0.0))  # brings the first commit

    def step(self, picture: Picture, time_s: float) -> list[Estimate]:
        return self._loop.handle(self._source.expose(picture, time_s)).frames[0].rows


def track(path: str | PathLike[str], *targets: Sequence[float], **options: Any) -> Iterator[Estimate]:
    """Follow one or two targets, each a box (x, y, width, height) or a point (x, y), through a video or a folder.

    Yields an estimate for each frame and target. `options` are the fields of `Options`. Raises `InputError`.
    """
    chosen = Options(**options)
    with closing(Clip(Path(path), chosen.fps, chosen.start, chosen.end).frames()) as frames:
        first = next(frames)
        session = _unattended_session(first.width, first.height, targets, chosen)
        pictures = ((Picture(frame.luma(), frame.chroma), frame.time_s) for frame in chain([first], frames))
        for output in Loop(EngineSource(engine_for(session.setup), pictures), session).outputs():
            for tracked in output.frames:
                yield from tracked.rows
