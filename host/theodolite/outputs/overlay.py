"""Draws the tracker's work on a picture."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from theodolite.link.commander import Program
from theodolite.tracking.track import Estimate
from theodolite_hdl.protocol.registers import SHEAR_FRACTION_BITS, Label, Window, moved
from theodolite_hdl.protocol.reports import SUBPIXELS, Fix

Image = NDArray[np.uint8]

LOCKED, UNLOCKED = (60, 255, 60), (255, 170, 0)
CELLS, PEAKS = (70, 220, 255), (200, 110, 230)
REGION_TINTS = {Label.BACKGROUND: (70, 140, 255), Label.PLUME: (255, 140, 30)}
CLASS_TINTS = {Label.PLUME: (255, 60, 0), Label.TARGET: (0, 255, 0)}
PROJECTION_PIXELS = 20


class Mask(NamedTuple):
    """A rectangle of the picture that holds a window. The arrays have a value for each of its pixels."""

    left: int
    top: int
    regions: Image  # the `Label` of the part of the window that the pixel is in
    classes: Image  # the `Label` that the pixel was classified as
    marks: NDArray[np.bool_]  # whether it was projected


def _tint(image: Image, where: NDArray[np.bool_], colour: tuple[int, int, int], strength: float) -> None:
    image[where] = image[where] * (1 - strength) + np.array(colour) * strength


def draw_mask(image: Image, mask: Mask) -> None:
    """Tints a window's border and the classes inside it, and draws the projections below and to the right."""
    left, top, regions, classes, marks = mask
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


def paste(image: Image, squares: Image, corner: complex, pitch: int) -> None:
    """Pastes grey squares of side `pitch`, as far as they are in the picture."""
    left, top = int(corner.real), int(corner.imag)
    pixels = squares.repeat(pitch, axis=0).repeat(pitch, axis=1)[max(-top, 0) :, max(-left, 0) :]
    patch = image[max(top, 0) :, max(left, 0) :][: pixels.shape[0], : pixels.shape[1]]
    patch[:] = pixels[: patch.shape[0], : patch.shape[1], None]


def draw_window(image: Image, window: Window, age: int) -> None:
    """Draws the inner and outer edges of its border."""
    if window.width:
        left, top = moved(window.x, window.vx, age), moved(window.y, window.vy, age)
        for inset in (0, window.border):
            rows = np.array([inset, window.height - 1 - inset])
            starts = left + ((rows + min(top, 0)) * window.shear >> SHEAR_FRACTION_BITS)
            xs = np.concatenate([starts + inset, starts[::-1] + window.width - 1 - inset])
            corners = np.column_stack([xs, top + np.concatenate([rows, rows[::-1]])]).astype(np.int32)
            cv2.polylines(image, [corners], True, REGION_TINTS[Label.BACKGROUND])


def draw_probes(image: Image, program: Program, age: int) -> None:
    window = program.window
    for probe, colour in ((program.cells, CELLS), (program.peaks, PEAKS)):
        if probe.step:
            left = max(min(moved(probe.x, window.vx, age), image.shape[1] - probe.width), 0)
            top = max(min(moved(probe.y, window.vy, age), image.shape[0] - probe.height), 0)
            cv2.rectangle(image, (left, top), (left + probe.width - 1, top + probe.height - 1), colour)


def draw_fix(image: Image, fix: Fix) -> None:
    """Draws the projections as the device sends them: in bars of equal area, below and to the right."""
    if fix.size:
        xs, ys = (np.array(cuts) / SUBPIXELS for cuts in (fix.x_cuts, fix.y_cuts))
        for cuts, base, order in ((xs, ys[-1] + 4, 1), (ys, xs[-1] + 4, -1)):
            widths = np.maximum(np.diff(cuts), 1 / SUBPIXELS)
            for near, far, height in zip(cuts, cuts[1:], PROJECTION_PIXELS * widths.min() / widths, strict=False):
                corners = (int(near), int(base))[::order], (int(far), int(base + height))[::order]
                cv2.rectangle(image, *corners, LOCKED, cv2.FILLED)


def draw_peaks(image: Image, positions: NDArray[np.complex128]) -> None:
    for position in positions.tolist():
        cv2.circle(image, (int(position.real), int(position.imag)), 5, PEAKS, 1, cv2.LINE_AA)


def draw_estimates(image: Image, estimates: Sequence[Estimate]) -> None:
    """Draws ticks along each target's axis and across it, and a line of text for each."""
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
