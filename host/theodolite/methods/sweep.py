"""Whole-frame search for a shape: coarse tiles over several frames, and a close look at each promising match."""

import math
from collections.abc import Sequence
from itertools import cycle, product

import numpy as np

from theodolite.link.bodies import decode_cells
from theodolite.link.commander import Program
from theodolite.link.decoder import Report
from theodolite.methods.descriptor import Descriptor, gradient_probe, grid_side
from theodolite.motion import Sighting
from theodolite_hdl.protocol.reports import CELL_SIDE

PROMISING, NEAR_BEST, BEST_MEMORY = 0.15, 0.8, 0.98
ACCEPT = 0.35
LOOKS = 3  # the first finds the shape between cells, so only the later ones can score well


def tile_centres(length: int, tile: int, overlap: int) -> list[float]:
    count = max(math.ceil((length - overlap) / (tile - overlap)), 1)
    return np.linspace(tile / 2, max(length - tile / 2, tile / 2), count).tolist()


class _Look(Program):
    """A close look, as opposed to a tile."""

    earlier: list[Sighting]


class Sweep:
    """A `Finder`. `coarse` holds the shape in luma, at one step and at several offsets within a cell."""

    size_is_known = True

    def __init__(
        self, coarse: Sequence[Descriptor], fine: Descriptor, width: int, height: int, windows: int, start: complex = 0j
    ) -> None:
        self.sightings: list[Sighting] = []
        self.size = complex(*fine.sums.shape[1::-1]) * CELL_SIDE * fine.step
        self._coarse = [Descriptor(each.sums[:, :, :1], each.step, each.offset) for each in coarse]
        self._fine, self.windows = fine, windows
        self._side, step = grid_side(1, colour=False), coarse[0].step
        tile, overlap = self._side * CELL_SIDE * step, (max(coarse[0].sums.shape[:2]) - 1) * CELL_SIDE * step
        centres = [complex(x, y) for y, x in product(*(tile_centres(side, tile, overlap) for side in (height, width)))]
        self.tiles = len(centres)
        self._tiles = cycle(sorted(centres, key=lambda centre: abs(centre - start)))
        self._leads: list[tuple[float, list[Sighting]]] = []
        self._best = 0.0

    def plan(self) -> list[Program]:
        step = self._coarse[0].step
        programs: list[Program] = []
        if self._leads:
            self._leads.sort(key=lambda lead: (len(lead[1]), lead[0]))
            _, earlier = self._leads.pop()
            del self._leads[:-4]
            stride = earlier[-1].position - earlier[-2].position if len(earlier) > 2 else 0
            look = _Look(cells=self._fine.probe(earlier[-1].position + stride, 1))
            look.earlier = earlier
            programs.append(look)
        while len(programs) < self.windows:
            programs.append(Program(cells=gradient_probe(next(self._tiles), self._side, self._side, step, False)))
        return programs

    def observe(self, report: Report, program: Program) -> None:
        cells = decode_cells(report.body, program.cells)
        if isinstance(program, _Look):
            match = self._fine.match(cells)
            seen = [*program.earlier, Sighting(report.time_s, match.position)]
            if match.score >= ACCEPT and len(seen) > 2:
                self.sightings = self.sightings or seen[1:]
            elif match.score >= ACCEPT / 2 and len(seen) <= LOOKS + 1:
                self._leads.append((match.score, seen))
        elif program.cells.step == self._coarse[0].step:
            match = max((each.match(cells) for each in self._coarse), key=lambda found: found.score)
            self._best = max(BEST_MEMORY * self._best, match.score)
            if match.score >= max(PROMISING, NEAR_BEST * self._best):
                self._leads.append((match.score, [Sighting(report.time_s, match.position)]))
