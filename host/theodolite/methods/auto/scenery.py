"""Remembers things that are not the target, such as stars, lamps and the pad, so that they are not taken for it."""

import math

import numpy as np
from numpy.typing import NDArray

Places = NDArray[np.complex128]

CAPACITY = 96
MEMORY_S = 0.4  # of lock; while the target is lost, nothing is forgotten
SCORE_SPREAD = 1.0  # how much one thing's score varies from frame to frame
MIN_VOTES = 4


class Things:
    """Each has a place, and the matcher's score that it can account for."""

    def __init__(self) -> None:
        self.places: Places = np.empty(0, complex)
        self._scores: NDArray[np.float64] = np.empty(0)
        self._seen_s: NDArray[np.float64] = np.empty(0)

    def note(
        self, places: Places, scores: NDArray[np.float64] | float, time_s: float, reach: float, are_stars: bool = False
    ) -> None:
        """Things that have just been seen take over from any within `reach` of them.

        One that was not there before may be flying past, so it accounts for nothing until it has stayed. A star
        counts at once, since nothing else tells it from the target.
        """
        near = abs(self.places[:, None] - places) <= reach
        kept = (self._seen_s > time_s - MEMORY_S) & ~near.any(axis=1)
        scores = np.where(near.any(axis=0) | are_stars, scores, -math.inf)
        self.places = np.concatenate([self.places[kept], places])[-CAPACITY:]
        self._scores = np.concatenate([self._scores[kept], scores])[-CAPACITY:]
        self._seen_s = np.concatenate([self._seen_s[kept], np.full(len(places), time_s)])[-CAPACITY:]

    def are_new(self, places: Places, reach: float) -> NDArray[np.bool_]:
        return (abs(places[:, None] - self.places) > reach).all(axis=1)

    def density(self, position: complex, score: float, tolerance: float) -> float:
        """How many matches of this score they are expected to give, for each square pixel there."""
        if not len(self.places):
            return 0.0
        distances = abs(self.places - position) / tolerance
        if distances.min() > 4:  # as in most frames
            return 0.0
        misses = distances**2 + (np.fmax(score - self._scores, 0) / SCORE_SPREAD) ** 2
        return float(np.exp(-misses / 2).sum()) / (math.tau * tolerance**2)


class Scenery:
    def __init__(self) -> None:
        self.look_alikes = Things()  # matches that were seen beside the target
        self.spots = Things()  # peaks that were seen beside it, or that a thumbnail has ruled out

    def move(self, shift: complex) -> None:
        self.look_alikes.places += shift
        self.spots.places += shift

    def density(self, position: complex, score: float, tolerance: float) -> float:
        return sum(things.density(position, score, tolerance) for things in (self.look_alikes, self.spots))

    def drift(self, peaks: Places, reach: float, tolerance: float) -> complex:
        """How far the known spots have moved together, as they do when a hand holds the camera. 0 if they disagree."""
        moves = (peaks[:, None] - self.spots.places).ravel()
        moves = moves[abs(moves) < reach]
        if len(moves) < MIN_VOTES:
            return 0j
        moves = moves[abs(moves).argsort()[:CAPACITY]]  # so a tie goes to the least move
        agree = abs(moves[:, None] - moves) <= tolerance
        voters = agree[agree.sum(axis=1).argmax()]
        return complex(moves[voters].mean()) if voters.sum() >= max(MIN_VOTES, len(peaks) / 4) else 0j
