"""Joins the matcher, the belief and the planner into a method."""

import math
from itertools import zip_longest

from theodolite.link.bodies import decode_cells, decode_peaks
from theodolite.link.commander import Program
from theodolite.link.decoder import Report
from theodolite.methods.auto.belief import FIRST_SCORE, STILL_DROP, Belief, is_point
from theodolite.methods.auto.faint import FaintPoint
from theodolite.methods.auto.matcher import Match, Matcher, Thumbnail
from theodolite.methods.auto.outline import Shape
from theodolite.methods.auto.picking import first_steps, object_at, pick_probability
from theodolite.methods.auto.planner import Planner
from theodolite.methods.auto.spots import Spots
from theodolite.methods.auto.views import natural_step
from theodolite.methods.base import Measurement, Method, Situation
from theodolite.methods.box import Box
from theodolite.methods.probes import carrier, step_near
from theodolite.motion import Prediction
from theodolite.motion.bounds import clamp
from theodolite_hdl.protocol.registers import CellProbe, PeakProbe
from theodolite_hdl.protocol.reports import Kind

LEARN_EVERY = 3  # frames between fresh views of the target, and of what is beside it
SETTLING_FRAMES = 6
GAP_S = 0.2  # a target that is unseen for longer has gone behind something
SIZE_RATE = 0.3  # how far the size moves towards each match's
GUESS_PROBABILITY = 0.15  # an unlocked hypothesis that is this probable is a better guess than the prediction


