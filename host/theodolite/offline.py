"""Assembles a run without a board: pictures, an engine and the tracker."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from theodolite.acquire import Finder
from theodolite.acquire.entry import Entry
from theodolite.acquire.template import sweep_for
from theodolite.errors import InputError
from theodolite.link.bodies import decode_peaks
from theodolite.media import overlay
from theodolite.media.clips import Clip, Frame, Plane
from theodolite.options import Options
from theodolite.stats import Stats
from theodolite.target_track import Estimate
from theodolite.targets import box_in_picture
from theodolite.tracker import Tracker
from theodolite_hdl.protocol.profile import MAX_SIDE, PROFILES
from theodolite_hdl.protocol.registers import LEVELS, MAX_CELL_COLUMNS, MAX_PEAK_COLUMNS, CellProbe, Window
from theodolite_sim.model.device import Model
from theodolite_sim.model.probes import cells, locate, peaks
from theodolite_sim.model.window import View
from theodolite_sim.picture import Engine, Picture
from theodolite_sim.rtl import CompileError, Rtl


def _engine(options: Options, width: int, height: int) -> Engine:
    """With the smallest profile that takes the picture and holds what the run needs."""
    profile = next((profile for profile in PROFILES.values() if profile.fits(width, height)), None)
    if profile is None:
        raise InputError(f"the picture is {width}x{height}, above the limit of {MAX_SIDE}x{MAX_SIDE}")
    if options.method == "gilbert" and not (options.acquire or options.template):
        profile = replace(profile, features=False)  # idle stages would still take most of the rtl engine's time
    try:
        return Rtl(profile) if options.engine == "rtl" else Model(profile)
    except CompileError as error:
        raise InputError(str(error)) from error


def _probe_picture(planes: Plane, probe: CellProbe) -> bytes:
    picture = Picture(planes[0], lambda: (planes[1], planes[2]))
    return cells(View(picture, Window(), np.zeros(LEVELS, np.uint8), age=0), probe)


def _finder(options: Options, width: int, height: int) -> Finder:
    if not options.template:
        return Entry(width, height)
    with closing(Clip(Path(options.template), options.fps).frames()) as frames:
        image = next(frames)
        return sweep_for(np.stack([image.luma(), *image.chroma()]), width, height, _probe_picture)


class Run:
    """An engine and a tracker, joined by nothing but the link's bytes."""

    def __init__(self, width: int, height: int, targets: Sequence[Sequence[float]], options: Options) -> None:
        boxes = [box_in_picture(target, width, height) for target in targets]
        if bool(boxes) == bool(options.acquire or options.template):
            raise InputError("give either --box or --point, or else --acquire or --template")
        self.tracker = Tracker(width, height, boxes or _finder(options, width, height), options)
        self.engine = _engine(options, width, height)
        self.stats = Stats()
        self._commands = self.tracker.commands()

    def step(self, picture: Picture, time_s: float) -> list[Estimate]:
        self.engine.send(self._commands)
        reports, sent = self.engine.expose(picture, round(time_s * 1e6)), len(self._commands)
        start = time.perf_counter()
        self.tracker.receive(reports)
        estimates = self.tracker.estimates()
        self._commands = self.tracker.commands()
        self.stats.add(len(reports), sent, time.perf_counter() - start)
        self._picture = picture
        return estimates

    def step_frame(self, frame: Frame) -> list[Estimate]:
        return self.step(Picture(frame.luma(), frame.chroma), frame.time_s)

    def annotate(self, image: Plane) -> Plane:
        """Draw the latest step on its picture. The device sends no mask, so the model works it out again."""
        status = self.tracker.status
        programs, age = (status and self.tracker.commander.in_force(status)) or ((), 0)
        for program in programs:
            table = np.zeros(LEVELS, np.uint8) if program.table is None else program.table
            view = View(self._picture, program.window, table, age, program.features)
            overlay.draw_window(image, view.left, view.top, view.regions, view.classes, view.marks)
            if program.cells.step:
                overlay.draw_probe(image, locate(view, program.cells, MAX_CELL_COLUMNS)[1], overlay.CELLS)
            if program.peaks.step:
                overlay.draw_probe(image, locate(view, program.peaks, MAX_PEAK_COLUMNS)[1], overlay.PEAKS)
                overlay.draw_peaks(image, decode_peaks(peaks(view, program.peaks), program.peaks).positions)
        overlay.draw_estimates(image, self.tracker.estimates())
        return image


def track(path: str | PathLike[str], *targets: Sequence[float], **options: Any) -> Iterator[Estimate]:
    """Follow one or two targets, each a box (x, y, width, height) or a point (x, y), through a video or a folder.

    Yields an estimate for each frame and target. `options` are the fields of `Options`. Raises `InputError`.
    """
    chosen, run = Options(**options), None
    for frame in Clip(Path(path), chosen.fps).frames():
        run = run or Run(frame.width, frame.height, targets, chosen)
        yield from run.step_frame(frame)
