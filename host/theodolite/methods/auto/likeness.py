"""Two classic measures of how like the target each square of a thumbnail is. The network takes them as inputs.

Normalised cross-correlation is exact where the target has not changed, which a small network is not. The
back-projection of a colour histogram survives any change of shape.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from theodolite.methods.auto.views import NEUTRAL, VIEW_CENTRE, Image, part_about

LUMA_BINS, CHROMA_BINS = 16, 8
BINS = LUMA_BINS * CHROMA_BINS**2
UNCHANGED, UNCHANGED_REACH = 0.85, 4  # a correlation, and squares

_LEVELS = np.arange(256)
# Most colours out of doors are nearly grey, so the chroma bins are narrowest there.
_CHROMA_BIN = (CHROMA_BINS / 2 * (1 + 0.999 * np.tanh((_LEVELS - NEUTRAL + 0.5) / 24))).astype(int)
_BIN_PARTS = np.dstack(
    [_LEVELS * LUMA_BINS // 256 * CHROMA_BINS**2, _CHROMA_BIN * CHROMA_BINS, _CHROMA_BIN, 0 * _LEVELS]
)
_BIN_PARTS = _BIN_PARTS.astype(np.uint16)
_SUM = np.ones((1, 4))


def _smoothing(bins: int) -> NDArray[np.float32]:
    return (np.eye(bins) + 0.3 * (np.eye(bins, k=1) + np.eye(bins, k=-1))).astype(np.float32)


_SMOOTH_LUMA, _SMOOTH_CHROMA = _smoothing(LUMA_BINS), np.kron(_smoothing(CHROMA_BINS), _smoothing(CHROMA_BINS))


class Pattern(NamedTuple):
    """What the two measures need of a view."""

    template: NDArray[np.uint8]  # the luma inside its box, with a narrow rim
    colours: NDArray[np.float32]  # for each bin, from 1 if only the target has that colour to -1 if only its surround


def _bins(image: Image) -> NDArray[np.uint16]:
    return cv2.transform(cv2.LUT(image, _BIN_PARTS), _SUM)


def _middle(across: int, down: int) -> tuple[slice, slice]:
    middle = int(VIEW_CENTRE.real)
    return slice(middle - down, middle + down + 1), slice(middle - across, middle + across + 1)


def pattern_of(view: Image, size: complex) -> Pattern:
    halves = size.real / 2, size.imag / 2
    template = view[(*_middle(*(min(max(round(half + 0.5), 3), 12) for half in halves)), 0)].copy()
    bins = _bins(view)
    target = bins[_middle(*(min(int(0.8 * half), 12) for half in halves))]
    inside, whole = (np.bincount(part.ravel(), minlength=BINS) for part in (target, bins))
    shares = np.array([inside / target.size, (whole - inside) / (bins.size - target.size)], np.float32)
    own, other = (_SMOOTH_LUMA @ shares.reshape(2, LUMA_BINS, -1) @ _SMOOTH_CHROMA).reshape(2, BINS)
    return Pattern(template, (own - other) / (own + other + np.float32(0.003)))


def unchanged_at(image: Image, template: NDArray[np.uint8], near: complex) -> complex | None:
    """Where, within a few squares of `near`, the template shows with its shape and its contrast unchanged."""
    half = complex(template.shape[1], template.shape[0]) / 2
    part, corner = part_about(image[..., 0], near, half + UNCHANGED_REACH * (1 + 1j))
    if part.shape[0] < template.shape[0] + 2 or part.shape[1] < template.shape[1] + 2:
        return None
    correlations = cv2.matchTemplate(part, template, cv2.TM_CCOEFF_NORMED)
    _, best, _, (x, y) = cv2.minMaxLoc(correlations)
    if best < UNCHANGED or not (0 < x < correlations.shape[1] - 1 and 0 < y < correlations.shape[0] - 1):
        return None
    found = part[y : y + template.shape[0], x : x + template.shape[1]]
    spreads = [cv2.meanStdDev(each)[1].item() for each in (found, template)]
    if min(spreads) <= UNCHANGED**2 * max(spreads):
        return None
    (_, above, _), (left, _, right), (_, below, _) = correlations[y - 1 : y + 2, x - 1 : x + 2].tolist()
    across, down = ((b - a) / (2 * (2 * best - a - b) + 1e-9) for a, b in ((left, right), (above, below)))
    return corner + half + complex(x + across, y + down)


def likeness(image: Image, patterns: Sequence[Pattern]) -> NDArray[np.float32]:
    """Two planes for each pattern, from -1 to 1."""
    luma, bins = cv2.extractChannel(image, 0), _bins(image).astype(np.intp)
    planes = np.empty((2 * len(patterns), *luma.shape), np.float32)
    for number, (template, colours) in enumerate(patterns):
        down, across = template.shape[0] // 2, template.shape[1] // 2
        padded = cv2.copyMakeBorder(luma, down, down, across, across, cv2.BORDER_REPLICATE)
        cv2.matchTemplate(padded, template, cv2.TM_CCOEFF_NORMED, planes[2 * number])
        planes[2 * number + 1] = colours[bins]
    return planes
