"""Where the thumbnails and the peak probes go."""

import math

import numpy as np

from theodolite.methods.auto.candidates import Candidates
from theodolite.methods.auto.history import LOST_FRAMES, PATIENCE_FRAMES, STALE_FRAMES, History
from theodolite.methods.auto.target import Look, Target
from theodolite.methods.base import Method
from theodolite.methods.box import Box
from theodolite.methods.probes import cell_bytes, rectangle, step_near
from theodolite.motion import Prediction
from theodolite_hdl.protocol.commands import COMMAND_DELAY
from theodolite_hdl.protocol.registers import MAX_PEAK_COLUMNS, CellProbe, PeakProbe

BOX_CONTEXT = 1.4
WIDEN = 1.3  # a thumbnail's step, while the target is missing
MOUNTED_WIDEN = 2.0  # at most, in three frames of four
MOUNTED_ROOM = 1.8
CHALLENGE_EVERY = 3
SUSPECT_SQUARES = 18
TILE_FRAMES, TILES = 10, 3
MIN_FLOOR = 8
ROOM_SIGMAS, THUMBNAIL_REACH, MIN_SQUARES = 2.0, 20, 6
LOOK_ALIKE = 1.4
LIKELY_COST = 4.0
RING, RING_SQUARES = (1, -1, 1j, -1j, 1 + 1j, -1 - 1j, 1 - 1j, -1 + 1j), 28

# A list holds only the strongest peaks, so a search takes turns: with other sizes, weaker peaks and single tiles.
SCALES = (1, 2, 1, 0.5)
BANDS = ((0.3, 3.5), (0.2, 1.0))  # of the target's own response


def _thumbnail_side(windows: float, credit: int, colour: bool) -> int:
    return math.isqrt(int(cell_bytes(windows, credit) / (1.5 if colour else 1))) & ~1


def first_thumbnail(centre: complex, box: Box, windows: int, credit: int) -> CellProbe:
    side = _thumbnail_side(windows, credit, colour=True)
    step = step_near(BOX_CONTEXT * max(box.width, box.height) / side + 0.5)
    return CellProbe(*rectangle(centre, side, side, step), colour=True)


