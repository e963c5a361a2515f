"""Checks that a user's click or box is on an object, for the methods that would follow any patch of the picture."""

import math
from abc import abstractmethod

import numpy as np
from numpy.typing import NDArray

from theodolite.link.bodies import decode_counts
from theodolite.link.commander import Program
from theodolite.link.decoder import Report
from theodolite.methods.base import Measurement, Method, Situation
from theodolite.methods.box import Box
from theodolite.methods.densities import level_at, median_level
from theodolite.methods.windows import window_about
from theodolite.motion.bounds import clamp
from theodolite_hdl.protocol.registers import LEVELS, Features, Label

# A pixel's value is 2.25 times the standard deviation of its 3 x 3 block, as are the limits below.
DEVIATION = Features(texture=1, depths=(0, 6, 0))
FAINTEST, BOLD = 13.0, 30.0  # compression leaves fainter marks on a blank sky, and no cloud has bolder edges
OVER_NOISE, OVER_BORDER, BORDER_QUANTILE = 3.0, 1.8, 0.9
EDGE_PIXELS = 4  # even a point roughens nine blocks

SKY_RANGE = 85.0  # grey levels; a wider range than this is more than clear sky and cloud
FAINTEST_PEAK = 8.0  # grey levels from the sky's
OVER_SPREAD, FAR_OVER_SPREAD = 5.0, 20.0  # a peak over the border's spread: the least, and enough whatever its shape
FLANK, STEEPNESS = (0.35, 0.65), 10.0  # shares of a peak, and the peak over its growth in width between them
PEAK_PIXELS = 1.5  # that must reach the peak, as one may be noise

LOOKS = 2  # that show nothing, after which a pick is refused


def has_sharp_edges(counts: NDArray[np.int64]) -> bool:
    """Whether the target region has sharper edges than noise and cloud make. `counts` are histograms of `DEVIATION`."""
    inside, border = counts[Label.TARGET], counts[Label.BACKGROUND]
    if inside.sum() <= EDGE_PIXELS:
        return False
    noise, around = level_at(inside + border, 0.5), level_at(border, BORDER_QUANTILE)
    sharpest = level_at(inside, 1 - EDGE_PIXELS / inside.sum())
    return sharpest > min(max(FAINTEST, OVER_NOISE * noise, OVER_BORDER * around), BOLD)


def has_outlying_levels(counts: NDArray[np.int64]) -> bool:
    """The same question, for histograms of grey level. It misses more of the faint objects in clutter.

    A puff of cloud stands out from its border too, but its flanks are gentle.
    """
    inside, border = counts[Label.TARGET], counts[: Label.TARGET].sum(axis=0)
    sky, spread = median_level(border), (level_at(border, 0.75) - level_at(border, 0.25)) / 2
    share = PEAK_PIXELS / inside.sum()
    darkest, brightest = level_at(inside, share), level_at(inside, 1 - share)
    for side, peak in ((-1, sky - darkest), (1, brightest - sky)):
        foot, top = (math.sqrt(inside[side * (np.arange(LEVELS) - sky) > part * peak].sum()) for part in FLANK)
        if peak > max(FAINTEST_PEAK, clamp(STEEPNESS * (foot - top), OVER_SPREAD * spread, FAR_OVER_SPREAD * spread)):
            return True
    return brightest - darkest > SKY_RANGE


class CheckedMethod(Method):
    """Gives no position until the pick has been seen to hold an object. Subclasses learn its looks meanwhile."""

    MIN_ROOM = 3.0  # pixels around the target, inside a window's border
    CHECKS_EDGES = True  # in a window of its own. Otherwise the subclass judges the pick, and calls `note_look`

    def __init__(self, box: Box, width: int, height: int, windows: int) -> None:
        super().__init__(box, width, height, windows)
        self.confirmed = self._has_own_report = False
        self._looks = 0

    @abstractmethod
    def plan_following(self, situation: Situation) -> list[Program]:
        """Does the work of `plan`."""

    @abstractmethod
    def follow(self, report: Report, program: Program, age: int, situation: Situation) -> Measurement | None:
        """Does the work of `observe`."""

    def note_look(self, shows_object: bool) -> None:
        self._looks += 1
        self.confirmed |= shows_object

    def plan(self, situation: Situation) -> list[Program]:
        programs = self.plan_following(situation)
        if self.confirmed or not self.CHECKS_EDGES:
            return programs
        window = window_about(situation, self.box.width + 2 * self.MIN_ROOM, self.box.height + 2 * self.MIN_ROOM)
        window.histograms = True
        check = Program(window, features=DEVIATION)
        if self.windows > len(programs):
            return [*programs, check]
        return [check] if self._has_own_report else programs  # its one window does both jobs, one after the other

    def observe(self, report: Report, program: Program, age: int, situation: Situation) -> Measurement | None:
        if program.features == DEVIATION:
            self.note_look(has_sharp_edges(decode_counts(report.body)))
        else:
            self._has_own_report = True
            measurement = self.follow(report, program, age, situation)
            if self.confirmed:
                return measurement
        return Measurement(nothing_there=True) if self._looks >= LOOKS and not self.confirmed else None
