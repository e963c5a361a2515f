"""The target's outline, where it stands clear of its background."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from theodolite.methods.auto.scene import Image
from theodolite.methods.figures import long_axis

LEVEL, NOISE_LEVELS = 0.3, 3.0
CLEAR = 0.75
MIN_NOISE = 0.7
JOIN_SIZE = 14
TWO_TONE = 0.5
MIN_CONTRAST = 3.0
JOIN = np.ones((3, 3), np.uint8)


class Outline(NamedTuple):
    centre: complex
    size: complex
    orientation_deg: float
    elongation: float
    prominence: float  # its contrast over the noise


def _about(image: Image, centre: complex, reach: complex) -> tuple[Image, complex]:
    left, top = max(round(centre.real - reach.real), 0), max(round(centre.imag - reach.imag), 0)
    return image[top : max(round(centre.imag + reach.imag) + 1, 0), left : max(round(centre.real + reach.real) + 1, 0)], complex(left, top)


def strongest(detail: Image, centre: complex, size: complex) -> float:
    core, _ = _about(detail, centre, size / 2)
    return float(abs(core).max(initial=MIN_CONTRAST))


def outline(detail: Image, centre: complex, size: complex, reach: complex | None = None) -> Outline | None:
    """Of what stands out within `size` about `centre`. None if that runs on past `reach`, or has rivals there."""
    area, corner = _about(detail, centre, reach or 0.9 * size + (5 + 5j))
    if not area.size:
        return None
    noise = float(np.partition(abs(area), area.size // 3, axis=None)[area.size // 3]) / 0.43  # as for a Gaussian
    core, _ = _about(area, centre - corner, size / 2)
    bright, dark = core.max(initial=0), -core.min(initial=0)
    # An object of one sign must not join up with clutter of the other.
    area = np.maximum(area if bright > dark else -area, 0 if min(bright, dark) < TWO_TONE * max(bright, dark) else abs(area))
    peak = strongest(area, centre - corner, size)
    level = max(LEVEL * peak, NOISE_LEVELS * noise)
    if level > 0.75 * peak:
        return None
    excess = np.maximum(area - level, 0)
    count, labels = cv2.connectedComponents(cv2.dilate((excess > 0).view(np.uint8), JOIN, iterations=1 + (abs(size) > JOIN_SIZE)))
    core_labels, _ = _about(labels, centre - corner, size / 2)
    core_excess, _ = _about(excess, centre - corner, size / 2)
    shares = np.bincount(core_labels.ravel(), core_excess.ravel(), count)
    own = np.where((shares > 0.15 * shares.max()).take(labels), excess, 0)
    x, y, width, height = cv2.boundingRect((own > 0).view(np.uint8))
    if min(x, y, area.shape[1] - x - width, area.shape[0] - y - height) <= 0 or own.sum() < CLEAR * excess.sum():
        return None
    moments = cv2.moments(np.minimum(own, level))
    mass = moments["m00"]
    angle, length, breadth = long_axis(*(moments[name] / mass + extra for name, extra in (("mu20", 1 / 12), ("mu11", 0), ("mu02", 1 / 12))))
    return Outline(corner + complex(moments["m10"], moments["m01"]) / mass, complex(width, height), angle, length / breadth, peak / max(noise, MIN_NOISE))


def summit(detail: Image, centre: complex, size: complex) -> complex:
    """The middle of the strongest part of the detail within `size` about `centre`."""
    core, corner = _about(detail, centre, size / 2 + (1 + 1j))
    if not core.size:
        return centre
    core = core if core.max() > -core.min() else -core
    moments = cv2.moments(np.maximum(core - 0.5 * core.max(), 0))
    return corner + complex(moments["m10"], moments["m01"]) / moments["m00"] if moments["m00"] else centre


def object_in_box(detail: Image, centre: complex, size: complex, from_point: bool) -> tuple[complex | None, Outline | None]:
    """The one thing that a loose box, or a click, was meant for."""
    rows, columns = np.ogrid[: detail.shape[0], : detail.shape[1]]
    distance = ((columns - centre.real) / size.real) ** 2 + ((rows - centre.imag) / size.imag) ** 2
    salience = abs(cv2.GaussianBlur(detail, (3, 3), 0.8)) * np.exp(-distance / (2 * SPREAD**2))
    row, column = np.unravel_index(salience.argmax(), salience.shape)
    seed = complex(column, row)
    rest = np.maximum(abs(detail) * np.exp(-distance / (2 * WIDE**2)) - QUIET * abs(detail[row, column]), 0)
    quiet = np.median(abs(_about(detail, centre, size / 2)[0])) < QUIET_SHARE * abs(detail[row, column])
    for reach in (6, 10, 16, max(detail.shape)):
        found = outline(detail, seed, 5 + 5j, reach * (1 + 1j))
        if found and from_point:
            return seed, found
        if found and found.size.real <= 1.3 * size.real + 2 and found.size.imag <= 1.3 * size.imag + 2:
            dominant = _about(rest, found.centre, found.size / 2 + (1 + 1j))[0].sum() > DOMINANT * rest.sum()
            if dominant or (quiet and distance[row, column] < CENTRAL**2):
                return seed, found
    near = abs(_about(detail, seed, 7 + 7j)[0])
    rim = max(near[[0, -1]].max(), near[:, [0, -1]].max())
    compact = distance[row, column] < CENTRAL**2 and quiet and rim < 0.4 * near.max()
    small = max(size.real, size.imag) <= SMALL_BOX and np.median(abs(detail)) < 2 * QUIET_SHARE * abs(detail[row, column])
    return seed if compact or small else None, None

SMALL_BOX = 20
WIDE, CENTRAL, QUIET_SHARE = 0.35, 0.2, 0.08
SPREAD, DOMINANT, QUIET = 0.22, 0.8, 0.15
