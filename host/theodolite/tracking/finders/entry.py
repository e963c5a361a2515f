"""Watches the whole frame for the first spot that was not there before, and stays."""

from dataclasses import replace
from itertools import cycle, product

import numpy as np

from theodolite.link.bodies import Peaks, decode_peaks
from theodolite.link.commander import Program
from theodolite.link.decoder import Report
from theodolite.methods.probes import rectangle
from theodolite.methods.spots import Spots
from theodolite.methods.sweep import tile_centres
from theodolite.motion import Sighting
from theodolite_hdl.protocol.registers import WINDOWS, PeakProbe
from theodolite_hdl.protocol.reports import MAX_PEAKS, PEAK_MARGIN

STEPS = (1, 3, 8)
TILE_SQUARES = 340
FLOOR, NEW_RESPONSE = 32, 96  # in eighths of a grey level; scenery creeps over the floor, an object jumps well past it
OVER_WEAKEST = 1.6  # in a full list, a spot near the weakest may only have been crowded out before
SETTLING_VISITS = 2
PERSIST_FRAMES = 6
MAX_SPEED = 0.04  # of the picture's longer side, a frame
OBJECT_SQUARES = 8


class _Watch(Program):
    def __init__(self, probe: PeakProbe) -> None:
        super().__init__(peaks=probe)
        self.spots, self.visits = Spots(), 0


class Entry:
    """A `Finder`. One window goes round the tiles at each scale, while the other follows a newcomer."""

    size_is_known, windows = False, WINDOWS

    def __init__(self, width: int, height: int) -> None:
        self.sightings: list[Sighting] = []
        self.size = 0j
        self._speed = MAX_SPEED * max(width, height)
        self._watches = cycle(
            _Watch(PeakProbe(*rectangle(complex(x, y), TILE_SQUARES, TILE_SQUARES, step), FLOOR))
            for step in STEPS
            for y, x in product(
                *(tile_centres(side, TILE_SQUARES * step, 2 * PEAK_MARGIN * step) for side in (height, width))
            )
        )
        self._trail: list[tuple[int, Sighting]] = []  # of the newcomer, by frame
        self._scenery = np.zeros(0, complex)
        self._follower = PeakProbe()
        self._response = 0

    def plan(self) -> list[Program]:
        programs: list[Program] = []
        if self._trail:
            step = self._follower.step
            squares = round(8 * self._speed / step) + 2 * PEAK_MARGIN
            x, y, width, height, _ = rectangle(
                self._trail[-1][1].position, min(squares, TILE_SQUARES), min(squares, TILE_SQUARES), step
            )
            programs.append(Program(peaks=replace(self._follower, x=x, y=y, width=width, height=height)))
        return programs + [next(self._watches) for _ in range(self.windows - len(programs))]

    def observe(self, report: Report, program: Program) -> None:
        peaks = decode_peaks(report.body, program.peaks)
        if isinstance(program, _Watch):
            self._watch(report, program, peaks)
        elif self._trail and not self.sightings and program.peaks.step == self._follower.step:
            self._follow(report, peaks)

    def _watch(self, report: Report, watch: _Watch, peaks: Peaks) -> None:
        step = watch.peaks.step
        watch.visits += 1
        watch.spots.update(watch.visits, [peaks])
        strength = abs(watch.spots.all["response"])
        least = max(NEW_RESPONSE, OVER_WEAKEST * abs(peaks.responses[-1]) if len(peaks.responses) == MAX_PEAKS else 0)
        new = watch.spots.seen_within() & (watch.spots.all["sightings"] == 1) & (strength >= least)
        if new.any() and watch.visits > SETTLING_VISITS and not self._trail:
            spot = watch.spots.all[(strength * new).argmax()]
            self._trail = [(report.frame, Sighting(report.time_s, complex(spot["position"])))]
            self._scenery = watch.spots.all["position"][watch.spots.all["sightings"] > SETTLING_VISITS]
            self._response = int(spot["response"])
            floor = max(FLOOR, abs(self._response) // 3)
            self._follower = PeakProbe(step=step, floor=floor, bright=self._response > 0, dark=self._response < 0)

    def _follow(self, report: Report, peaks: Peaks) -> None:
        step, (frame, last) = self._follower.step, self._trail[-1]
        expected, reach = last.position, self._speed * (report.frame - frame)
        if len(self._trail) > 1:
            first_frame, first = self._trail[0]
            stride = (last.position - first.position) / (frame - first_frame)
            expected, reach = expected + stride * (report.frame - frame), 3 + 3 * step + abs(stride) / 2
        distances = abs(peaks.positions - expected)
        distances[(abs(peaks.positions[:, None] - self._scenery) <= 1 + step).any(axis=1)] = np.inf
        if distances.min(initial=np.inf) > reach:
            self._trail = []
            return
        self._trail.append((report.frame, Sighting(report.time_s, complex(peaks.positions[distances.argmin()]))))
        if len(self._trail) >= PERSIST_FRAMES:
            self.sightings = [sighting for _, sighting in self._trail]
            self.size = max(OBJECT_SQUARES * step, 16) * (1 + 1j)
