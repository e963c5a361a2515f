"""Assembles a run without a board: pictures, an engine and the tracker."""

import time
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from theodolite.errors import InputError
from theodolite.media import overlay
from theodolite.media.clips import Clip, Frame, Plane
from theodolite.options import Options
from theodolite.stats import Stats
from theodolite.target_track import Estimate
from theodolite.targets import box_in_picture
from theodolite.tracker import Tracker
from theodolite_hdl.protocol.profile import MAX_SIDE, PROFILES
from theodolite_hdl.protocol.registers import WINDOWS
from theodolite_sim.model.device import Model
from theodolite_sim.model.window import View
from theodolite_sim.picture import Engine, Picture
from theodolite_sim.rtl import CompileError, Rtl


def _engine(name: str, width: int, height: int) -> Engine:
    """With the smallest profile that takes the picture."""
    profile = next((profile for profile in PROFILES.values() if profile.fits(width, height)), None)
    if profile is None:
        raise InputError(f"the picture is {width}x{height}, above the limit of {MAX_SIDE}x{MAX_SIDE}")
    try:
        return Rtl(profile) if name == "rtl" else Model(profile)
    except CompileError as error:
        raise InputError(str(error)) from error


class Run:
    """An engine and a tracker, joined by nothing but the link's bytes."""

    def __init__(self, width: int, height: int, targets: Sequence[Sequence[float]], options: Options) -> None:
        self.tracker = Tracker(width, height, [box_in_picture(target, width, height) for target in targets], options)
        self.engine = _engine(options.engine, width, height)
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
        for window in range(WINDOWS):
            if status and (in_force := self.tracker.commander.in_force(status, window)):
                program, age = in_force
                if program.table is not None:
                    view = View(self._picture, program.window, program.table, age)
                    overlay.draw_window(image, view.left, view.top, view.regions, view.classes, view.marks)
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
