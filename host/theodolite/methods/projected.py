"""The base of the methods that classify pixels and read the target from its projections."""

import math
from abc import abstractmethod

import numpy as np
from numpy.typing import NDArray

from theodolite.link.commander import Program
from theodolite.link.decoder import Report
from theodolite.methods.base import Measurement, Situation
from theodolite.methods.box import Box
from theodolite.methods.figures import Figures, ShapeMemory
from theodolite.methods.leeway import Leeway
from theodolite.methods.pick_check import CheckedMethod
from theodolite.methods.windows import reaches_border, target_area, window_about
from theodolite.motion.bounds import clamp
from theodolite_hdl.protocol.registers import Features, Window
from theodolite_hdl.protocol.reports import Fix, Kind

LEARN_CONFIDENCE = 0.45
ROOM_SHARE, ROOM_SIGMAS = 0.1, 2.0
MAX_JITTER = 0.5  # of the room: a table is good only near where it was learned, and a lost window stays bounded
GROW, SHRINK = 0.3, 0.1  # a window too small loses the target; one too large only lets in noise
CROWDED_PACE = 0.2  # of those rates: in clutter, a fix may show only part of the target, or its neighbour too
SHEAR_ELONGATION, MIN_SHEAR_HEIGHT, MAX_SHEAR = 2.5, 24, 1.5
SIZE_TOLERANCE = 3.0
SPILL_GROWTH = 1.3
TIGHT_FILL = 0.25
FIRST_SHARE = 0.7  # of the user's box: with its room, the first target region is about that box
SCATTER = 0.2  # the density below which pixels are noise, whatever their shape
FORGET = 0.1  # how fast a solid object of another size is accepted as the target


class ProjectedMethod(CheckedMethod):
    """Subclasses turn histograms into the `table`; this class does the rest."""

    FEATURE_LAG = 0j  # how far a pixel lies from the place that its value describes

    def __init__(self, box: Box, width: int, height: int, windows: int) -> None:
        super().__init__(box, width, height, windows)
        self.table: NDArray[np.uint8] | None = None
        self.features = Features()
        self.figures: Figures | None = None  # of the latest fix
        self.clipped = False  # it was the target, and reached the border
        self.sticks_out = False  # the histograms showed a tip of it in the border, which a fix's extent may miss
        self.leeway = Leeway()
        self._shape = ShapeMemory()
        self.extent = complex(box.width, box.height) * FIRST_SHARE
        self.size = 0.0  # the usual number of pixels in a fix
        self._shear = self._slant = 0.0  # `_slant` is the share of the width that the shear accounts for

    @abstractmethod
    def learn(self, report: Report, program: Program, situation: Situation) -> None:
        """Take a histograms report."""

    def fit_first_window(self, fill: float) -> None:
        """A box that the target fills is tight, and its speed is not known yet: give it more room."""
        if self.table is None and fill > TIGHT_FILL:
            self.extent = complex(self.box.width, self.box.height) * SPILL_GROWTH

    def room_for_doubt(self, situation: Situation, room: float) -> float:
        """Returns what the prediction's error adds to the `room` around the target."""
        return min(ROOM_SIGMAS * situation.expected.sigma, MAX_JITTER * room)

    def likeness(self, figures: Figures) -> float:
        """Returns how much a fix looks like the target, from 0 to 1, whatever its size."""
        return self._shape.confidence(figures) * min(figures.density / SCATTER, 1)

    def is_clean(self, figures: Figures) -> bool:
        """Whether a fix is free enough of stray pixels for the target's size and shape to be learned from it."""
        return True

    def sigma(self, figures: Figures) -> float:
        """Returns the likely error of a fix's position, in pixels."""
        return 0.4 + 0.02 * figures.length / max(figures.density, 0.1)

    def window(self, situation: Situation) -> Window:
        width, height = self.extent.real * (1 - self._slant), self.extent.imag
        room = (self.MIN_ROOM + ROOM_SHARE * min(width, height)) * situation.strategy.margin * self.leeway.share
        room += self.room_for_doubt(situation, room)
        across, down = width + 2 * room * (1 + abs(self._shear)), height + 2 * room
        return window_about(situation, across, down, self._shear, self.leeway.share)

    def plan_following(self, situation: Situation) -> list[Program]:
        window = self.window(situation)
        window.histograms, window.fix = True, self.table is not None
        return [Program(window, self.table, self.features)]

    def early_position(self, report: Report, program: Program, situation: Situation) -> complex | None:
        if report.kind is not Kind.FIX or not situation.strategy.locked:
            return None
        fix = Fix.unpack(report.body)
        if not fix.size or not 1 / SIZE_TOLERANCE < (fix.size + 2) / (self.size + 2) < SIZE_TOLERANCE:
            return None
        return Figures.of(fix).position - self.FEATURE_LAG

    def follow(self, report: Report, program: Program, age: int, situation: Situation) -> Measurement | None:
        if report.kind is Kind.HISTOGRAMS:
            self.learn(report, program, situation)
            return None
        fix = Fix.unpack(report.body)
        if not fix.size:
            self.figures, self.clipped = None, False
            return Measurement()
        self.figures = figures = Figures.of(fix)
        confidence = self.likeness(figures)
        if self.size:
            # A few pixels always have a good shape, so the size must fit too.
            ratio = (figures.size + 2) / (self.size + 2)
            confidence *= min(SIZE_TOLERANCE * min(ratio, 1 / ratio), 1)
        self.clipped = confidence >= LEARN_CONFIDENCE and reaches_border(figures, program.window, age)
        clean = self.is_clean(figures)
        if clean and confidence >= LEARN_CONFIDENCE:
            self._remember(figures)
        elif clean and figures.density > SCATTER:
            self.size += FORGET * (figures.size - self.size)
            self._shape.learn(figures)
        return Measurement(
            position=figures.position - self.FEATURE_LAG,
            width=figures.width,
            height=figures.height,
            confidence=confidence,
            sigma=self.sigma(figures),
            orientation_deg=figures.orientation_deg,
            elongation=figures.length / figures.breadth,
            fill=figures.size / target_area(program.window),
        )

    def _remember(self, figures: Figures) -> None:
        def eased(old: float, new: float) -> float:
            return old + (GROW if new > old else SHRINK) * (min(new, 2 * old + self.MIN_ROOM) - old)

        self._shape.learn(figures)
        self.size = eased(self.size, figures.size) if self.size else figures.size
        spill = SPILL_GROWTH if self.clipped or self.sticks_out else 1  # there is more of it than the window showed
        width, height = figures.width * spill, figures.height * spill
        change = complex(eased(self.extent.real, width), eased(self.extent.imag, height)) - self.extent
        self.extent += change * (CROWDED_PACE if self.leeway.crowded else 1)
        xx, xy, yy = figures.variances
        if figures.length > SHEAR_ELONGATION * figures.breadth and figures.height >= MIN_SHEAR_HEIGHT:
            self._shear = clamp(xy / yy, -MAX_SHEAR, MAX_SHEAR)
            self._slant = 1 - math.sqrt((xx - 2 * self._shear * xy + self._shear**2 * yy) / xx)
        else:
            self._shear = self._slant = 0.0
