"""Assembles a run without a board: pictures, an engine and a session."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from theodolite.errors import InputError
from theodolite.link.bodies import decode_peaks
from theodolite.media.clips import Clip
from theodolite.media.frames import Frame
from theodolite.options import Options
from theodolite.outputs import overlay
from theodolite.run.templates import read_template
from theodolite.session.core import Output, Session, Setup, Tracked
from theodolite.session.events import Event, Received, Tick
from theodolite.session.stats import Stats
from theodolite.tracking.track import Estimate
from theodolite_hdl.protocol.profile import MAX_SIDE, PROFILES
from theodolite_hdl.protocol.registers import LEVELS, MAX_CELL_COLUMNS, MAX_PEAK_COLUMNS
from theodolite_sim.model.device import Model
from theodolite_sim.model.probes import locate, peaks
from theodolite_sim.model.window import View
from theodolite_sim.picture import Engine, Picture, Plane
from theodolite_sim.rtl import CompileError, Rtl


def setup_for(width: int, height: int, targets: Sequence[Sequence[float]], options: Options, **more: Any) -> Setup:
    """`more` are other fields of `Setup`."""
    if targets and (options.acquire or options.template):
        raise InputError("give either --box or --point, or else --acquire or --template")
    return Setup(width, height, options, targets, read_template(options), **more)


def engine_for(setup: Setup) -> Engine:
    """With the smallest profile that takes the picture and holds what the run needs."""
    options = setup.options
    profile = next((profile for profile in PROFILES.values() if profile.fits(setup.width, setup.height)), None)
    if profile is None:
        raise InputError(f"the picture is {setup.width}x{setup.height}, above the limit of {MAX_SIDE}x{MAX_SIDE}")
    if options.method == "gilbert" and not (options.acquire or options.template or setup.pointing):
        profile = replace(profile, features=False)  # idle stages would still take most of the rtl engine's time
    try:
        return Rtl(profile) if options.engine == "rtl" else Model(profile)
    except CompileError as error:
        raise InputError(str(error)) from error


class EngineSource:
    """An `EventSource` of pictures and their times, through an engine. `picture` is that of the latest frame."""

    picture: Picture

    def __init__(self, engine: Engine, pictures: Iterable[tuple[Picture, float]] = ()) -> None:
        self.engine, self._pictures = engine, pictures

    def events(self) -> Iterator[Event]:
        yield Tick(0.0)  # brings the first commit
        for picture, time_s in self._pictures:
            yield self.expose(picture, time_s)

    def expose(self, picture: Picture, time_s: float) -> Received:
        self.picture = picture
        return Received(time_s, self.engine.expose(picture, round(time_s * 1e6)), whole=True)

    def deliver(self, event: Event, output: Output) -> None:
        if output.commands:
            self.engine.send(output.commands)


def annotate(image: Plane, picture: Picture, tracked: Tracked) -> Plane:
    """Draw a frame's work on its picture. The device sends no mask, so the model works it out again."""
    for program in tracked.programs:
        table = np.zeros(LEVELS, np.uint8) if program.table is None else program.table
        view = View(picture, program.window, table, tracked.age, program.features)
        overlay.draw_window(image, view.left, view.top, view.regions, view.classes, view.marks)
        if program.cells.step:
            overlay.draw_probe(image, locate(view, program.cells, MAX_CELL_COLUMNS)[1], overlay.CELLS)
        if program.peaks.step:
            overlay.draw_probe(image, locate(view, program.peaks, MAX_PEAK_COLUMNS)[1], overlay.PEAKS)
            overlay.draw_peaks(image, decode_peaks(peaks(view, program.peaks), program.peaks).positions)
    overlay.draw_estimates(image, tracked.rows)
    return image


class Run:
    """An engine and a session, joined by nothing but the link's bytes, for a caller that brings the pictures."""

    def __init__(self, width: int, height: int, targets: Sequence[Sequence[float]], options: Options) -> None:
        if not (targets or options.acquire or options.template):
            raise InputError("give either --box or --point, or else --acquire or --template")
        self.session = Session(setup_for(width, height, targets, options))
        self.tracker, self.stats = self.session.tracker, Stats()
        self.source = EngineSource(engine_for(self.session.setup))
        self._handle(Tick(0.0), 0)

    def _handle(self, event: Event, received: int) -> Output:
        start = time.perf_counter()
        output = self.session.handle(event)
        self.stats.add(received, len(output.commands), time.perf_counter() - start, len(output.frames))
        self.source.deliver(event, output)
        return output

    def step(self, picture: Picture, time_s: float) -> list[Estimate]:
        event = self.source.expose(picture, time_s)
        return self._handle(event, len(event.data)).frames[0].rows

    def step_frame(self, frame: Frame) -> list[Estimate]:
        return self.step(Picture(frame.luma(), frame.chroma), frame.time_s)

    def annotate(self, image: Plane) -> Plane:
        assert self.session.latest
        return annotate(image, self.source.picture, self.session.latest)


def track(path: str | PathLike[str], *targets: Sequence[float], **options: Any) -> Iterator[Estimate]:
    """Follow one or two targets, each a box (x, y, width, height) or a point (x, y), through a video or a folder.

    Yields an estimate for each frame and target. `options` are the fields of `Options`. Raises `InputError`.
    """
    chosen, run = Options(**options), None
    for frame in Clip(Path(path), chosen.fps, chosen.start, chosen.end).frames():
        run = run or Run(frame.width, frame.height, targets, chosen)
        yield from run.step_frame(frame)
