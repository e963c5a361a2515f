"""A target's motion, filtered in azimuth and elevation and shown to its track in pixels."""

import math
from collections import deque
from functools import lru_cache

from theodolite.motion import STRIDE_S, MotionFilter, Prediction, velocity_along
from theodolite.motion.blend import LinearQuadratic
from theodolite.motion.imm import ImmFilter
from theodolite.motion.kalman import GATE_SIGMAS
from theodolite.motion.orbit import Orbit
from theodolite.mounts.pose import Pose
from theodolite.sky.chart import Path, stretch
from theodolite.tracking.courses import FADING_S, FITS, Course, Launch, SkyPoint, trajectory
from theodolite.tracking.statement import Sample, since

MIN_REACH = 0.005  # of the field of view
FADING_LAG = 0.02  # likewise: a course that misses the last position by more is of a motion that has since changed
BLINK_S = 0.1  # after a shorter gap the filter goes on as it was
UNSEEN_POINTS = 12
SAMPLES_S, REPLAYED_S = 20.0, 0.5  # the first outlasts the slowest proving move


class SkyMotion:
    """A `MotionFilter`. Each position is joined to the mount's pose at the time that its row was exposed.

    Predictions go back through the mount's commanded path, so the windows move as the mount does.
    """

    def __init__(self, pose: Pose, predictor: str, position: complex, sigma: float) -> None:
        self._pose, self._predictor = pose, predictor
        self.course: Course | None = None  # takes the filter's place until the target is seen again
        self.samples: list[Sample] = []  # the measurements of the last few seconds, oldest first
        self._placed = self._course_fitted = False
        self._corrections = pose.corrections
        self.begin(0.0, position, sigma)

    def _sighted(self, stamp_s: float, pixel: complex, sigma: float) -> SkyPoint:
        time_s = self._pose.exposed_s(stamp_s, pixel.imag)
        place = self._pose.to_sky(time_s, pixel)
        return SkyPoint(time_s, place, self._blur(time_s, sigma) * stretch(place))

    def _blur(self, time_s: float, sigma: float) -> float:
        """Returns the standard deviation in degrees that a pixel position and the mount's pose give together."""
        steps = self._pose.station.mount.first.steps_per_deg
        return math.hypot(sigma * self._pose.lens(time_s).pixel_deg, 0.4 / steps if steps else 0, self._pose.doubt_deg)

    def _start(self, time_s: float, place: complex, sigma: float, velocity: complex) -> None:
        field = self._pose.lens(time_s).field_deg * stretch(place)
        paper = self._predictor == "paper"
        self._filter: MotionFilter = (
            LinearQuadratic(place, sigma, field) if paper else ImmFilter(place, sigma, field, velocity)
        )
        self._filter.restart(time_s, place, sigma)
        self._points: deque[SkyPoint] = deque()

    def begin(self, stamp_s: float, position: complex, sigma: float) -> None:
        """Starts afresh, with a target that is taken to be still in the picture."""
        time_s, place, spread = self._sighted(stamp_s, position, sigma)
        self._start(time_s, place, spread, (place - self._pose.to_sky(time_s - STRIDE_S, position)) / STRIDE_S)
        self.last = stamp_s, position, sigma
        self.begun_s, self.seen_s, self.seen_at = time_s, time_s, place

    def _catch_up(self) -> None:
        """When the pose has been corrected, the filter starts again from the latest samples as they now appear."""
        if self._corrections == self._pose.corrections:
            return
        self._corrections = self._pose.corrections
        if not self.samples:
            return
        first, *later = (
            self._sighted(*sample) for sample in since(self.samples, self.samples[-1].stamp_s - REPLAYED_S)
        )
        last = later[-1] if later else first
        self._start(*first, (last.place - first.place) / (last.time_s - first.time_s) if later else 0j)
        for point in later:
            if not self._filter.correct(*point, 1.0):
                self._filter.restart(*point)
        self._points.extend(later)
        self.seen_s, self.seen_at = last.time_s, last.place

    def _expected(self, time_s: float) -> Prediction:
        self._catch_up()
        if not self.course:
            return self._filter.predict(time_s)
        place = self.course.place(time_s)
        return Prediction(place, (self.course.place(time_s + STRIDE_S) - place) / STRIDE_S, self.course.sigma(time_s))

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
        return max(reach, GATE_SIGMAS * expected.sigma) / scale / self._pose.lens(exposed_s).pixel_deg

    def correct(self, time_s: float, position: complex, sigma: float, confidence: float) -> bool:
        self._catch_up()
        point, course = self._sighted(time_s, position, sigma), self.course
        self.course, self._course_fitted = None, False
        if course and point.time_s - max(self.seen_s, course.start_s) > BLINK_S:
            self._rejoin(course.through(point) if isinstance(course, Launch) else course, point)
        elif not self._filter.correct(*point, confidence):
            return False
        self._note(time_s, position, sigma, point)
        return True

    @property
    def in_orbit(self) -> bool:
        return isinstance(self._filter, Orbit)

    @property
    def velocity(self) -> complex:
        return self._filter.predict(self.seen_s).velocity

    def enter_orbit(self, path: Path) -> None:
        """From now on the target is taken to keep pace with `path`."""
        if self._predictor != "paper" and not self.in_orbit:
            self._filter = Orbit(lru_cache(16)(path), self.seen_s, self._filter.predict(self.seen_s))

    def coast(self) -> None:
        """Fits a course to the latest points, once for each gap. The paper's predictor and an orbit need none."""
        if not (self._course_fitted or self.course or self._predictor == "paper" or self.in_orbit):
            self.course = trajectory(self._points, FADING_LAG * self._pose.field_deg * stretch(self.seen_at))
        self._course_fitted = True

    def _note(self, stamp_s: float, position: complex, sigma: float, point: SkyPoint) -> None:
        self.last, self.seen_s, self.seen_at = (stamp_s, position, sigma), point.time_s, point.place
        self.samples.append(Sample(stamp_s, position, sigma))
        while self.samples[0].stamp_s < stamp_s - SAMPLES_S:
            del self.samples[0]
        self._points.append(point)
        while self._points[0].time_s < point.time_s - FITS[0][1] - FADING_S:
            self._points.popleft()

    def _rejoin(self, course: Course, point: SkyPoint) -> None:
        """Gives the filter the unseen part of the path: the course, bent by a steady acceleration to reach `point`."""
        start_s, miss = course.start_s, point.place - course.place(point.time_s)
        self._start(start_s, course.place(start_s), point.sigma, velocity_along(course.place, start_s))
        for share in (n / UNSEEN_POINTS for n in range(1, UNSEEN_POINTS + 1)):
            time_s = start_s + share * (point.time_s - start_s)
            unseen = time_s, course.place(time_s) + share**2 * miss, 2 * point.sigma
            if not self._filter.correct(*unseen, 1.0):
                self._filter.restart(*unseen)
        # Nobody saw when it left the course, so the further it strayed, the less sure are its speed and acceleration.
        if isinstance(self._filter, ImmFilter):
            speed = 2 * abs(miss) / (point.time_s - start_s)
            self._filter.widen(speed, 2 * speed / (point.time_s - start_s))

    def restart(self, time_s: float, position: complex, sigma: float) -> None:
        if not self._placed:
            self.begin(time_s, position, sigma)
            self._placed = True
        elif not self.correct(time_s, position, sigma, 1.0):
            point = self._sighted(time_s, position, sigma)
            self._filter.restart(*point)
            self._points.clear()
            self._note(time_s, position, sigma, point)
