"""Finds the object that a user pointed at, with a click or a box."""

import math
from collections.abc import Sequence

from theodolite.methods.auto.matcher import Match, Thumbnail, pointed_at
from theodolite.methods.auto.outline import outline_of
from theodolite.methods.auto.views import natural_step
from theodolite.methods.box import Box

CLICK_SCORE, BOX_SCORE = 5.0, 3.0  # the least that will do; someone who draws a box has looked more closely
CLICK_FIELD = 800  # pixels of picture for each pixel of the finer first thumbnail's step
CLICK_REACH = 14  # squares of that thumbnail by which a click may miss
COARSER = 4  # the step of the other first thumbnail, over that
WHOLE_FAVOUR = 1.5  # the score by which a whole object is preferred to a part of it
LOOSE = 0.72  # a box whose object is smaller than this share of it is tightened


def first_steps(box: Box, field: int) -> tuple[float, float]:
    """A click says nothing of size, and a target may move far before its speed is known, so two scales are tried."""
    step = max(field / CLICK_FIELD if box.from_point else natural_step(complex(box.width, box.height)), 1)
    # A box is often loose, and the object in it then needs a finer step than the box would.
    return step if box.from_point else max(LOOSE * step, 1), COARSER * step


def pick_probability(match: Match) -> float:
    """Someone has pointed there, so the least score that will do already makes it likely."""
    return 1 / (1 + math.exp(min(BOX_SCORE - 1 - match.score, 0)))


def _is_loose(size: complex, found: Match) -> bool:
    """A part of a large object also looks like an object, so the user's box stands unless the case is plain.

    It is plain if what was found is a speck, stands clear of its surround, or is slim and nearly as long as the box.
    """
    breadth, length = sorted((found.size.real, found.size.imag))
    is_slim = breadth < length / 2 and length > LOOSE**2 * max(size.real, size.imag)
    is_smaller = breadth * length < LOOSE**2 * size.real * size.imag
    return natural_step(size) < 0.5 or (is_smaller and (is_slim or outline_of(found) is not None))


def object_at(centre: complex, box: Box, thumbnails: Sequence[Thumbnail]) -> Match | None:
    """`box` is what the user gave, and `centre` is where that is now. The finest thumbnail comes first."""
    if not box.from_point:
        size = complex(box.width, box.height)
        found = pointed_at(thumbnails[0], centre, size)
        if not found or found.score < BOX_SCORE:
            return None
        return found if _is_loose(size, found) else found._replace(position=centre, size=size)
    best = None
    for thumbnail in thumbnails:
        found = pointed_at(thumbnail, centre, 0j)
        if found and found.score >= CLICK_SCORE and found.covers(centre, CLICK_REACH * thumbnails[0].step):
            # A fine thumbnail shows only a part of a large object, and a coarse one blurs a small one.
            is_whole = natural_step(found.size) > thumbnail.step / 2 and found.covers(centre)
            best = found if best is None or (is_whole and found.score > best.score - WHOLE_FAVOUR) else best
    return best
