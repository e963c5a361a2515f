"""Follows a target that has been found: gathers a frame's evidence, has the belief judge it, and learns from it."""

from collections.abc import Callable, Sequence

from theodolite.methods.auto.belief import FIRST_SCORE, STILL_DROP, Belief
from theodolite.methods.auto.faint import FaintPoint
from theodolite.methods.auto.hypotheses import is_point
from theodolite.methods.auto.matcher import Match, Matcher, Thumbnail
from theodolite.methods.auto.outline import Shape
from theodolite.methods.auto.picking import object_at
from theodolite.methods.auto.spots import Spots
from theodolite.methods.auto.views import natural_step
from theodolite.methods.base import Measurement, Situation
from theodolite.methods.box import Box
from theodolite.methods.probes import step_near
from theodolite.motion import Prediction
from theodolite.motion.bounds import clamp

LEARN_EVERY = 3  # frames between fresh views of the target, and of what is beside it
SETTLING_FRAMES = 6  # after a pick, in which the first view may be taken again
GAP_S = 0.2  # a target that is unseen for longer has gone behind something
SIZE_RATE = 0.3  # how far the size moves towards each match's
GUESS_PROBABILITY = 0.15  # an unlocked hypothesis that is this probable is a better guess than the prediction


class Follower:
    def __init__(self, box: Box, first: Match, spots: Spots, picture: complex, time_s: float) -> None:
        """`first` is the object that was found where the user's `box` is. `picture` is the picture's size."""
        self.belief = Belief(max(picture.real, picture.imag), first, time_s)
        self.own_peak = spots.learn(self.belief, first)  # the response of the target's peak
        self._box, self._picture = box, picture
        self._matcher, self._shape, self._faint = Matcher(first.view), Shape(), FaintPoint()
        self._view_score = 0.0  # of the latest view, if it shows the target alone, with no scenery to hold on to
        self._followed = self._learned = 0  # frames since the pick, now and when the latest view was taken

    def follow(
        self, situation: Situation, thumbnails: Sequence[Thumbnail], read_spots: Callable[[], Spots]
    ) -> Measurement:
        belief, time_s, expected = self.belief, situation.time_s, situation.expected
        belief.move(situation.scene_shift(belief.time_s))
        self._followed += 1
        is_due = self._followed - self._learned >= LEARN_EVERY
        matches = [] if is_due or not belief.is_locked else self._plain_match(thumbnails[0], expected.position)
        spots, peaks = None, []
        if not matches:
            matches = self._search(thumbnails, expected)
            (spots := read_spots()).align(belief)
            peaks = spots.candidates(belief, self.own_peak, thumbnails, matches)
        likeliest = belief.update(time_s, expected, thumbnails, matches, peaks)
        if time_s - belief.locked_s > GAP_S:
            self._matcher.recall()
            self._shape.lose()
            belief.size = max(belief.size, self._shape.whole_size, key=abs)  # it seemed to shrink as it went
        near_prediction = GUESS_PROBABILITY / (1 + (2 * expected.sigma / (abs(belief.size) + 6)) ** 2)
        if likeliest is None or likeliest[1] < near_prediction:
            return Measurement()
        best, probability = likeliest
        if not (belief.is_locked and (match := best.match)):
            x, y = clamp(best.position.real, 0, self._picture.real), clamp(best.position.imag, 0, self._picture.imag)
            return Measurement(complex(x, y), confidence=probability, guessed=True)
        self._resize(match)
        measurement = self.measure(match, probability, expected)
        measurement.earlier = best.sightings[:-1]
        is_changing = match.score < belief.usual_score - STILL_DROP / 2
        is_unmixed = measurement.sigma < 2 * match.thumbnail.step and not belief.is_crossed
        if spots and is_unmixed and (is_due or is_changing):
            self._learn(match, spots, not is_changing)
        return measurement

    def _plain_match(self, thumbnail: Thumbnail, expected: complex) -> list[Match]:
        """Most frames show the target where it was expected, and as it was. Then the rest need not be searched."""
        belief, matcher, is_alone = self.belief, self._matcher, self._view_score >= FIRST_SCORE
        if is_alone and (position := matcher.unchanged(thumbnail, expected - self._shape.offset)):
            return [Match(position, belief.size, self._view_score, thumbnail)]
        part = thumbnail.about(expected, belief.size)
        found = matcher.search(part, 1) if part else []
        is_usual = found and found[0].score > max(belief.usual_score - STILL_DROP / 2, FIRST_SCORE)
        return found if is_usual and found[0].covers(expected) else []

    def _search(self, thumbnails: Sequence[Thumbnail], expected: Prediction) -> list[Match]:
        """For a faint point, the matched filter's spot takes the place of weaker matches of the same thing."""
        belief, matches = self.belief, self._matcher.search_all(thumbnails)
        for thumbnail in thumbnails if is_point(belief.size) and belief.usual_score < FIRST_SCORE + 1 else ():
            spot = self._faint.find(thumbnail, expected.position, 2 + 2 * expected.sigma, belief.size)
            if spot and all(each.score < spot.score for each in matches if spot.covers(each.position, 2)):
                return [spot, *(each for each in matches if not spot.covers(each.position, 2))]
        return matches

    def _learn(self, match: Match, spots: Spots, is_typical: bool) -> None:
        self._learned, self.own_peak = self._followed, spots.learn(self.belief, match)
        if is_point(self.belief.size):
            self._faint.learn(match)
        self._view_score = match.score if self._shape.is_clear else 0.0
        self._matcher.remember(match._replace(size=self.belief.size).view, is_typical)

    def _resize(self, match: Match) -> None:
        """The first view was taken before the target's size was known, so it is soon taken again at a better step."""
        belief, matcher = self.belief, self._matcher
        step, best_step = match.thumbnail.step, max(natural_step(belief.size), 1)
        if self._followed <= SETTLING_FRAMES and step == step_near(best_step) and step != matcher.first.step:
            if self._box.from_point:
                match = object_at(match.position, self._box, [match.thumbnail]) or match
            belief.size = match.size
            matcher.begin(match.view)
        else:
            belief.size += SIZE_RATE * min(best_step / step, 1) * (match.size - belief.size)

    def measure(self, match: Match, probability: float, expected: Prediction) -> Measurement:
        belief, shape, step = self.belief, self._shape, match.thumbnail.step
        if outline := shape.update(match):  # the matcher can miss a thin wing or tail
            growth = outline.size - belief.size - step * (1 + 1j)
            belief.size += SIZE_RATE * complex(max(growth.real, 0), max(growth.imag, 0))
        # What is partly hidden, or has merged with a star, seems to be where it is not. Its course is the better guide.
        doubt = abs(belief.size) * (belief.blending(match) if is_point(belief.size) else shape.hidden / 2)
        position = match.position + shape.offset
        if not shape.is_emerging:
            position += (expected.position - position) * doubt**2 / (doubt**2 + expected.sigma**2 + step**2)
        return Measurement(
            position=position,
            width=belief.size.real,
            height=belief.size.imag,
            confidence=probability,
            sigma=step * (0.5 if outline else 1.0) + doubt,
            orientation_deg=shape.orientation_deg,
            elongation=shape.elongation,
            identified=True,
            guessed=shape.is_emerging,  # the centre of a part would be recorded as that of the whole
        )
