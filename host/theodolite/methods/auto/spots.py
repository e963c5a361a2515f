"""Reads the peak lists. They cover far more of the picture than a thumbnail, but tell only of a spot's contrast."""

import math
from collections.abc import Sequence

import numpy as np

from theodolite.link.bodies import decode_peaks
from theodolite.methods.auto.belief import EVEN_SCORE, JUMP_FIELDS, STILL_DROP, Belief
from theodolite.methods.auto.hypotheses import Candidate, is_point
from theodolite.methods.auto.matcher import Match, Thumbnail
from theodolite_hdl.protocol.registers import PeakProbe

CLUTTER_FIELDS = 0.08  # how far about a peak the others are counted, as a share of the picture
FEW_PEAKS = 10  # with more new peaks than this, the lists are full of noise
UNLIKE = 0.3  # the least likelihood of a peak whose contrast is not the target's, as on another background


class Spots:
    """The peaks of one frame."""

    def __init__(self, lists: Sequence[tuple[bytes, PeakProbe]], picture: complex) -> None:
        decoded = [decode_peaks(*each) for each in lists]
        self.step = max((each.step for each in decoded), default=1)
        self._reach = 1.5 * self.step + 1
        self._area = sum(min(probe.width, picture.real) * min(probe.height, picture.imag) for _, probe in lists)
        places = np.concatenate([np.empty(0, complex), *(each.positions for each in decoded)])
        responses = np.concatenate([np.empty(0), *(each.responses for each in decoded)])
        first = ~np.tril(abs(places[:, None] - places) < self._reach, -1).any(axis=1)  # the probes overlap
        self._places, self._responses = places[first], responses[first]

    def align(self, belief: Belief) -> None:
        """Moves the scenery as its spots have moved."""
        belief.move(belief.scenery.drift(self._places, 2 * JUMP_FIELDS * belief.field, self._reach / 2))

    def learn(self, belief: Belief, match: Match) -> float:
        """Notes that the peaks beside a locked target are something else. Returns its own peak's response, or 0."""
        distances, scenery = abs(self._places - match.position), belief.scenery
        own = max(self._responses[distances < abs(match.size) / 2 + self.step].tolist(), key=abs, default=0.0)
        beside = distances > abs(match.size) / 2 + self._reach
        # A spot might look just like a point of its own contrast, and a little like any other target.
        is_twin = (self._responses * own > own**2 / 2) & is_point(match.size)
        scores = belief.usual_score - np.where(is_twin, 0, 2 * STILL_DROP)
        scenery.spots.note(self._places[beside], scores[beside], belief.time_s, self._reach)
        return own

    def candidates(
        self, belief: Belief, own: float, thumbnails: Sequence[Thumbnail], matches: Sequence[Match]
    ) -> list[Candidate]:
        """The new peaks that no thumbnail shows. `own` is the response of the target's peak."""
        known, unseen, ruled_out = belief.scenery.spots, [], []
        new = known.are_new(self._places, self._reach)
        for place, response in zip(self._places[new].tolist(), self._responses[new].tolist(), strict=True):
            if not any(each.shows(place) for each in thumbnails):
                unseen.append((place, response))
            elif not any(each.covers(place, self._reach) and each.score > EVEN_SCORE for each in matches):
                ruled_out += [place] * any(each.shows(place) and each.step <= self.step for each in thumbnails)
        if ruled_out:
            known.note(np.array(ruled_out), 0.0, belief.locked_s, self._reach)
        # Peaks come and go in clutter, so a new one means the most where there are few others.
        places, radius = np.concatenate([known.places, self._places[new]]), CLUTTER_FIELDS * belief.field
        crowds = (abs(np.array([place for place, _ in unseen])[:, None] - places) < radius).sum(axis=1) - 1
        others = crowds / (math.pi * radius**2) + max(len(unseen) / FEW_PEAKS, 1) ** 3 / self._area
        return [
            Candidate(place, density / _likelihood(response, own))
            for (place, response), density in zip(unseen, others.tolist(), strict=True)
        ]


def _likelihood(response: float, own: float) -> float:
    return max(math.exp(-2 * math.log(response / own) ** 2), UNLIKE) if response * own > 0 else UNLIKE
