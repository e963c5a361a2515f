"""A histogram of oriented gradients from one picture: followed near the prediction, sought over the whole frame."""

from theodolite.link.bodies import decode_cells
from theodolite.link.commander import Program
from theodolite.link.decoder import Report
from theodolite.methods.base import Measurement, Situation
from theodolite.methods.box import Box
from theodolite.methods.descriptor import Descriptor, descriptor_shape, gradient_probe
from theodolite.methods.pick_check import CheckedMethod
from theodolite.methods.probes import carrier
from theodolite.methods.states import State
from theodolite.methods.sweep import Sweep
from theodolite.motion.bounds import clamp

LEARN_RATE, LEARN_SCORE = 0.08, 0.35
SURE_SCORE = 0.5  # the score that counts as full confidence
FIRST_TRIES = 6  # near the pick, before the whole frame is searched


class Hog(CheckedMethod):
    def __init__(self, box: Box, width: int, height: int, windows: int) -> None:
        super().__init__(box, width, height, windows)
        self._model: Descriptor | None = None
        self._sweep: Sweep | None = None
        self._matches = 0

    def plan_following(self, situation: Situation) -> list[Program]:
        centre = situation.expected.position
        if self._model is None:
            probe = gradient_probe(centre, *descriptor_shape(self.box.width, self.box.height), colour=True)
            return [Program(carrier(situation), cells=probe)]
        never_matched = situation.state is State.ACQUISITION and self._matches > FIRST_TRIES
        if situation.state is not State.SEARCHING and not never_matched:
            self._sweep = None
            return [Program(carrier(situation), cells=self._model.probe(centre, self.windows, self.credit))]
        self._sweep = self._sweep or Sweep([self._model], self._model, self.width, self.height, self.windows, centre)
        self._sweep.windows = self.windows
        return self._sweep.plan()

    def follow(self, report: Report, program: Program, age: int, situation: Situation) -> Measurement | None:
        if self._sweep:
            self._sweep.observe(report, program)
            if not self._sweep.sightings:
                return Measurement() if program is situation.programs[-1] else None
            return self._found(self._sweep.sightings[-1].position, 1.0, identified=True)
        cells = decode_cells(report.body, program.cells)
        if self._model is None:
            if not cells.values.size:
                return Measurement()
            offset = situation.expected.position - cells.centre
            self._model = Descriptor(cells.values, program.cells.step, offset)
            return None  # that the model matches the picture it was taken from is no evidence
        if self._model.colour and not program.cells.colour:  # a tile of a sweep that has ended
            return None
        match = self._model.match(cells)
        self._matches += 1
        aligned = abs(match.position - situation.expected.position) < cells.pitch / 5  # or the model would slide off
        if match.sums is not None and match.score >= LEARN_SCORE and situation.strategy.learn and aligned:
            self._model.learn(match.sums, LEARN_RATE)
        return self._found(match.position, clamp(match.score / SURE_SCORE, 0, 1))

    def _found(self, position: complex, confidence: float, identified: bool = False) -> Measurement:
        sigma = self._model.step if self._model else 1
        return Measurement(position, self.box.width, self.box.height, confidence, sigma, identified=identified)
