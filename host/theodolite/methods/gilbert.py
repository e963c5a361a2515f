"""Gilbert, Giles, Flachs, Rogers and U, "A real-time video tracking system", IEEE PAMI-2(1), 1980."""

import math

import numpy as np
from numpy.typing import NDArray

from theodolite.link.bodies import decode_counts
from theodolite.link.commander import Program
from theodolite.link.decoder import Report
from theodolite.methods.base import Situation
from theodolite.methods.box import Box
from theodolite.methods.figures import Figures
from theodolite.methods.grey_levels import GreyLevels
from theodolite.methods.pick_check import has_outlying_levels
from theodolite.methods.projected import SCATTER, ProjectedMethod
from theodolite.methods.speck import Speck
from theodolite.methods.states import State
from theodolite.methods.windows import plume_parts, window_about
from theodolite_hdl.protocol.registers import Label, Window

MAX_SPILLS = 3
DOUBT_SIGMAS, MAX_DOUBT = 2.5, 100.0  # the room for the prediction's error, and its limit in pixels
PART_SHARE = 0.2  # of the target's extent: the error of a fix that shows very little of it, or far too much
SPECK_PIXELS, SPECK_LEVELS = 10, 60  # a speck is shorter and fainter than this
SPECK_OUTGROWN = 1.4  # times those limits, so that the classifiers do not take turns
SPECK_CROWDING = 0.2  # with more of the border as bold as it is, a small target is better known by its levels
SPECK_ROOM = 0.5  # pixels around a speck, before the room for the prediction's error
SOLID = 0.6  # the density of a speck that has no stray pixels about it
SPECK_BORDER = 1 / 3  # of the usual one
STRAY_SIGMA = 3.0  # pixels: the least error of a fix that is all sky, however compact it is
STRAY_PIXELS = 8  # in a smaller fix, one stray pixel halves the density or worse


class Gilbert(ProjectedMethod):
    """Classifies pixels as background, plume or target, from the histograms of a window's three regions."""

    CHECKS_EDGES = False  # it runs on FPGAs that are too small for the stage that measures them

    def __init__(self, box: Box, width: int, height: int, windows: int) -> None:
        super().__init__(box, width, height, windows)
        self._levels = GreyLevels()
        self._speck: Speck | None = None  # makes the table in place of `_levels` while the target is tiny and faint
        self._spills = 0
        self._clear_room = 0.0  # pixels around the target in which the latest window showed nothing else

    def room_for_doubt(self, situation: Situation, room: float) -> float:
        least = super().room_for_doubt(situation, room)
        # Without a mount the filter's doubt soon covers the whole picture, and a window that followed it would too.
        if situation.state is State.ACQUISITION or math.isinf(situation.expected.reach):
            return least
        return max(min(DOUBT_SIGMAS * situation.expected.sigma, MAX_DOUBT, self._clear_room) - room, least)

    def window(self, situation: Situation) -> Window:
        window, expected = super().window(situation), situation.expected
        if self._speck and (self._speck.room < 1 or math.isfinite(expected.reach)):
            # The sky varies less across a small window. Only a mount's prediction is sure enough to need no more room.
            usual = (window.height - self.extent.imag) / 2 - window.border - SPECK_ROOM
            room = usual if math.isinf(expected.reach) else min(2 * expected.sigma, usual)
            least, most = math.sqrt(self.size) * (1 + 1j), self.extent + room * (2 + 2j)
            size = least + self._speck.room * (most - least) + SPECK_ROOM * (2 + 2j)
            window = window_about(situation, size.real, size.imag, border_scale=SPECK_BORDER)
        # A mount keeps the target still in the picture, so its heading is taken against the scenery.
        heading = expected.velocity * situation.frame_s - situation.scene_shift(situation.time_s - situation.frame_s)
        window.plume = plume_parts(heading) if abs(heading) > expected.sigma else 0  # or it may be standing still
        return window

    def likeness(self, figures: Figures) -> float:
        if not self._speck:
            return super().likeness(figures)
        # A few pixels have no shape to compare.
        density = figures.density * (1 + STRAY_PIXELS / figures.size)
        small = min(2 * SPECK_OUTGROWN * SPECK_PIXELS / figures.length, 1) ** 2
        return self._speck.purity(figures.size) * min(density / SCATTER, 1) * small

    def is_clean(self, figures: Figures) -> bool:
        return not self._speck or (figures.density > SOLID and not self._speck.crowded)

    def sigma(self, figures: Figures) -> float:
        if self._speck:
            # Pixels of sky pull the fix towards the darker or the brighter side of the window.
            purity = min(self._speck.purity(figures.size), figures.density, (self.size + 2) / figures.size)
            return super().sigma(figures) + (1 - purity) * max(figures.length / 2, STRAY_SIGMA)
        # The middle of a part of the target, such as its tail as it enters a cloud, is not the middle of the whole.
        change = abs(figures.size - self.size) / (figures.size + self.size)
        return super().sigma(figures) + PART_SHARE * abs(self.extent) * change

    def learn(self, report: Report, program: Program, situation: Situation) -> None:
        counts = decode_counts(report.body)
        if not counts[Label.TARGET].any() or not counts[Label.BACKGROUND].any():
            return
        if not self.confirmed:
            self.note_look(has_outlying_levels(counts))
        # A target that has run into the border would be learned as background. Clutter stays there for longer.
        self._spills = self._spills + 1 if self.clipped else 0
        if not 0 < self._spills <= MAX_SPILLS:
            self._levels.learn(counts, situation.strategy)
        self.sticks_out = self._levels.sticks_out
        self._mind_clutter(program.window, situation)
        self._choose_classifier(counts, situation.state)
        if self._speck:
            self._speck.learn(counts, situation.strategy.locked)
        if self._levels.table is not None:
            self.fit_first_window(self._levels.target.pixels / counts[Label.TARGET].sum())
            self.table = (self._speck or self._levels).table

    def _mind_clutter(self, window: Window, situation: Situation) -> None:
        """The target region may grow only over ground that the border has shown to be clear."""
        self._clear_room = (window.height - self.extent.imag) / 2
        # Without a mount, a window that drew back to within the prediction's error would cut the target itself.
        expected = situation.expected
        too_tight = math.isinf(expected.reach) and self._clear_room - window.border < DOUBT_SIGMAS * expected.sigma
        self.leeway.update(self._levels.crowded and not (self._speck or self.clipped or too_tight), situation.state)
        if (self._speck or self._levels).crowded:
            self._clear_room -= 2 * window.border

    def _choose_classifier(self, counts: NDArray[np.int64], state: State) -> None:
        size = max(self.extent.real, self.extent.imag) / SPECK_PIXELS
        if self._speck:
            if max(size, self._speck.peak / SPECK_LEVELS) > SPECK_OUTGROWN or state is State.SEARCHING:
                self._speck = None
        elif size < 1 and state is State.TRACKING:
            speck = Speck(self._levels.contrast.side, counts)
            self._speck = speck if speck.peak < SPECK_LEVELS and speck.crowding < SPECK_CROWDING else None
