"""Joins the matcher, the belief and the planner into a method."""

from itertools import zip_longest

from theodolite.link.bodies import decode_cells, decode_peaks
from theodolite.link.commander import Program
from theodolite.link.decoder import Report
from theodolite.methods.auto.belief import FIRST_SCORE, STILL_DROP, Belief, is_point
from theodolite.methods.auto.matcher import Match, Matcher, Thumbnail
from theodolite.methods.auto.outline import outline_of
from theodolite.methods.auto.picking import first_steps, object_at, pick_probability
from theodolite.methods.auto.planner import Planner
from theodolite.methods.auto.spots import Spots
from theodolite.methods.auto.views import natural_step
from theodolite.methods.base import Measurement, Method, Situation
from theodolite.methods.box import Box
from theodolite.methods.probes import carrier, step_near
from theodolite_hdl.protocol.registers import CellProbe, PeakProbe
from theodolite_hdl.protocol.reports import Kind

LEARN_EVERY = 3  # frames between fresh views of the target, and of what is beside it
LEARN_PROBABILITY = 0.95
SIZE_RATE = 0.3  # how far the size moves towards each match's
GUESS_PROBABILITY = 0.15  # an unlocked hypothesis that is this probable is a better guess than the prediction


class Auto(Method):
    def __init__(self, box: Box, width: int, height: int, windows: int) -> None:
        super().__init__(box, width, height, windows)
        self._planner, self._field = Planner(self), max(width, height)
        self._matcher: Matcher | None = None
        self._belief: Belief | None = None
        self._own_peak = 0.0  # the response of the target's peak
        self._followed = self._learned = 0  # frames since the pick, now and when the latest view was taken
        self._shape = 0j, 0.0, 1.0  # from the box's centre to the outline's, the orientation and the elongation
        self._frame = -1
        self._thumbnails: list[Thumbnail] = []  # of that frame
        self._peak_lists: list[tuple[bytes, PeakProbe]] = []

    def plan(self, situation: Situation) -> list[Program]:
        size = self._belief.size if self._belief else complex(self.box.width, self.box.height)
        if self._belief:
            thumbnails = self._planner.thumbnails(self._belief, situation, size)
        else:
            thumbnails = self._planner.first_thumbnails(
                situation.expected.position, size, first_steps(self.box, self._field)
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

    def _pick(self, situation: Situation) -> Measurement:
        match = object_at(situation.expected.position, self.box, self._thumbnails)
        if match is None:
            return Measurement(nothing_there=True)
        self._matcher, self._belief = Matcher(match.view), Belief(self._field, match, situation.time_s)
        self._own_peak = self._spots().learn(self._belief, match)
        return self._measurement(match, match.size, pick_probability(match))

    def _follow(self, belief: Belief, matcher: Matcher, situation: Situation) -> Measurement:
        time_s, expected, thumbnails = situation.time_s, situation.expected, self._thumbnails
        belief.move(situation.scene_shift(belief.time_s))
        self._followed += 1
        learning = self._followed - self._learned >= LEARN_EVERY
        matches = [] if learning or not belief.is_locked else self._plain_match(belief, matcher, expected.position)
        spots, peaks = None, []
        if not matches:
            matches = matcher.search_all(thumbnails)
            (spots := self._spots()).align(belief)
            peaks = spots.candidates(belief, self._own_peak, thumbnails, matches)
        likeliest = belief.update(time_s, expected, thumbnails, matches, peaks)
        near_prediction = GUESS_PROBABILITY / (1 + (2 * expected.sigma / (abs(belief.size) + 6)) ** 2)
        if likeliest is None or likeliest[1] < near_prediction:
            return Measurement()
        best, probability = likeliest
        if not (belief.is_locked and (match := best.match)):
            return Measurement(best.position, confidence=probability, guessed=True)
        blending = belief.blending(match) if is_point(belief.size) else 0.0
        self._resize(belief, matcher, match)
        if spots and learning and probability * (1 - blending / 4) > LEARN_PROBABILITY:
            self._learned, self._own_peak = self._followed, spots.learn(belief, match)
            matcher.remember(match._replace(size=belief.size).view)
        measurement = self._measurement(match, belief.size, probability)
        measurement.sigma += blending * abs(belief.size)
        measurement.earlier = best.sightings[:-1]
        return measurement

    def _plain_match(self, belief: Belief, matcher: Matcher, expected: complex) -> list[Match]:
        """Most frames show the target where it was expected, and as it was. Then the rest need not be searched."""
        part = self._thumbnails[0].about(expected, belief.size)
        found = matcher.search(part, 1) if part else []
        is_usual = found and found[0].score > max(belief.usual_score - STILL_DROP / 2, FIRST_SCORE)
        return found if is_usual and found[0].covers(expected) else []

    def _spots(self) -> Spots:
        return Spots(self._peak_lists, complex(self.width, self.height))

    def _resize(self, belief: Belief, matcher: Matcher, match: Match) -> None:
        """The first view was taken before the target's size was known, so it is soon taken again at a better step."""
        step, best_step = match.thumbnail.step, max(natural_step(belief.size), 1)
        if self._followed <= 2 * LEARN_EVERY and step == step_near(best_step) and step != matcher.first.step:
            if self.box.from_point:
                match = object_at(match.position, self.box, [match.thumbnail]) or match
            belief.size = match.size
            matcher.begin(match.view)
        else:
            belief.size += SIZE_RATE * min(best_step / step, 1) * (match.size - belief.size)

    def _measurement(self, match: Match, size: complex, probability: float) -> Measurement:
        offset, orientation_deg, elongation = self._shape
        if outline := outline_of(match):
            self._shape = outline.centre - match.position, outline.orientation_deg, outline.elongation
        else:
            self._shape = 0.8 * offset, orientation_deg, elongation
        offset, orientation_deg, elongation = self._shape
        return Measurement(
            position=match.position + offset,
            width=size.real,
            height=size.imag,
            confidence=probability,
            sigma=match.thumbnail.step * (0.5 if outline else 1.0),
            orientation_deg=orientation_deg,
            elongation=elongation,
            identified=True,
        )
