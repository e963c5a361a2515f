"""Borrows a window to measure the light and the sharpness about the target, for exposure and focus."""

from dataclasses import replace

from theodolite.link.commander import Program
from theodolite.methods.windows import window_about
from theodolite.motion.bounds import clamp
from theodolite.session.setup import Setup
from theodolite.tracking.track import TargetTrack
from theodolite.tracking.tracker import Tracker
from theodolite_hdl.protocol.registers import CellSource, Features, Label, Window
from theodolite_hdl.protocol.reports import Kind, wire_bytes

COARSE = Features(shifts=(3, 0, 0), depths=(5, 0, 0))
LIGHT_EVERY = 4  # frames
LIGHT_BYTES = wire_bytes(Kind.HISTOGRAMS, 2 * len(Label) * COARSE.bins) // LIGHT_EVERY
MIN_SIDE, ROOM = 16, 1.5


def shows_light(program: Program) -> bool:
    return bool(program.window.histograms) and program.features in (COARSE, Features())


class Gauges:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self.bytes_a_frame = LIGHT_BYTES * setup.metering  # which the methods must leave free

    def add_to(
        self, programs: list[Program], tracker: Tracker, frame: int, time_s: float, focusing: bool
    ) -> list[Program]:
        setup = self._setup
        light = setup.metering and frame % LIGHT_EVERY == 0 and not any(map(shows_light, programs))
        sharpness = focusing and setup.features
        if not (light or sharpness):
            return programs
        track = tracker.tracks.get(0)
        area = _window_on(track, time_s, tracker.frame_s) if track else Window(width=setup.width, height=setup.height)
        return _with_gauges(programs, area, light, sharpness)


def _window_on(track: TargetTrack, time_s: float, frame_s: float) -> Window:
    row = track.estimate(-1, time_s, 0)
    width, height = (clamp(ROOM * side, MIN_SIDE, track.method.width) for side in (row.width, row.height))
    return window_about(track.situation(time_s, frame_s), width, height)


def _with_gauges(programs: list[Program], area: Window, light: bool, sharpness: bool) -> list[Program]:
    """If no window is free to measure `area`, the first gives the sharpness of its own."""
    for n, program in enumerate(programs):
        if not program.window.width and program.cells.source != CellSource.WEIGHTS:
            window = replace(area, histograms=light, sharpness=sharpness)
            if program.cells.step or program.peaks.step:  # they move with it
                window.vx, window.vy = program.window.vx, program.window.vy
            return [*programs[:n], Program(window, None, COARSE, program.cells, program.peaks), *programs[n + 1 :]]
    first, *others = programs
    return [replace(first, window=replace(first.window, sharpness=sharpness)), *others]
