"""Mean shift on colour, with a quantisation step that follows the target's size."""

import math

import numpy as np
from numpy.typing import NDArray

from theodolite.link.bodies import Cells, decode_cells, decode_counts
from theodolite.link.commander import Program
from theodolite.link.decoder import Report
from theodolite.methods.base import Measurement, Situation
from theodolite.methods.box import Box
from theodolite.methods.densities import Density, normalised
from theodolite.methods.pick_check import CheckedMethod
from theodolite.methods.probes import rectangle, step_near
from theodolite.methods.windows import MIN_BORDER, window_about
from theodolite.motion.bounds import clamp
from theodolite_hdl.protocol.registers import LEVELS, CellProbe, CellSource, Features, Label
from theodolite_hdl.protocol.reports import Kind

# Bits of Y, Cb and Cr, for targets whose mean side is at least so many pixels.
LADDER = ((48, (4, 2, 2)), (32, (4, 1, 2)), (20, (4, 1, 1)), (0, (3, 1, 1)))
FINEST = LADDER[0][1]
CHROMA_OFFSET = 80  # puts grey in the middle of a bin
CELLS_ACROSS_TARGET, GRID_SIDE = 10, 24
CORE = 0.8  # of the box: the histogram's kernel is flat inside it, and 0 outside
ITERATIONS, CONVERGED = 12, 0.02
SCALE_STEP, SCALE_RATE, MIN_SIDE = 0.1, 0.25, 4.0
RING = 1.4
MODEL_RATE = 0.02


def quantiser(depths: tuple[int, int, int]) -> Features:
    shifts = 8 - depths[0], 7 - depths[1], 7 - depths[2]
    return Features(offsets=(0, CHROMA_OFFSET, CHROMA_OFFSET), shifts=shifts, depths=depths)


def coarsened(histogram: Density, depths: tuple[int, ...]) -> Density:
    """Merges the bins of a histogram that has an axis for each plane."""
    shape = [
        size for length, depth in zip(histogram.shape, depths, strict=True) for size in (1 << depth, length >> depth)
    ]
    return histogram.reshape(shape).sum(axis=(1, 3, 5))


def dtw_distance(one: NDArray, other: NDArray) -> float:
    """Dynamic time warping: the least sum of differences along a path through both sequences."""
    above = np.r_[0, np.full(len(other), np.inf)]
    for costs in abs(one[:, None] - other):
        # Steps along a row are taken all at once, as a running minimum.
        run = costs.cumsum()
        above[1:] = run + np.minimum.accumulate(costs + np.minimum(above[1:], above[:-1]) - run)
        above[0] = np.inf
    return float(above[-1])


def similarity(model: Density, candidate: Density) -> float:
    """Compares two histograms of any quantisation steps, plane by plane. The result is from 0 to 1."""
    distance = 0.0
    for others in ((1, 2), (0, 2), (0, 1)):
        one, other = (marginal / marginal.max() for marginal in (candidate.sum(axis=others), model.sum(axis=others)))
        distance += dtw_distance(one, other) / (one.sum() + other.sum())
    return max(1 - distance, 0)


