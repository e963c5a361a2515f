"""Decides where the target is, from the matcher's scores, the peak lists and the motion filter's prediction.

Each thing that might be the target is a hypothesis, with odds against the target being none of them. A new one has

    odds = (the density of the target's predicted place there) / (the density of other things that look as it does)

and later frames multiply those odds, as in a sequential probability ratio test. Lock, loss and recovery are all that
one test: the target is locked in a frame whose thumbnail shows a hypothesis that is probable enough.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from theodolite.methods.auto.hypotheses import Candidate, Hypothesis, is_point, nearest_guess, position_sigma, student
from theodolite.methods.auto.matcher import CELL, Match, Thumbnail
from theodolite.methods.auto.scenery import Scenery
from theodolite.motion import Prediction, Sighting

LOCK_PROBABILITY = 0.7
VANISHING = 0.02  # the chance that a locked target is hidden in the next frame, and also that it jumps
JUMP_FIELDS = 0.03  # a camera's jerk or a lift-off, as a share of the picture
WANDER_FIELDS_S = 0.15  # how fast an unseen target may leave its course
WANDER_S = 0.3  # how soon that is likely
DRIFT_FIELDS = 0.006  # by which the scenery may move unnoticed
LEAN = 0.07  # how far a target that leaves the ground goes sideways, for each pixel upwards
FIRST_SCORE = 7.0  # what a target is taken to score until its usual score has been measured
FORGETTING = 1.5  # by which a higher usual score falls in each second that the target is unseen

# An even score is one that says nothing either way. It depends on the case, and mostly on the usual score.
EVEN_SCORE = 3.5  # for a thing on the course of a locked target
FAINT_DROP = 4.5  # below the usual score, for the same thing if that gives less
REGAIN_SHARE = 0.6  # of the usual score, for a thing that turns up elsewhere
MOVING_SHARE = 0.45  # of the usual score, for a thing that has been seen to move
STILL_DROP = 2.0  # below the usual score, for a thing that stands still in the scenery
CROSSED_DROP = 3.0  # below the usual score, while a look-alike passes

FULL_GAIN = 3.0  # of the log odds in one frame; more counts half, since frames repeat each other's mistakes
UNSHOWN = 0.1  # what is left of the odds where a thumbnail shows nothing
UNSEEN = 0.6  # and where none was taken
MAX_PEAK_ODDS = 0.5  # of a hypothesis that rests on peaks alone
MAX_HYPOTHESES = 6


class Belief:
    def __init__(self, field: float, first: Match, time_s: float) -> None:
        """`field` is the picture's longer side."""
        self.hypotheses: list[Hypothesis] = []  # the likeliest first; none while the target is locked
        self.scenery = Scenery()
        self.time_s = self.locked_s = time_s
        self.size, self._crossed_s = first.size, -math.inf
        self._rest = 1.0  # how nearly it stood still in the scenery, when it was last locked
        self._cell_area = (CELL * first.thumbnail.step) ** 2  # that `usual_score` is for; a larger cell scores less
        self.usual_score = FIRST_SCORE
        self.field, self.locked_at, self._shift = field, first.position, 0j

    @property
    def is_locked(self) -> bool:
        return self.locked_s == self.time_s

    @property
    def is_crossed(self) -> bool:
        """Whether a look-alike is passing a target that stands still. The target must then look much as usual."""
        return self.time_s - self._crossed_s < WANDER_S

    def _even_score(self, position: complex, expected: Prediction) -> float:
        """The score that says nothing either way, for a thing that is first seen there.

        Whatever hid the target, or was left behind by it, may be a little like it. But a thing that is right on the
        course of a target that was seen a moment ago is likely that target, changed or faint, so less is asked of it.
        """
        if self.is_crossed:
            return self.usual_score - CROSSED_DROP
        astray, on_course = REGAIN_SHARE * self.usual_score, self.usual_score - FAINT_DROP
        on_course = min(on_course, EVEN_SCORE if self.is_locked else astray)
        reach = 2 * math.hypot(expected.sigma, position_sigma(self.size))
        weight = student(position - expected.position, reach) * math.exp((self.locked_s - self.time_s) / WANDER_S)
        return astray + (on_course - astray) * weight

    def wander(self, time_s: float) -> float:
        """How far from its prediction the target may be, if it has left its course."""
        return self.field * min(JUMP_FIELDS + WANDER_FIELDS_S * (time_s - self.locked_s), 1 / 3)

    def density(self, position: complex, expected: Prediction, time_s: float) -> float:
        """Of the target's place, before this frame's evidence.

        It is on its course, or astray: anywhere about that course, where it was last seen, or on its way up from there.
        """
        miss, back, wander = position - expected.position, position - self.locked_at, self.wander(time_s)
        near = math.hypot(min(expected.sigma, wander), position_sigma(self.size))
        far = math.hypot(near, wander)
        stopped = math.hypot(position_sigma(self.size), abs(expected.position - self.locked_at) / 4)
        breadth = stopped - back.imag * LEAN
        risen = student(back.real, breadth) * student(back.imag, 3 * far) / (breadth * far) if back.imag < 0 else 0.0
        elsewhere = student(miss, far) / far**2 + student(back, stopped) / stopped**2 / 2 + 2 * self._rest * risen
        astray = VANISHING - math.expm1((self.locked_s - time_s) / WANDER_S) / 2
        return ((1 - astray) * student(miss, near) / near**2 + astray * elsewhere / 2) / math.tau

    def move(self, shift: complex) -> None:
        """The scenery has moved in the picture, and all that is placed against it goes along."""
        self.scenery.move(shift)
        self.locked_at += shift
        self._shift += shift

    def update(
        self,
        time_s: float,
        expected: Prediction,
        thumbnails: Sequence[Thumbnail],
        matches: Sequence[Match],
        peaks: Sequence[Candidate],
    ) -> tuple[Hypothesis, float] | None:
        """Returns the likeliest hypothesis and its probability."""
        elapsed_s, shift = max(time_s - self.time_s, 1e-6), self._shift
        parents = [
            replace(each, position=each.position + shift + each.velocity * elapsed_s, origin=each.origin + shift)
            for each in self.hypotheses
        ]
        looked = self.is_locked and any(each.shows(expected.position) for each in thumbnails)
        if self.is_locked:
            self._rest = student((expected.velocity - shift / elapsed_s) * WANDER_S, 4 * position_sigma(self.size))
        near = [each for each in matches if abs(each.position - self.locked_at) < 1.2 * abs(self.size)]
        if self._rest > 0.5 and not is_point(self.size) and sum(each.score > EVEN_SCORE + 1 for each in near) > 1:
            self._crossed_s = time_s
        hypotheses, continued = [], set()
        for candidate in [*map(self._candidate, matches), *peaks]:
            new = self._begun(candidate, expected, time_s, VANISHING if looked else 1, shift / elapsed_s)
            # What has been shown in this place before, and was not taken then, is no news.
            twins = [each for each in parents if abs(each.origin - candidate.position) < position_sigma(self.size)]
            looks = max((each.looks + bool(candidate.match) for each in twins), default=0.0)
            best = new = replace(new, odds=new.odds / max(looks, 1), looks=looks)
            for number, parent in enumerate(parents):
                child = self._continued(nearest_guess(parent, candidate.position, time_s), candidate, time_s)
                if child.odds > UNSHOWN * parent.odds:
                    continued.add(number)
                    if child.odds > best.odds * UNSHOWN ** (best is new):
                        best = child
            hypotheses.append(replace(best, odds=max(best.odds, new.odds)) if best is not new else new)
        for number, each in enumerate(parents):
            if number not in continued:
                shown = any(thumbnail.shows(each.position) for thumbnail in thumbnails)
                hypotheses.append(replace(each, odds=each.odds * (UNSHOWN if shown else UNSEEN), match=None))
        hypotheses.sort(key=lambda each: -each.odds)
        self.hypotheses, self.time_s, self._shift = hypotheses[:MAX_HYPOTHESES], time_s, 0j
        if self.usual_score > FIRST_SCORE:  # the longer it goes unseen, the more it may have changed
            self.usual_score -= FORGETTING * min(elapsed_s, time_s - self.locked_s - elapsed_s)
        if not hypotheses:
            return None
        best = hypotheses[0]
        # A part of the likeliest thing is no rival to it, but a point has no parts.
        whole = None if is_point(self.size) else best.match
        rivals = [each for each in hypotheses[1:] if not (whole and whole.covers(each.position))]
        probability = best.odds / (1 + best.odds + sum(each.odds for each in rivals))
        if best.match and probability >= LOCK_PROBABILITY:
            self._lock(best.match, matches)
        return best, probability

    def blending(self, match: Match) -> float:
        """From 0 to 1: how likely a known look-alike is so near that the match is of both together."""
        reach = abs(self.size) / 2
        return min(self.scenery.density(match.position, EVEN_SCORE, reach) * math.tau * reach**2, 1)

    def _candidate(self, match: Match) -> Candidate:
        known = self.scenery.density(match.position, match.score, position_sigma(self.size) + match.thumbnail.step / 2)
        return Candidate(match.position, math.exp(-self._strength(match)) / self._cell_area + known, match)

    def _strength(self, match: Match) -> float:
        """Its score, on the scale of `usual_score`."""
        step = match.thumbnail.step
        # A target seldom comes back with under half, or over twice, its area.
        growth = (match.size.real + step) * (match.size.imag + step) / (self.size.real + step) / (self.size.imag + step)
        unlike = 1 if self.is_locked else max(growth / 2, 1 / growth / 2, 1) ** 2
        return match.score + math.log((CELL * step) ** 2 / self._cell_area / unlike)

    def _begun(
        self, candidate: Candidate, expected: Prediction, time_s: float, hidden: float, scene_velocity: complex
    ) -> Hypothesis:
        """The hypothesis that the target has come straight here. `hidden` is the chance that it does not show."""
        position, others, match = candidate
        against = hidden * others / self.density(position, expected, time_s)
        if match:
            against += math.exp(self._even_score(position, expected) - self._strength(match))
        else:
            against += 1 / MAX_PEAK_ODDS
        unseen_s = time_s - self.locked_s + 1e-6
        surge = (position - expected.position) / unseen_s / (2 if self.is_locked else 1)
        velocity, speed_sigma = expected.velocity - scene_velocity + surge, abs(surge) + expected.sigma / unseen_s
        sightings = (Sighting(time_s, position),)
        return Hypothesis(position, position, velocity, speed_sigma, 1 / against, sightings, match, surge=surge)

    def _continued(self, parent: Hypothesis, candidate: Candidate, time_s: float) -> Hypothesis:
        """The hypothesis that the candidate is the same thing as `parent`, which has been carried on to this frame."""
        position, others, match = candidate
        miss, since_s = position - parent.position, time_s - parent.sightings[-1].time_s
        noise, spread = 2 * position_sigma(self.size), parent.speed_sigma * since_s
        velocity = parent.velocity + (1 - noise**2 / (spread**2 + 2 * noise**2)) * miss / since_s
        # Scenery shows the same face in every frame, so only a thing that moves keeps bringing fresh evidence.
        travel = min(abs(position - parent.origin), 4 * abs(miss + parent.velocity * since_s))
        stillness, scale = student(travel, noise + DRIFT_FIELDS * self.field), math.hypot(noise, spread)
        odds = parent.odds * student(miss, scale) * noise / scale
        if match:
            # A target that was moving is unlikely to have stopped, so less is allowed for then.
            even = (1 - stillness) * MOVING_SHARE * self.usual_score + stillness * (
                self.usual_score - STILL_DROP * self._rest
            )
            even = max(even, self.usual_score - CROSSED_DROP) if self.is_crossed else even
            gain = -math.log(others * self._cell_area) - even
            gain = min(gain, (gain + FULL_GAIN) / 2)
            odds *= math.exp(min(gain, gain / 2 ** (stillness * parent.looks)))
        else:
            odds = min(odds * math.exp((1 - stillness) * (FULL_GAIN - 1)), max(parent.odds, MAX_PEAK_ODDS))
        return Hypothesis(
            position,
            parent.origin,
            velocity,
            (parent.speed_sigma + abs(miss) / since_s + abs(velocity) / 3) / 3,
            odds,
            (*parent.sightings[-5:], Sighting(time_s, position)),
            match,
            parent.looks + stillness * bool(match),
        )

    def _lock(self, match: Match, matches: Sequence[Match]) -> None:
        self.hypotheses, self.locked_s, self.locked_at = [], self.time_s, match.position
        self._cell_area = (CELL * match.thumbnail.step) ** 2
        self.usual_score += (match.score - self.usual_score) / (50 if self.is_crossed else 10)
        if others := [each for each in matches if not match.covers(each.position, CELL * each.thumbnail.step)]:
            positions, scores = np.array([each.position for each in others]), np.array([each.score for each in others])
            reach = 2 * position_sigma(self.size)
            self.scenery.look_alikes.note(positions, scores, self.time_s, reach, are_stars=is_point(self.size))
