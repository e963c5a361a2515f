"""One target's track. Its method's measurements go through the Moore machine, and then into the motion filter."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

from theodolite.link.commander import Program
from theodolite.link.decoder import Report
from theodolite.methods.base import Measurement, Method, Situation
from theodolite.methods.states import STRATEGIES, State
from theodolite.motion import MotionFilter, Prediction, Sighting
from theodolite.motion.bounds import clamp
from theodolite.tracking.courses import SteadyCourse
from theodolite.tracking.machine import TRANSITIONS, Input

SEEN_CONFIDENCE, SURE_CONFIDENCE, FADE = 0.35, 0.6, 0.35
OVERSIZE_FILL = 0.85
RESIZE_RATIO = 2.0
TURN_DEG, TURN_ELONGATION = 30.0, 2.5
STEADY_SIGHTINGS = 30
PICK_SLACK = 6  # pixels by which a hand may miss
STRAY_SHARE = 0.05  # of the picture's longer side
BEST_SIZE_SHARE = 0.1  # of the picture's shorter side


def zoom_wanted(seen: Measurement, width: int, height: int) -> float:
    """Returns the magnification that would bring a target to its most trackable size, in a picture of that size."""
    return BEST_SIZE_SHARE * min(width, height) / max(seen.width, seen.height, 1)


@dataclass(frozen=True)
class Estimate:
    """A target in one frame. The fields up to `locked` are a row of the CSV; the rest are the control outputs."""

    frame: int
    time_s: float
    target: int
    x: float
    y: float
    width: float
    height: float
    orientation_deg: float
    confidence: float
    state: str
    locked: bool
    dx: float  # pixels from the boresight
    dy: float
    zoom: float  # the factor that would bring the target to its most trackable size
    rotation_deg: float  # the clockwise turn of the picture that would stand the target upright
    azimuth_deg: float = math.nan  # with a mount
    elevation_deg: float = math.nan

    def __eq__(self, other: object) -> bool:
        """Unknown values match. A dataclass's own comparison would tell them apart."""
        return isinstance(other, Estimate) and vars(self) == vars(other)

    @classmethod
    def unknown(cls, frame: int, time_s: float, target: int) -> Self:
        """Returns the row for a target that has not been acquired."""
        nan, state = math.nan, State.ACQUISITION.name.lower()
        return cls(frame, time_s, target, nan, nan, nan, nan, nan, 0.0, state, False, nan, nan, 1.0, 0.0)


SceneShift = Callable[[complex, float, float], complex]  # of the scenery at a pixel, to one time from another


def _fixed_camera(pixel: complex, time_s: float, since_s: float) -> complex:
    return 0j


