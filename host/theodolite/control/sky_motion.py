"""A target's motion, filtered in azimuth and elevation and shown to its track in pixels."""

import copy
import math
from collections import deque
from typing import NamedTuple

from theodolite.control.chart import angles, direction, stretch
from theodolite.control.pose import Pose
from theodolite.motion import MotionFilter, Prediction
from theodolite.motion.blend import LinearQuadratic
from theodolite.motion.kalman import GATE_SIGMAS
from theodolite.motion.manoeuvre import Manoeuvre

GRAVITY = 9.80665
STRIDE_S = 0.01  # over which velocities are taken
LAUNCH_DOUBT = 0.15  # of the height that a cued launch has reached
LAUNCH_POINTS = 12
FADING_FRAMES, FADED = 10, 0.03  # how long a target may take to go behind something, and the confidence that it costs
MIN_REACH = 0.005  # of the field of view


class Launch(NamedTuple):
    """A climb from `pad`, straight up at a steady acceleration, since `start_s`."""

    start_s: float
    pad: complex
    climb: float  # the acceleration over the distance

    def place(self, time_s: float) -> complex:
        azimuth, elevation = angles(self.pad)
        rise = self.climb * max(time_s - self.start_s, 0) ** 2 / 2
        return direction(azimuth, math.degrees(math.atan(math.tan(math.radians(elevation)) + rise)))


class SkyMotion:
    """A `MotionFilter`. Each position is joined to the mount's pose at the time that its row was exposed.

    Predictions go back through the mount's commanded path, so the windows move as the mount does.
    """

    def __init__(self, pose: Pose, predictor: str, position: complex, sigma: float) -> None:
        self._pose, self._predictor = pose, predictor
        self.launch: Launch | None = None  # takes the filter's place until the target is seen again
        self.sightings = 0
        self.begin(0.0, position, sigma)

    def _sighted(self, stamp_s: float, pixel: complex, sigma: float) -> tuple[float, complex, float]:
        time_s = self._pose.exposed_s(stamp_s, pixel.imag)
        place = self._pose.to_sky(time_s, pixel)
        return time_s, place, self._blur(time_s, sigma) * stretch(place)

    def _blur(self, time_s: float, sigma: float) -> float:
        """In degrees: that of a pixel position, and that of the mount's steps."""
        steps = self._pose.station.mount.first.steps_per_deg
        return math.hypot(sigma * self._pose.lens(time_s).pixel_deg, 0.4 / steps if steps else 0)

    def _start(self, time_s: float, place: complex, sigma: float, velocity: complex) -> None:
        field = self._pose.lens(time_s).field_deg * stretch(place)
        paper = self._predictor == "paper"
        self._filter: MotionFilter = (
            LinearQuadratic(place, sigma, field) if paper else Manoeuvre(place, sigma, field, velocity)
        )
        self._filter.restart(time_s, place, sigma)
        self._earlier: deque[tuple[MotionFilter, float]] = deque(maxlen=FADING_FRAMES)

    def begin(self, stamp_s: float, position: complex, sigma: float) -> None:
        """Afresh, with a target that is taken to be still in the picture."""
        time_s, place, spread = self._sighted(stamp_s, position, sigma)
        self._start(time_s, place, spread, (place - self._pose.to_sky(time_s - STRIDE_S, position)) / STRIDE_S)
        self.last = stamp_s, position, sigma
        self.seen_s, self.seen_at = time_s, place

    def _expected(self, time_s: float) -> Prediction:
        if not self.launch:
            return self._filter.predict(time_s)
        place = self.launch.place(time_s)
        velocity = (self.launch.place(time_s + STRIDE_S) - place) / STRIDE_S
        return Prediction(place, velocity, LAUNCH_DOUBT * abs(place - self.launch.pad))

    def place(self, time_s: float) -> complex:
        return self._expected(time_s).position

    def predict(self, time_s: float) -> Prediction:
        pose = self._pose
        row = pose.height / 2
        for _ in range(2 if pose.station.camera.readout_s else 1):
            exposed_s = pose.exposed_s(time_s, row)
            place, velocity, sigma, _ = self._expected(exposed_s)
            pixel = pose.to_pixel(exposed_s, place)
            row = pixel.imag
        stride = pose.to_pixel(exposed_s + STRIDE_S, place + velocity * STRIDE_S) - pixel
        sigma = math.hypot(sigma / stretch(place), self._blur(exposed_s, 0)) / pose.lens(exposed_s).pixel_deg
        return Prediction(
            pixel, stride / STRIDE_S, min(sigma, pose.width), GATE_SIGMAS * sigma + MIN_REACH * pose.width
        )

    def gate(self, time_s: float, sigma: float) -> float:
        exposed_s = self._pose.exposed_s(time_s, self._pose.height / 2)
        expected = self._expected(exposed_s)
        scale = stretch(expected.position)
        reach = self._filter.gate(exposed_s, self._blur(exposed_s, sigma) * scale)
        return max(reach, 5 * expected.sigma) / scale / self._pose.lens(exposed_s).pixel_deg

    def correct(self, time_s: float, position: complex, sigma: float, confidence: float) -> bool:
        exposed_s, place, spread = self._sighted(time_s, position, sigma)
        if self.launch:
            self._lift_off(self.launch, exposed_s, place, spread)
        elif not self._filter.correct(exposed_s, place, spread, confidence):
            return False
        self._earlier.append((copy.copy(self._filter), confidence))
        self._note(time_s, position, sigma)
        return True

    def lose(self) -> None:
        """The middle of a target that is going behind something seems to slow down, so such fixes are taken back."""
        if len(self._earlier) == FADING_FRAMES and self._earlier[-1][1] < self._earlier[0][1] - FADED:
            self._filter = self._earlier[0][0]
        self._earlier.clear()

    def _note(self, stamp_s: float, position: complex, sigma: float) -> None:
        self.last, self.sightings = (stamp_s, position, sigma), self.sightings + 1
        self.seen_s, self.seen_at, _ = self._sighted(*self.last)

    def _lift_off(self, launch: Launch, time_s: float, place: complex, sigma: float) -> None:
        """Give the filter the climb that nobody saw: the steady acceleration from the pad to here."""
        self.launch, start_s = None, min(launch.start_s, time_s - STRIDE_S)
        self._start(start_s, launch.pad, sigma, 0j)
        for share in (n / LAUNCH_POINTS for n in range(1, LAUNCH_POINTS + 1)):
            point = start_s + share * (time_s - start_s), launch.pad + share**2 * (place - launch.pad), 2 * sigma
            if not self._filter.correct(*point, 1.0):
                self._filter.restart(*point)

    def restart(self, time_s: float, position: complex, sigma: float) -> None:
        if not self.sightings:
            self.begin(time_s, position, sigma)
            self.sightings = 1
        elif not self.correct(time_s, position, sigma, 1.0):
            self._filter.restart(*self._sighted(time_s, position, sigma))
            self._note(time_s, position, sigma)

    def control(self, shift: complex) -> None:
        stamp_s, position, sigma = self.last
        self._filter.control(self._sighted(stamp_s, position + shift, sigma)[1] - self.seen_at)
