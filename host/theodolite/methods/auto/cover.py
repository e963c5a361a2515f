"""A shape that goes behind something, and comes out again on the course that a mount has kept."""

import math
from collections.abc import Sequence

import cv2

from theodolite.methods.auto.history import LOST_FRAMES, History
from theodolite.methods.auto.outline import outline
from theodolite.methods.auto.scene import Scene
from theodolite.methods.auto.search import Verdict, astray
from theodolite.methods.auto.target import Look, Target

MIN_PROMINENCE, SURE_PROMINENCE, MAX_FADE, MAX_GROWTH = 5, 6.5, 2.0, 1.5
MAX_PITCH = 2.0  # of a thumbnail, in the target's own pixels
WHOLE_MEMORY = 0.995  # of its length, a frame
GOING_IN, COMING_OUT, SLACK = 0.87, 0.95, 3  # shares of that length, less pixels, below which it is partly hidden
SHORTEST = 0.7
GOING_IN_DROP, FADING_DROP = 0.04, 0.2  # of similarity: with a shorter outline, and whatever the outline
PATIENCE_FRAMES, SETTLING_FRAMES, GLIMPSE_FRAMES = 5, 8, 3
OUT_PIXELS = 24  # it is given a frame for each so many of its length, to come right out
NEAR_MISS = -0.1


def _span(look: Look) -> float:
    assert look.outline
    return max(look.outline.size.real, look.outline.size.imag) * look.scene.zoom


class Cover:
    """A target that is partly hidden is neither locked nor learned, since its centre would be wrong.

    One that comes out is known by its length and its contrast, however it has turned meanwhile.
    """

    def __init__(self, target: Target, history: History) -> None:
        self._target, self._history = target, history
        self._whole = self._sign = 0.0
        self._parts_seen = 0  # since the target was last held
        self._seen: Look | None = None  # on its way out
        self._lost_frame = self._seen_frame = self._first_frame = -math.inf

    def _fits(self, look: Look) -> bool:
        target, found = self._target, look.outline
        return bool(
            found
            and found.prominence > MIN_PROMINENCE
            and 1 / MAX_FADE < found.contrast / target.contrast < MAX_FADE
            and 1 / MAX_GROWTH**2 < _span(look) / max(self._whole, 1) < MAX_GROWTH
            and not astray(target, self._history, look.position)
        )

    def _boldest(self, scene: Scene) -> Look:
        """Of the target's own sign, bright or dark, whatever its shape."""
        _, _, _, seed = cv2.minMaxLoc(cv2.GaussianBlur(self._sign * scene.detail, (0, 0), 2))
        index, size = complex(*seed), self._whole / scene.zoom * (1 + 1j)
        found = outline(scene.detail, index, size, size)
        return Look(scene, scene.to_picture(found.centre if found else index), index, 0.0, found)

    def judge(self, verdicts: Sequence[Verdict]) -> Verdict | None:
        """None leaves it to the usual tests."""
        target, history = self._target, self._history
        if history.missed == 1:
            self._whole, self._parts_seen = max(target.span, WHOLE_MEMORY * self._whole), 0
        elif history.missed > LOST_FRAMES:
            self._lost_frame = history.frame
        if target.is_spot:
            return None
        if history.frame - self._lost_frame > SETTLING_FRAMES:
            return self._going_in(max(verdicts, key=lambda each: each.margin))
        looks = filter(self._fits, (self._boldest(look.scene) for _, look in verdicts)) if self._sign else ()
        look = min(looks, key=lambda each: each.scene.thumbnail.pitch, default=None)
        if history.missed > LOST_FRAMES:
            return self._coming_out(look)
        return look and self._take(look)

    def is_only_part(self, rival: Look) -> bool:
        """A nose that has just come out can pass for the whole, further off. It is given time to grow."""
        self._parts_seen += (part := not self._target.is_spot and _span(rival) < SHORTEST * self._whole)
        return part and self._parts_seen <= PATIENCE_FRAMES

    def _going_in(self, best: Verdict) -> Verdict | None:
        target, (margin, look) = self._target, best
        drop, smaller = target.quality - look.similarity, False
        if look.outline and margin >= 0:
            centre, size = look.outline.centre, look.outline.size * look.scene.zoom + SLACK * (1 + 1j)
            self._sign = math.copysign(1, look.scene.detail[round(centre.imag), round(centre.real)])
            smaller = min(size.real / target.size.real, size.imag / target.size.imag) < GOING_IN
        if margin >= 0 and target.clear > 0.9 and drop > (GOING_IN_DROP if smaller else FADING_DROP):
            return Verdict(NEAR_MISS, look)
        return None

    def _coming_out(self, look: Look | None) -> Verdict | None:
        frame = self._history.frame
        if not look:
            return Verdict(NEAR_MISS, self._seen) if self._seen and frame - self._seen_frame <= GLIMPSE_FRAMES else None
        if not self._seen or frame - self._seen_frame > GLIMPSE_FRAMES or _span(look) < GOING_IN * _span(self._seen):
            self._first_frame = frame
        self._seen, self._seen_frame, waited = look, frame, frame - self._first_frame
        assert look.outline
        clear = (
            look.outline.prominence > SURE_PROMINENCE and look.scene.thumbnail.pitch <= MAX_PITCH * self._target.zoom
        )
        whole = _span(look) > COMING_OUT * self._whole - SLACK and waited >= self._whole // OUT_PIXELS
        shorter = _span(look) > SHORTEST * self._whole and waited > PATIENCE_FRAMES  # it has turned towards us
        return self._take(look) if clear and (whole or shorter) else Verdict(NEAR_MISS, look)

    def _take(self, look: Look) -> Verdict:
        assert look.outline
        look = look._replace(match=look.outline.centre, similarity=self._target.quality)
        self._target.adopt(look)
        return Verdict(0.0, look)