class TargetTrack:
    def __init__(self, method: Method, motion: MotionFilter, scene_shift: SceneShift | None = None) -> None:
        self.method, self.motion, self._scene_shift = method, motion, scene_shift or _fixed_camera
        self.nothing_there = False  # the pick was of no object
        self.state = State.ACQUISITION
        self._held = Measurement(method.box.centre, method.box.width, method.box.height)  # the latest that was taken
        self._held_frame = self._measured_frame = -1
        self._confidence = 0.0
        self._guess = -1, 0j
        self._sightings = deque[Sighting](maxlen=STEADY_SIGHTINGS)
        self._course: SteadyCourse | None = None  # through those, fitted once for each gap

    @property
    def held(self) -> Measurement:
        return self._held

    @property
    def confidence(self) -> float:
        """The confidence of the latest measurement."""
        return self._confidence

    @property
    def has_locked(self) -> bool:
        return self._held_frame >= 0

    def covers(self, position: complex, time_s: float) -> bool:
        """Whether a place in a recent frame is on the target."""
        offset = position - self.motion.predict(time_s).position
        return (
            abs(offset.real) <= self._held.width / 2 + PICK_SLACK
            and abs(offset.imag) <= self._held.height / 2 + PICK_SLACK
        )

    @property
    def missed(self) -> int:
        """The number of frames that were measured without a lock, since the target was last locked."""
        return self._measured_frame - self._held_frame

    def situation(self, time_s: float, frame_s: float) -> Situation:
        expected = self.motion.predict(time_s)
        if self.missed and math.isinf(expected.reach):
            expected = self._unseen(expected, time_s)
        # Beyond the edge there is nothing to see, so a lost target is awaited where it left.
        x, y = expected.position.real, expected.position.imag
        inside = complex(clamp(x, 0, self.method.width), clamp(y, 0, self.method.height))
        return Situation(
            expected._replace(position=inside), self.state, frame_s, time_s, partial(self._scene_shift, inside, time_s)
        )

    def _unseen(self, expected: Prediction, time_s: float) -> Prediction:
        """Returns where a target that is filtered in pixels is, while it is unseen."""
        if len(self._sightings) > STEADY_SIGHTINGS / 3:
            self._course = self._course or SteadyCourse(self._sightings)
            expected = min(expected, self._course.predict(time_s), key=lambda each: each.sigma)
        # It is taken to have gone on only as far as its course was sure.
        travel = expected.position - self._held.position
        trust = abs(travel) ** 2 / (abs(travel) ** 2 + expected.sigma**2)
        return Prediction(self._held.position + trust * travel, trust * expected.velocity, expected.sigma)

    def observe(self, report: Report, programs: Sequence[Program], age: int, frame_s: float) -> None:
        """Takes a report. `programs` are those of this track's windows."""
        situation = self.situation(report.time_s, frame_s)._replace(programs=programs)
        measurement = self.method.observe(report, programs[report.window % len(programs)], age, situation)
        if measurement is None or report.frame <= self._measured_frame:
            return
        self._guess = report.frame if measurement.guessed else -1, measurement.position
        self.nothing_there = measurement.nothing_there
        seen = self._quantise(measurement, situation, report.time_s)
        self._measured_frame, self._confidence = report.frame, measurement.confidence
        self.state = TRANSITIONS[self.state][seen]
        locked = STRATEGIES[self.state].locked
        is_target = locked or (measurement.identified and measurement.guessed)  # a part of it still shows its course
        for sighting in measurement.earlier if is_target else ():
            if not self.motion.correct(*sighting, 2 * measurement.sigma, 1.0):
                self.motion.restart(*sighting, 2 * measurement.sigma)
        if is_target or (Input.STRAYED in seen and Input.SURE in seen):
            # A stray measurement is offered too: the filter refuses it, but learns that the target may be turning.
            taken = self.motion.correct(report.time_s, measurement.position, measurement.sigma, measurement.confidence)
            if is_target and not taken:
                self.motion.restart(report.time_s, measurement.position, measurement.sigma)
        if locked:
            self._held, self._held_frame, self._course = measurement, report.frame, None
            self._sightings.append(Sighting(report.time_s, measurement.position))

    def _quantise(self, now: Measurement, situation: Situation, time_s: float) -> Input:
        held, expected, width, height = self._held, situation.expected, self.method.width, self.method.height
        seen = now.confidence >= SEEN_CONFIDENCE and not now.guessed
        if seen:
            strayed = not now.identified and abs(now.position - expected.position) > self.motion.gate(time_s, now.sigma)
        else:
            strayed = expected.sigma > STRAY_SHARE * max(width, height)
        where, extent = (now.position, now) if seen else (expected.position, held)
        clearance = min(
            min(where.real, width - where.real) - extent.width / 2,
            min(where.imag, height - where.imag) - extent.height / 2,
        )
        growth = (math.hypot(now.width, now.height) + 2) / (math.hypot(held.width, held.height) + 2)
        turn = abs((now.orientation_deg - held.orientation_deg + 90) % 180 - 90)
        return Input(
            Input.SEEN.value * seen
            | Input.SURE.value * (now.confidence >= SURE_CONFIDENCE)
            | Input.OVERSIZE.value * (now.fill > OVERSIZE_FILL and self.state is not State.ACQUISITION)
            | Input.TURNED.value * (turn > TURN_DEG and min(now.elongation, held.elongation) > TURN_ELONGATION)
            | Input.AT_EDGE.value * (clearance < 0.5)
            | Input.STRAYED.value * strayed
            | Input.RESIZED.value * (not 1 / RESIZE_RATIO < growth < RESIZE_RATIO)
            | Input.FADED.value * (now.confidence < self._confidence - FADE)
        )

    def estimate(self, frame: int, time_s: float, target: int) -> Estimate:
        held, locked = self._held, self._held_frame == frame
        if locked:
            position = held.position
        elif self._guess[0] == frame:
            position = self._guess[1]
        else:
            position = self.situation(time_s, 0).expected.position
        offset = position - complex(self.method.width, self.method.height) / 2
        return Estimate(
            frame=frame,
            time_s=time_s,
            target=target,
            x=position.real,
            y=position.imag,
            width=held.width,
            height=held.height,
            orientation_deg=held.orientation_deg,
            confidence=self._confidence if self._measured_frame == frame else 0.0,
            state=self.state.name.lower(),
            locked=locked,
            dx=offset.real,
            dy=offset.imag,
            zoom=zoom_wanted(held, self.method.width, self.method.height) if self.state is State.TRACKING else 1.0,
            rotation_deg=-held.orientation_deg if self.state is State.TRACKING else 0.0,
        )
