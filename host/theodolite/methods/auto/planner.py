"""Spends a frame's probes where they are most likely to find the target."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

from theodolite.methods.auto.belief import Belief
from theodolite.methods.auto.hypotheses import Hypothesis, is_point
from theodolite.methods.auto.matcher import SIDE_MULTIPLE
from theodolite.methods.auto.views import natural_step
from theodolite.methods.base import Method, Situation
from theodolite.methods.probes import cell_bytes, rectangle, step_near
from theodolite.motion.bounds import clamp
from theodolite_hdl.protocol.registers import MAX_PEAK_COLUMNS, CellProbe, PeakProbe
from theodolite_hdl.protocol.reports import PEAK_MARGIN

MAX_SIDE = 56  # squares; the matcher has seen no longer thumbnail
BYTES_A_SQUARE = 1.5  # its luma, and a quarter of two chroma samples
ROOM_SIGMAS = 2.0
MAX_COARSENING, MIN_SQUARES = 3.0, 2.5  # of the natural step; and the least that a target may span
SHOWING = 0.3  # the chance that a lost target is in view, although no peak list has it
TILES = [complex(*pair) for pair in product(range(-3, 4), repeat=2)]
# These stand for two more tiles, which are finer: on the prediction itself, and where the target was last seen.
HOME, LAST_SEEN = complex(math.inf, 0), complex(0, math.inf)
REVISIT_S = 0.5  # after this, a place that was searched is as likely as before
PEAK_SQUARES = 3  # across the target, for its peak to be strongest
PEAK_FIELDS = 0.3  # the reach of the peak probes while the target is locked
PEAK_RANGE = 3.0  # the factor by which a target's peak may change
MIN_FLOOR = 12  # the least response that is not noise


class _Look(NamedTuple):
    """A place that a thumbnail might be taken of."""

    worth: float  # the odds of finding the target there
    place: complex
    sigma: float
    tile: complex | None = None


@cache
def _shapes(squares: int) -> list[tuple[int, int]]:
    """The columns and rows of the largest thumbnails that the link can carry."""
    sides = range(4 * SIDE_MULTIPLE, MAX_SIDE + 1, SIDE_MULTIPLE)
    widest = {min(squares // columns // SIDE_MULTIPLE * SIDE_MULTIPLE, MAX_SIDE): columns for columns in sides}
    return [(columns, rows) for rows, columns in widest.items() if rows >= columns / 3]


class Planner:
    def __init__(self, method: Method) -> None:
        """`method` gives the picture's size, and its share of the windows and the link, which may change."""
        self._method = method
        self._searched: dict[complex, float] = {}  # when each tile about the prediction last had a thumbnail
        self._peak_turn = 0

    def _shape(self, share: float, needed: complex) -> tuple[int, int, float]:
        """The columns and rows that best fit an area, and the step at which they would cover it."""
        squares = int(cell_bytes(self._method.windows * share, self._method.credit) / BYTES_A_SQUARE)
        fits = [(max(needed.real / columns, needed.imag / rows), columns, rows) for columns, rows in _shapes(squares)]
        step, columns, rows = min(fits)
        return columns, rows, step

    def first_thumbnails(self, centre: complex, size: complex, steps: tuple[float, float]) -> list[CellProbe]:
        """A fine one that is shaped like the user's box, and a coarse square one."""
        windows = self._method.windows
        shapes = [self._shape(1 / windows, needed)[:2] for needed in (size + 8 * steps[0] * (1 + 1j), 1 + 1j)]
        pairs = zip(shapes[:windows], steps, strict=False)
        return [CellProbe(*rectangle(centre, *shape, step_near(step)), colour=True) for shape, step in pairs]

    def _thumbnail(self, centre: complex, sigma: float, size: complex, share: float) -> CellProbe:
        """It is made coarser as doubt grows, for as long as the target would still show."""
        natural = max(natural_step(size), 1)
        columns, rows, step = self._shape(share, size + 2 * (ROOM_SIGMAS * sigma + natural) * (1 + 1j))
        coarsest = clamp(abs(size) / MIN_SQUARES, natural, MAX_COARSENING * natural)
        return CellProbe(*rectangle(centre, columns, rows, step_near(clamp(step, natural, coarsest))), colour=True)

    def thumbnails(self, belief: Belief, situation: Situation) -> list[CellProbe]:
        """One large thumbnail on a locked target. Otherwise, hypotheses are visited and the search goes on."""
        expected, time_s, windows, size = situation.expected, situation.time_s, self._method.windows, belief.size
        if belief.is_locked:
            self._searched.clear()
            return [self._thumbnail(expected.position, expected.sigma, size, 1)]
        ahead_s, shift = time_s - belief.time_s, situation.scene_shift(belief.time_s)
        visits: list[_Look] = []

        def promise(hypothesis: Hypothesis) -> float:
            """A thing that stands still, has been shown before and is off the target's course, is likely clutter."""
            is_on_course = abs(hypothesis.position + shift - expected.position) < abs(size)
            return hypothesis.odds / (1 if is_on_course else 2**hypothesis.looks)

        for each in sorted(belief.hypotheses, key=promise, reverse=True):
            place = each.position + shift + each.velocity * ahead_s
            if all(abs(place - other.place) > abs(size) for other in visits):
                visits.append(
                    _Look(promise(each), place, max(each.speed_sigma, abs(each.velocity) / 2) * ahead_s + abs(size) / 8)
                )
        looks = sorted([*visits, *self._tiles(belief, situation, shift)], key=lambda look: -look.worth)[:windows]
        self._searched |= {look.tile: time_s for look in looks if look.tile is not None}
        return [self._thumbnail(look.place, look.sigma, size, 1 / windows) for look in looks]

    def _tiles(self, belief: Belief, situation: Situation, shift: complex) -> Iterator[_Look]:
        """The tiles about the prediction. Each is worth the chance that the target has come since it was searched."""
        expected, time_s, method, size = situation.expected, situation.time_s, self._method, belief.size
        wide = self._thumbnail(expected.position, wander := belief.wander(time_s), size, 1 / method.windows)
        pitch = max(min(wide.width - size.real, wide.height - size.imag), wide.width / 2)
        places = {HOME: (expected.position, SHOWING / 2, min(expected.sigma, abs(size)))}
        if abs((last := belief.locked_at + shift) - expected.position) > pitch / 2:
            places[LAST_SEEN] = last, SHOWING / 2, 0.0
        for tile in TILES:
            place = expected.position + pitch * tile
            if (
                -pitch / 2 < place.real < method.width + pitch / 2
                and -pitch / 2 < place.imag < method.height + pitch / 2
            ):
                share = belief.density(place + pitch / 3 * (not tile), expected, time_s) * pitch**2
                places[tile] = place, min(share, SHOWING / 2), wander
        for tile, (place, share, sigma) in places.items():
            unsearched = min((time_s - self._searched.get(tile, -math.inf)) / REVISIT_S, 1)
            yield _Look(SHOWING * share * unsearched, place, sigma, tile)

    def peaks(self, belief: Belief | None, situation: Situation, size: complex, own: float) -> list[PeakProbe]:
        """`own` is the response of the target's peak, or 0 if it has none.

        A list holds only the strongest peaks, and the ground has many. So what is above the target has a list of its
        own, and the other takes turns between what is near it and what is below.
        """
        method, centre = self._method, situation.expected.position
        step = step_near((size.real + size.imag) / 2 / PEAK_SQUARES)
        spread = 0.0 if belief is None or belief.is_locked else belief.wander(situation.time_s)
        reach, rim = PEAK_FIELDS * max(method.width, method.height) + 2 * spread, (PEAK_MARGIN + 1) * step
        top, bottom = max(centre.imag - reach, 0), min(centre.imag + reach, method.height)
        near = reach / 4 if own or spread else 0  # or clutter might crowd the target's own peak off the list
        areas = [
            (reach, top, centre.imag),
            (near, centre.imag - near, centre.imag + near),
            (reach, centre.imag, bottom),
        ]
        self._peak_turn += 1
        turns = (1 + self._peak_turn % 2, 0) if method.windows > 1 else (self._peak_turn % 4 % 3,)
        probes = []
        for across, first_row, last_row in (areas[turn] for turn in turns):
            columns, rows = (round((side + 2 * rim) / step) for side in (2 * across, last_row - first_row))
            middle = complex(centre.real, (first_row + last_row) / 2)
            probe = PeakProbe(*rectangle(middle, min(columns, MAX_PEAK_COLUMNS), rows, step))
            probe.floor = int(clamp(abs(own) / PEAK_RANGE, MIN_FLOOR, 8 * MIN_FLOOR))
            if own and is_point(size):
                probe.ceiling = min(int(abs(own) * PEAK_RANGE) + MIN_FLOOR, probe.ceiling)
                probe.bright, probe.dark = own > 0, own < 0
            probes.append(probe)
        return probes