class MeanShift(CheckedMethod):
    """The table holds a weight for each colour, the gateware averages them by cell, and the host climbs the cells."""

    ADAPTIVE_STEP = True

    def __init__(self, box: Box, width: int, height: int, windows: int) -> None:
        super().__init__(box, width, height, windows)
        self._size = complex(box.width, box.height)
        self._model: Density | None = None  # always at the finest step
        self._features = quantiser(FINEST)
        self._table: NDArray[np.uint8] | None = None
        self._similarity = 1.0
        self._usual_contrast = 0.0

    def plan_following(self, situation: Situation) -> list[Program]:
        window = window_about(
            situation,
            CORE * self._size.real,
            CORE * self._size.imag,
            min_border=max(round(abs(self._size) / 4), MIN_BORDER),
        )
        window.histograms = True
        program = Program(window, self._table, self._features)
        if self._table is not None:
            step = step_near(max(self._size.real, self._size.imag) / CELLS_ACROSS_TARGET * situation.strategy.margin)
            program.cells = CellProbe(
                *rectangle(situation.expected.position, GRID_SIDE, GRID_SIDE, step), CellSource.WEIGHTS
            )
        return [program]

    def follow(self, report: Report, program: Program, age: int, situation: Situation) -> Measurement | None:
        if report.kind is Kind.CELLS:
            return self._climb(decode_cells(report.body, program.cells), situation)
        depths, counts = program.features.depths, decode_counts(report.body)
        if counts[Label.TARGET].any():
            around, candidate = (
                normalised(counts[label]).reshape([1 << n for n in depths])
                for label in (Label.BACKGROUND, Label.TARGET)
            )
            self._weigh(candidate, around, situation)
        return None

    def _weigh(self, candidate: Density, around: Density, situation: Situation) -> None:
        if self._model is None:
            self._model = candidate
        self._similarity = similarity(self._model, candidate)

        def finest(histogram: Density) -> Density:
            for axis, depth in enumerate(FINEST):
                histogram = histogram.repeat((1 << depth) // histogram.shape[axis], axis)
            return normalised(histogram)

        candidate, around = finest(candidate), finest(around)
        if situation.strategy.learn:
            self._model = self._model + MODEL_RATE * (candidate - self._model)
        side = math.sqrt(self._size.real * self._size.imag) if self.ADAPTIVE_STEP else math.inf
        depths = next(depths for least, depths in LADDER if side >= least)
        q, p, b = (coarsened(histogram, depths).ravel() for histogram in (self._model, candidate, around))
        # sqrt(q / p) is mean shift's own weight; the second factor keeps the surround's colours from pulling.
        weights = np.sqrt(np.minimum(q / (p + 1e-3), 2)) * (q / (q + b + 1e-4)) ** 2
        self._features, self._table = quantiser(depths), np.zeros(LEVELS, np.uint8)
        self._table[: len(weights)] = 255 / math.sqrt(2) * weights

    def _climb(self, cells: Cells, situation: Situation) -> Measurement:
        weights = cells.values.astype(float)
        rows, columns = (np.arange(side) + 0.5 for side in weights.shape)

        def kernel(centre: complex, size: complex) -> tuple[NDArray, NDArray]:
            """The share of each row and each column that a box covers."""
            down = np.clip((size.imag + 1) / 2 - abs(rows - centre.imag), 0, 1)
            return down, np.clip((size.real + 1) / 2 - abs(columns - centre.real), 0, 1)

        def contrast(centre: complex, size: complex) -> float:
            inner, outer = (
                float(down @ weights @ across) for down, across in (kernel(centre, size), kernel(centre, RING * size))
            )
            return (inner - (outer - inner) / (RING**2 - 1)) / (size.real * size.imag)

        centre, size = (situation.expected.position - cells.corner) / cells.pitch, self._size / cells.pitch
        for _ in range(ITERATIONS):
            down, across = kernel(centre, size * situation.strategy.margin * 1.2)
            mass = down @ weights @ across
            if not mass:
                return Measurement()
            shift = complex(down @ weights @ (across * columns), (down * rows) @ weights @ across) / mass - centre
            centre += shift
            if abs(shift) < CONVERGED:
                break

        # Weighted by the root of the area, or any patch of an even target would score as well as the whole.
        scale = max((1 - SCALE_STEP, 1, 1 + SCALE_STEP), key=lambda each: each**0.5 * contrast(centre, each * size))
        found = contrast(centre, size)
        self._usual_contrast = self._usual_contrast or found
        confidence = clamp(found / max(self._usual_contrast, 1), 0, 1) * (0.5 + 0.5 * self._similarity)
        if situation.strategy.learn:
            self._usual_contrast += 0.05 * (found - self._usual_contrast)
            grown = self._size * scale**SCALE_RATE
            if min(grown.real, grown.imag) >= MIN_SIDE and grown.real <= self.width and grown.imag <= self.height:
                self._size = grown
        position = cells.corner + centre * cells.pitch
        return Measurement(position, self._size.real, self._size.imag, confidence, sigma=0.5 * cells.pitch)
