"""Finds the object that a user pointed at, with a click or a box."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from theodolite.methods.auto.matcher import Match, Thumbnail, pointed_at
from theodolite.methods.auto.views import natural_step, part_about, spot_contrast
from theodolite.methods.box import Box

CLICK_SCORE, BOX_SCORE = 5.0, 3.0  # the least that will do; someone who draws a box has looked more closely
CLICK_FIELD = 800  # pixels of picture for each pixel of the finer first thumbnail's step
CLICK_REACH = 14  # squares of that thumbnail by which a click may miss
COARSER = 4  # the step of the other first thumbnail, over that
WHOLE_FAVOUR = 1.5  # the score by which a whole object is preferred to a part of it
SHARP_LEVELS = 10  # the grey levels by which a square on a sharp edge stands out
SOFT_SCORE = 8.0  # the least that will do for a large object with no such edge
FAINT_SCORE = 6.5  # and for a small one, as a sensor's blemish or a wisp of cloud can score nearly that
BOLD_RATIO = 5  # by which a soft object stands out more than its surround does
ROUNDING = 0.1  # grey levels that the rounding to 8 bits adds to that surround
LOOSE = 0.72  # a box whose object is smaller than this share of it is tightened


def first_steps(box: Box, field: int) -> tuple[float, float]:
    """A click says nothing of size, and a target may move far before its speed is known, so two scales are tried."""
    step = max(field / CLICK_FIELD if box.from_point else natural_step(complex(box.width, box.height)), 1)
    # A box is often loose, and the object in it then needs a finer step than the box would.
    return step if box.from_point else max(LOOSE * step, 1), COARSER * step


def pick_probability(match: Match) -> float:
    """Someone has pointed there, so the least score that will do already makes it likely."""
    return 1 / (1 + math.exp(min(BOX_SCORE - 1 - match.score, 0)))


def _detail(match: Match) -> NDArray[np.float32]:
    """How far each square of its thumbnail stands out from its neighbours."""
    luma = match.thumbnail.image[..., 0].astype(np.float32)
    return abs(luma - cv2.blur(luma, (3, 3)))


def _inside(detail: NDArray[np.float32], match: Match) -> NDArray[np.float32]:
    _, centre, size, _ = match.view
    return part_about(detail, centre, size / 2 + (1 + 1j))[0]


def _is_loose(drawn: Match, found: Match) -> bool:
    """A part of a large object also looks like an object, so the user's box stands unless the case is plain.

    It is plain if what was found is a speck, has most of the box's detail, or is slim and nearly as long as the box.
    """
    size, detail = drawn.size, _detail(found) ** 2
    breadth, length = sorted((found.size.real, found.size.imag))
    is_slim = breadth < length / 2 and length > LOOSE**2 * max(size.real, size.imag)
    is_alone = _inside(detail, found).sum() > LOOSE * _inside(detail, drawn).sum()
    is_smaller = breadth * length < LOOSE**2 * size.real * size.imag
    is_speck = natural_step(found.size) < LOOSE
    return natural_step(size) < 0.5 or (is_smaller and (is_speck or is_slim or bool(is_alone)))


def _stands_out(found: Match, is_click: bool) -> bool:
    """Cloud has no sharp edge, and a puff of it is no bolder than the others of its size about it."""
    if _inside(_detail(found), found).max(initial=0) > SHARP_LEVELS:
        return True
    if natural_step(found.size) > 1 and found.score < SOFT_SCORE:
        return False
    if found.score < FAINT_SCORE and (is_click or found.thumbnail.step > 1):
        return False
    image, _, size, _ = found.view
    for least_sigma in (0.5, 1.5):  # a faint spot may be larger than it seems
        sigma = max(min(size.real, size.imag) / 4, least_sigma)
        spots = abs(spot_contrast(image, sigma, 2 * sigma))
        if _inside(spots, found).max(initial=0) > BOLD_RATIO * (np.median(spots) + ROUNDING):
            return True
    return False


def _object_in(thumbnail: Thumbnail, centre: complex, size: complex, least_score: float) -> Match | None:
    found = pointed_at(thumbnail, centre, size)
    return found if found and found.score >= least_score and _stands_out(found, not size) else None


def object_at(centre: complex, box: Box, thumbnails: Sequence[Thumbnail]) -> Match | None:
    """`box` is what the user gave, and `centre` is where that is now. The finest thumbnail comes first."""
    size, best = complex(box.width, box.height), None
    if not box.from_point and (found := _object_in(thumbnails[0], centre, size, BOX_SCORE)):
        drawn = found._replace(position=centre, size=size)
        return found if _is_loose(drawn, found) else drawn
    # A box that is far too large for its object is no more than a click.
    for thumbnail in thumbnails if box.from_point else thumbnails[:1]:
        found = _object_in(thumbnail, centre, 0j, CLICK_SCORE)
        if found and found.covers(centre, CLICK_REACH * thumbnails[0].step):
            # A fine thumbnail shows only a part of a large object, and a coarse one blurs a small one.
            is_whole = natural_step(found.size) > thumbnail.step / 2 and found.covers(centre)
            best = found if best is None or (is_whole and found.score > best.score - WHOLE_FAVOUR) else best
    return best
