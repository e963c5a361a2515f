"""Acquires the spot that moves at the same rate as a cue, which stars and cloud do not."""

import math
from collections import defaultdict
from itertools import cycle
from typing import NamedTuple

from theodolite.link.bodies import decode_peaks
from theodolite.link.commander import Program
from theodolite.link.decoder import Report
from theodolite.methods.probes import rectangle
from theodolite.methods.spots import tolerance
from theodolite.motion import Sighting
from theodolite.mounts.pose import Pose
from theodolite.sky.chart import Path, separation_deg, stretch
from theodolite.tracking.finders.entry import FLOOR, OBJECT_SQUARES, PERSIST_FRAMES
from theodolite_hdl.protocol.registers import MAX_PEAK_COLUMNS, WINDOWS, PeakProbe

STEPS = (1, 2, 1, 5)  # of the finest, taken in turn
RATE_DOUBT = 0.2  # how wrong a cue's rate may be
MAX_OFF_CUE = 4  # fields of view, which a search stays within
MIN_STRIDE = 3  # tolerances that the cue must move in a trail, or scenery would keep pace too


class _Trail(NamedTuple):
    offset: complex  # from the cue, on the chart
    sightings: list[Sighting]


class Cued:
    """A `Finder`. One window looks at the middle in detail, the other at the whole picture at coarser scales."""

    size_is_known, windows = False, WINDOWS

    def __init__(self, pose: Pose, cue: Path) -> None:
        self.sightings: list[Sighting] = []
        self.size = 0j
        self._pose, self._cue = pose, cue
        self._finest, self._steps = math.ceil(pose.width / (2 * MAX_PEAK_COLUMNS)), cycle(STEPS)
        self._trails: dict[int, list[_Trail]] = defaultdict(list)

    def plan(self) -> list[Program]:
        width, height = self._pose.width, self._pose.height
        areas = (
            rectangle(complex(width, height) / 2, min(width // step, MAX_PEAK_COLUMNS), height // step, step)
            for step in (self._finest * next(self._steps) for _ in range(self.windows))
        )
        return [Program(peaks=PeakProbe(*area, floor=FLOOR)) for area in areas]

    def observe(self, report: Report, program: Program) -> None:
        pose, peaks = self._pose, decode_peaks(report.body, program.peaks)
        cued = self._cue(pose.exposed_s(report.time_s, pose.height / 2))
        near = tolerance(peaks.step) * pose.lens().pixel_deg * stretch(cued)
        if separation_deg(cued, pose.boresight(report.time_s)) > MAX_OFF_CUE * pose.lens().field_deg:
            return
        before, trails = self._trails[peaks.step], []

        def moved_since(sighting: Sighting) -> float:
            return abs(cued - self._cue(pose.exposed_s(sighting.time_s, pose.height / 2)))

        reach = near + RATE_DOUBT * moved_since(before[0].sightings[-1]) if before else 0.0
        for pixel in peaks.positions.tolist():
            offset = pose.to_sky(pose.exposed_s(report.time_s, pixel.imag), pixel) - cued
            earlier = next((trail.sightings for trail in before if abs(trail.offset - offset) < reach), [])
            trails.append(_Trail(offset, [*earlier[-20 * PERSIST_FRAMES :], Sighting(report.time_s, pixel)]))
        self._trails[peaks.step] = trails
        for _, sightings in trails:  # the strongest first
            if (
                len(sightings) >= PERSIST_FRAMES
                and moved_since(sightings[0]) > MIN_STRIDE * near
                and not self.sightings
            ):
                self.sightings = sightings[-PERSIST_FRAMES:]
                self.size = max(OBJECT_SQUARES * peaks.step, 16) * (1 + 1j)
