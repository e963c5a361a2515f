"""Draws the tracker's work on a picture."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from theodolite.target_track import Estimate
from theodolite_hdl.protocol.registers import Label

Image = NDArray[np.uint8]

LOCKED, UNLOCKED = (60, 255, 60), (255, 170, 0)
CELLS, PEAKS = (70, 220, 255), (200, 110, 230)
REGION_TINTS = {Label.BACKGROUND: (70, 140, 255), Label.PLUME: (255, 140, 30)}
CLASS_TINTS = {Label.PLUME: (255, 60, 0), Label.TARGET: (0, 255, 0)}
PROJECTION_PIXELS = 20


def _tint(image: Image, where: NDArray[np.bool_], colour: tuple[int, int, int], strength: float) -> None:
    image[where] = image[where] * (1 - strength) + np.array(colour) * strength


def draw_window(image: Image, left: int, top: int, regions: Image, classes: Image, marks: NDArray[np.bool_]) -> None:
    """Its border, the class mask inside, and the projections of `marks` below and to the right."""
    rows, columns = regions.shape
    patch = image[top : top + rows, left : left + columns]
    for label, colour in REGION_TINTS.items():
        _tint(patch, regions == label, colour, 0.3)
    for label, colour in CLASS_TINTS.items():
        _tint(patch, (regions == Label.TARGET) & (classes == label), colour, 0.45)
    if marks.any():
        below = image[top + rows :, left : left + columns][:PROJECTION_PIXELS]
        beside = image[top : top + rows, left + columns :][:, :PROJECTION_PIXELS].swapaxes(0, 1)
        for strip, counts in ((below, marks.sum(axis=0)), (beside, marks.sum(axis=1))):
            _tint(strip, np.arange(len(strip))[:, None] < counts * PROJECTION_PIXELS / counts.max(), LOCKED, 0.7)


def draw_probe(image: Image, area: tuple[slice, slice], colour: tuple[int, int, int]) -> None:
    rows, columns = area
    cv2.rectangle(image, (columns.start, rows.start), (columns.stop - 1, rows.stop - 1), colour)


def draw_peaks(image: Image, positions: NDArray[np.complex128]) -> None:
    for position in positions.tolist():
        cv2.circle(image, (int(position.real), int(position.imag)), 5, PEAKS, 1, cv2.LINE_AA)


def draw_estimates(image: Image, estimates: Sequence[Estimate]) -> None:
    """Ticks along each target's axis and across it, and a line of text for each."""
    scale = max(image.shape[1] / 640, 0.7)
    line = round(20 * scale)
    image[: line * len(estimates) + line // 3] //= 2
    for row, estimate in enumerate(estimates, 1):
        colour = LOCKED if estimate.locked else UNLOCKED
        angle = math.radians(estimate.orientation_deg)
        reach = math.hypot(estimate.width, estimate.height) / 2 + 3
        for quarter in range(0 if math.isnan(estimate.x) else 4):
            along = complex(math.sin(angle), -math.cos(angle)) * 1j**quarter
            ends = [complex(estimate.x, estimate.y) + along * r for r in (reach, reach + (14, 6)[quarter % 2] * scale)]
            cv2.line(image, *((int(end.real), int(end.imag)) for end in ends), colour, round(scale), cv2.LINE_AA)
        text = f"{estimate.frame}  target {estimate.target}  {estimate.state}  W {estimate.confidence:.2f}"
        cv2.putText(image, text, (6, line * row - 2), cv2.FONT_HERSHEY_SIMPLEX, 0.5 * scale, colour, 1, cv2.LINE_AA)