class Auto(Method):
    def __init__(self, box: Box, width: int, height: int, windows: int) -> None:
        super().__init__(box, width, height, windows)
        self._planner, self._field = Planner(self), max(width, height)
        self._matcher: Matcher | None = None
        self._belief: Belief | None = None
        self._first_look_s, self._failed_looks = math.inf, 0
        self._view_score = 0.0  # of the latest view, if it shows the target alone, with no scenery to hold on to
        self._own_peak = 0.0  # the response of the target's peak
        self._followed = self._learned = 0  # frames since the pick, now and when the latest view was taken
        self._shape, self._faint = Shape(), FaintPoint()
        self._frame = -1
        self._thumbnails: list[Thumbnail] = []  # of that frame
        self._peak_lists: list[tuple[bytes, PeakProbe]] = []

    def plan(self, situation: Situation) -> list[Program]:
        size = self._belief.size if self._belief else complex(self.box.width, self.box.height)
        if self._belief:
            thumbnails = self._planner.thumbnails(self._belief, situation, size)
        else:
            thumbnails = self._planner.first_thumbnails(
                self._picked_place(situation), size, first_steps(self.box, self._field)
            )
        peaks, window = self._planner.peaks(self._belief, situation, size, self._own_peak), carrier(situation)
        return [
            Program(window, cells=cells or CellProbe(), peaks=probe) for cells, probe in zip_longest(thumbnails, peaks)
        ]

    def early_position(self, report: Report, program: Program, situation: Situation) -> complex | None:
        if report.kind is not Kind.PEAKS or not (self._own_peak and self._belief and self._belief.is_locked):
            return None
        expected, positions = situation.expected, decode_peaks(report.body, program.peaks).positions
        near = positions[abs(positions - expected.position) < abs(self._belief.size) + 3 * expected.sigma]
        return complex(near[0]) if len(near) == 1 else None

    def observe(self, report: Report, program: Program, age: int, situation: Situation) -> Measurement | None:
        if report.frame > self._frame:
            self._frame, self._thumbnails, self._peak_lists = report.frame, [], []
        if report.frame < self._frame or (self._belief and report.time_s <= self._belief.time_s):
            return None
        if report.kind is Kind.PEAKS:
            self._peak_lists.append((report.body, program.peaks))
            return None
        cells = decode_cells(report.body, program.cells)
        if not cells.values.size:
            return Measurement()
        self._thumbnails.append(Thumbnail.of(cells))
        if len(self._thumbnails) < sum(bool(each.cells.step) for each in situation.programs):
            return None
        if self._belief and self._matcher:
            return self._follow(self._belief, self._matcher, situation)
        return self._pick(situation)

    def _picked_place(self, situation: Situation) -> complex:
        """The first look is for a thing that stays put in the picture, and the next for one fixed to the scenery."""
        self._first_look_s = min(self._first_look_s, situation.time_s)
        if self.picked_s is None or situation.time_s < self._first_look_s + situation.frame_s / 2:
            return situation.expected.position
        return self.box.centre + situation.scene_shift(self.picked_s)

    def _pick(self, situation: Situation) -> Measurement:
        match = object_at(self._picked_place(situation), self.box, self._thumbnails)
        if match is None:
            self._failed_looks += 1
            return Measurement(nothing_there=self._failed_looks > 1)
        self._matcher, self._belief = Matcher(match.view), Belief(self._field, match, situation.time_s)
        self._own_peak = self._spots().learn(self._belief, match)
        return self._measurement(self._belief, match, pick_probability(match), situation.expected)

    def _follow(self, belief: Belief, matcher: Matcher, situation: Situation) -> Measurement:
        time_s, expected, thumbnails = situation.time_s, situation.expected, self._thumbnails
        belief.move(situation.scene_shift(belief.time_s))
        self._followed += 1
        learning = self._followed - self._learned >= LEARN_EVERY
        matches = [] if learning or not belief.is_locked else self._plain_match(belief, matcher, expected.position)
        spots, peaks = None, []
        if not matches:
            matches = matcher.search_all(thumbnails)
            if is_point(belief.size) and belief.usual_score < FIRST_SCORE + 1:
                matches = self._with_faint_point(belief, expected, matches)
            (spots := self._spots()).align(belief)
            peaks = spots.candidates(belief, self._own_peak, thumbnails, matches)
        likeliest = belief.update(time_s, expected, thumbnails, matches, peaks)
        if time_s - belief.locked_s > GAP_S:
            matcher.recall()
            self._shape.lose()
            belief.size = max(belief.size, self._shape.whole_size, key=abs)  # it seemed to shrink as it went
        near_prediction = GUESS_PROBABILITY / (1 + (2 * expected.sigma / (abs(belief.size) + 6)) ** 2)
        if likeliest is None or likeliest[1] < near_prediction:
            return Measurement()
        best, probability = likeliest
        if not (belief.is_locked and (match := best.match)):
            place = complex(clamp(best.position.real, 0, self.width), clamp(best.position.imag, 0, self.height))
            return Measurement(place, confidence=probability, guessed=True)
        self._resize(belief, matcher, match)
        measurement = self._measurement(belief, match, probability, expected)
        is_changing = match.score < belief.usual_score - STILL_DROP / 2
        if (
            spots
            and (learning or is_changing)
            and not belief.is_crossed
            and measurement.sigma < 2 * match.thumbnail.step
        ):
            self._learned, self._own_peak = self._followed, spots.learn(belief, match)
            if is_point(belief.size):
                self._faint.learn(match)
            self._view_score = match.score if self._shape.is_clear else 0.0
            matcher.remember(match._replace(size=belief.size).view, not is_changing)
        measurement.earlier = best.sightings[:-1]
        return measurement

    def _plain_match(self, belief: Belief, matcher: Matcher, expected: complex) -> list[Match]:
        """Most frames show the target where it was expected, and as it was. Then the rest need not be searched."""
        thumbnail = self._thumbnails[0]
        if self._view_score >= FIRST_SCORE and (
            position := matcher.unchanged(thumbnail, expected - self._shape.offset)
        ):
            return [Match(position, belief.size, self._view_score, thumbnail)]
        part = thumbnail.about(expected, belief.size)
        found = matcher.search(part, 1) if part else []
        is_usual = found and found[0].score > max(belief.usual_score - STILL_DROP / 2, FIRST_SCORE)
        return found if is_usual and found[0].covers(expected) else []

    def _with_faint_point(self, belief: Belief, expected: Prediction, matches: list[Match]) -> list[Match]:
        """The matched filter's spot takes the place of weaker matches of the same thing."""
        for thumbnail in self._thumbnails:
            if spot := self._faint.find(thumbnail, expected.position, 2 + 2 * expected.sigma, belief.size):
                if all(each.score < spot.score for each in matches if spot.covers(each.position, 2)):
                    return [spot, *(each for each in matches if not spot.covers(each.position, 2))]
        return matches

    def _spots(self) -> Spots:
        return Spots(self._peak_lists, complex(self.width, self.height))

    def _resize(self, belief: Belief, matcher: Matcher, match: Match) -> None:
        """The first view was taken before the target's size was known, so it is soon taken again at a better step."""
        step, best_step = match.thumbnail.step, max(natural_step(belief.size), 1)
        if self._followed <= SETTLING_FRAMES and step == step_near(best_step) and step != matcher.first.step:
            if self.box.from_point:
                match = object_at(match.position, self.box, [match.thumbnail]) or match
            belief.size = match.size
            matcher.begin(match.view)
        else:
            belief.size += SIZE_RATE * min(best_step / step, 1) * (match.size - belief.size)

    def _measurement(self, belief: Belief, match: Match, probability: float, expected: Prediction) -> Measurement:
        shape, step = self._shape, match.thumbnail.step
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
