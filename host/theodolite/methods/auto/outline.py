"""The target's outline, where it stands clear of its background. All is in the pixels of a scene's detail."""

from typing import NamedTuple

import cv2
import numpy as np

from theodolite.methods.auto.scene import Image
from theodolite.methods.figures import PIXEL_VARIANCE, long_axis

MIN_CONTRAST, MIN_NOISE = 3.0, 0.7  # grey levels; compression leaves this much on a flat sky
LEVEL, NOISE_LEVELS, MAX_LEVEL = 0.3, 3.0, 0.75  # the outline's: of the peak, of the noise, and the most that will do
FOREIGN, MIN_FOREIGN = 1.3, 6
TWO_TONE = 0.5
PART_SHARE, OWN_SHARE = 0.15, 0.75
JOIN, JOIN_MORE_SIZE = np.ones((3, 3), np.uint8), 14

SEED_SPREAD, BOX_SPREAD, CENTRAL = 0.22, 0.35, 0.2  # of the box's size
FAINT, DOMINANT, QUIET = 0.15, 0.8, 0.08
SMALL_BOX = 20


class Outline(NamedTuple):
    centre: complex
    size: complex
    orientation_deg: float
    elongation: float
    contrast: float
    prominence: float  # its contrast over the noise


def _span(centre: complex, reach: complex) -> tuple[slice, slice]:
    left, right = max(round(centre.real - reach.real), 0), max(round(centre.real + reach.real) + 1, 0)
    top, bottom = max(round(centre.imag - reach.imag), 0), max(round(centre.imag + reach.imag) + 1, 0)
    return slice(top, bottom), slice(left, right)


def _about(image: np.ndarray, centre: complex, reach: complex) -> tuple[np.ndarray, complex]:
    """The part within `reach` of `centre`, and its corner."""
    rows, columns = _span(centre, reach)
    return image[rows, columns], complex(columns.start, rows.start)


def strongest(detail: Image, centre: complex, size: complex) -> float:
    return float(abs(_about(detail, centre, size / 2)[0]).max(initial=MIN_CONTRAST))


def outline(detail: Image, centre: complex, size: complex, reach: complex) -> Outline | None:
    """Of what stands out within `size` about `centre`. None if that runs on past `reach`, or has rivals there."""
    area, corner = _about(detail, centre, reach)
    if found := _outline(area, corner, centre, size):
        return found
    # What is far bolder than the middle of the target is something else that touches it, such as its smoke trail.
    foreign = abs(area) > FOREIGN * strongest(detail, centre, size / 2)
    if np.count_nonzero(foreign) < MIN_FOREIGN:
        return None
    return _outline(np.where(cv2.dilate(foreign.view(np.uint8), JOIN), 0, area), corner, centre, size)


def _outline(area: Image, corner: complex, centre: complex, size: complex) -> Outline | None:
    core = _span(centre - corner, size / 2)
    if not (middle := area[core]).size:
        return None
    noise = float(np.partition(abs(area), area.size // 3, axis=None)[area.size // 3]) / 0.43  # as for a Gaussian
    least, most, _, _ = cv2.minMaxLoc(middle)
    bright, dark = max(most, 0.0), -min(least, 0.0)
    peak = max(bright, dark, MIN_CONTRAST)
    level = max(LEVEL * peak, NOISE_LEVELS * noise)
    if level > MAX_LEVEL * peak:
        return None
    # An object of one sign must not join up with clutter of the other.
    height = abs(area) if min(bright, dark) >= TWO_TONE * max(bright, dark) else area if bright > dark else -area
    excess = np.maximum(height - level, 0)
    joined = cv2.dilate((excess > 0).view(np.uint8), JOIN, iterations=1 + (abs(size) > JOIN_MORE_SIZE))
    count, labels = cv2.connectedComponents(joined)
    shares = np.bincount(labels[core].ravel(), excess[core].ravel(), count)
    own = np.where((shares > PART_SHARE * shares.max()).take(labels), excess, 0)
    x, y, across, down = cv2.boundingRect((own > 0).view(np.uint8))
    if min(x, y, area.shape[1] - x - across, area.shape[0] - y - down) <= 0 or own.sum() < OWN_SHARE * excess.sum():
        return None
    moments = cv2.moments(np.minimum(own, level))
    x, y, xx, xy, yy = (moments[name] / moments["m00"] for name in ("m10", "m01", "mu20", "mu11", "mu02"))
    angle, length, breadth = long_axis(xx + PIXEL_VARIANCE, xy, yy + PIXEL_VARIANCE)
    return Outline(
        corner + complex(x, y), complex(across, down), angle, length / breadth, peak, peak / max(noise, MIN_NOISE)
    )


def summit(detail: Image, centre: complex, size: complex) -> complex:
    """The middle of the strongest part of the detail within `size` about `centre`."""
    core, corner = _about(detail, centre, size / 2 + (1 + 1j))
    if min(core.shape) < 3:
        return centre
    core = core if core.max() > -core.min() else -core
    moments = cv2.moments(np.maximum(core - 0.5 * core.max(), 0))
    return corner + complex(moments["m10"], moments["m01"]) / moments["m00"] if moments["m00"] else centre


def object_in_box(
    detail: Image, centre: complex, size: complex, from_point: bool
) -> tuple[complex | None, Outline | None]:
    """The one thing that a loose box, or a click, was meant for: a point on it and, if it has one, its outline."""
    rows, columns = np.ogrid[: detail.shape[0], : detail.shape[1]]
    off_centre = ((columns - centre.real) / size.real) ** 2 + ((rows - centre.imag) / size.imag) ** 2
    salience = abs(cv2.GaussianBlur(detail, (3, 3), 0.8)) * np.exp(-off_centre / (2 * SEED_SPREAD**2))
    row, column = divmod(int(salience.argmax()), salience.shape[1])
    seed, peak = complex(column, row), abs(detail[row, column])
    outlines = (outline(detail, seed, 5 + 5j, reach * (1 + 1j)) for reach in (6, 10, 16, max(detail.shape)))
    if from_point:
        return seed, next(filter(None, outlines), None)

    in_box = abs(_about(detail, centre, size / 2)[0])
    alone = in_box.size > 0 and np.median(in_box) < QUIET * peak and off_centre[row, column] < CENTRAL**2
    bold = np.maximum(abs(detail) * np.exp(-off_centre / (2 * BOX_SPREAD**2)) - FAINT * peak, 0)
    for found in filter(None, outlines):
        fits = found.size.real <= 1.3 * size.real + 2 and found.size.imag <= 1.3 * size.imag + 2
        if fits and (alone or _about(bold, found.centre, found.size / 2 + (1 + 1j))[0].sum() > DOMINANT * bold.sum()):
            return seed, found
    near = abs(_about(detail, seed, 7 + 7j)[0])
    compact = alone and max(near[[0, -1]].max(), near[:, [0, -1]].max()) < 0.4 * near.max()
    small = max(size.real, size.imag) <= SMALL_BOX and np.median(abs(detail)) < 2 * QUIET * peak
    return seed if compact or small else None, None