class Planner:
    def __init__(self, target: Target, history: History, candidates: Candidates, method: Method) -> None:
        """`method` gives the share of the windows and of the link, which may change."""
        self._target, self._history, self._candidates = target, history, candidates
        self._picture, self._method = complex(method.width, method.height), method
        self._tile = self._around = 0

    def thumbnails(self, expected: Prediction, suspect: Look | None, lead: complex | None) -> list[CellProbe]:
        """One large thumbnail on a held target. In doubt, a smaller one for each window, on the likeliest places."""
        target, history, spots = self._target, self._history, self._candidates
        widen = WIDEN if history.missed else 1.0
        if history.missed > LOST_FRAMES and history.frame % 2 and not (target.is_spot or history.mounted):
            widen *= 2
        # A jerky target needs room more than detail, while there are squares enough to show its shape.
        roomy = min((ROOM_SIGMAS * expected.sigma + target.span / 2) / THUMBNAIL_REACH, target.span / MIN_SQUARES)
        if history.mounted and history.frame % 4:
            roomy = min(roomy, MOUNTED_WIDEN * target.zoom)
        home = expected.position, step_near(max(target.zoom * widen, roomy))
        places = [home]
        if history.missed or (history.stale > STALE_FRAMES and history.frame % CHALLENGE_EVERY == 0):
            costs = spots.costs(expected.sigma, within_frames=2 * (history.missed > 2))
            if history.mounted:
                costs[~spots.near(home[0], expected.reach + 40) | (costs > 2 * LIKELY_COST)] = np.inf
            if history.missed < LOST_FRAMES or history.frame % 3 == 1 or history.mounted:
                costs[spots.near(home[0], 10 * home[1]) & (spots.all["step"] == target.peak_step)] = np.inf
            elif costs.min(initial=np.inf) > LIKELY_COST:
                # Clutter can crowd the target off the peak lists, so thumbnails also go round its last place.
                self._around += 1
                places = [(history.carried_to + RING[self._around % len(RING)] * RING_SQUARES * home[1], home[1])]
            else:
                places = []
            if lead is not None:
                places = [(lead, step_near(target.zoom)), *places][: self._method.windows]
            if history.mounted and lead is not None:  # all of the link goes to what is coming out
                del places[1:]
                costs[:] = np.inf
            elif suspect and suspect.outline:
                step = step_near(abs(suspect.outline.size) * suspect.scene.zoom / SUSPECT_SQUARES)
                places = [(suspect.position, step), *places][: self._method.windows]
            while len(places) < self._method.windows and costs.min(initial=np.inf) < np.inf:
                spot = spots.all[costs.argmin()]
                step = step_near(spot["step"] / target.peak_step * target.sure_zoom * max(widen, WIDEN))
                places.append((complex(spot["position"]) + COMMAND_DELAY * spots.shift, step))
                costs[spots.near(spot["position"], 10 * step)] = np.inf
        places = places or [home]
        side = _thumbnail_side(self._method.windows / len(places), self._method.credit, target.wants_colour)
        if history.mounted and target.zoom > 1.5:  # with room for all of it, as it comes out from behind something
            places = [(place, max(step, step_near(MOUNTED_ROOM * target.span / side + 0.5))) for place, step in places]
        return [CellProbe(*rectangle(place, side, side, step), colour=target.wants_colour) for place, step in places]

    def peaks(self, expected: Prediction) -> list[PeakProbe]:
        """A near probe and a wide one. With one window, a search takes them in turn."""
        target, history = self._target, self._history
        turn = history.frame if history.stale > 2 else 0
        step = target.peak_step
        reach = 8.0 * step + 40 + 2 * history.missed
        centre = expected.position
        if history.missed:
            centre = (centre + history.carried_to) / 2
        elif history.stale > STALE_FRAMES and turn % 2:
            centre = history.clear_at
        near = self._probe(centre, reach * (1, 0.6)[turn // 2 % 2], step, turn)

        reach = 3 * reach + 4 * history.stale
        if history.stale > (PATIENCE_FRAMES if target.is_spot else STALE_FRAMES):
            step = step_near(step * SCALES[turn // 2 % len(SCALES)])
        if history.stale > TILE_FRAMES and turn % 3:
            self._tile += 1
            row, column = divmod(self._tile % TILES**2, TILES)
            centre = complex((column + 0.5) * self._picture.real, (row + 0.5) * self._picture.imag) / TILES
            reach = 0.6 * max(self._picture.real, self._picture.imag) / TILES
        wide = self._probe(centre, reach, step, turn)
        if not turn and history.frame % 2 and self._candidates.response:
            # While all is well, get to know the look-alikes, which stronger peaks would keep off the list.
            wide = self._probe(centre, reach * (1, 0.6)[history.frame // 2 % 2], step, turn)
            wide.ceiling = min(wide.ceiling, int(LOOK_ALIKE * abs(self._candidates.response)))
        return [near, wide] if self._method.windows > 1 else [wide if turn % 5 > 2 else near]

    def _probe(self, centre: complex, reach: float, step: int, turn: int) -> PeakProbe:
        squares = min(int(2 * reach / step), MAX_PEAK_COLUMNS)
        probe = PeakProbe(*rectangle(centre, squares, squares, step), floor=MIN_FLOOR)
        if response := self._candidates.response:
            low, high = BANDS[turn % len(BANDS)]
            probe.floor = int(low * abs(response)) if self._target.is_spot else 0
            probe.ceiling = int(min(high * abs(response), probe.ceiling))
            # Against another background a shape may change sign at once.
            if not turn or turn % 5 > 1 or (self._target.is_spot and self._history.stale < PATIENCE_FRAMES):
                probe.bright, probe.dark = response > 0, response < 0
        return probe
