"""Controls zoom, rotation and focus, as the paper's control processor did."""

import math

import numpy as np

from theodolite.methods.base import Measurement
from theodolite.motion.bounds import clamp
from theodolite.mounts import Optics
from theodolite.mounts.pose import ROTATOR_SIGNS, Pose, zoom_table
from theodolite.tracking.track import TURN_ELONGATION, zoom_wanted

ZOOM_START, ZOOM_DONE = math.log(1.5), math.log(1.1)  # of the target's size over the best
ZOOM_PACE = 0.3  # of the log of the field, a second: no faster than the methods learn a new size
MAX_OFF_CENTRE = 0.15  # of the picture's width; further out, zooming in might lose the target
ROTATOR_DEAD_DEG, ROTATOR_LEAD_DEG = 2.0, 10.0
FOCUS_STEP, MIN_FOCUS_STEP, MAX_FOCUS_STEP = 0.01, 0.002, 0.04
FOCUS_FRAMES, FOCUS_PATIENCE = 4, 90


class Autofocus:
    """Focuses by hill climbing: it goes on with longer steps while sharpness rises, and back with shorter ones
    if not.
    """

    def __init__(self, focus: float) -> None:
        self.goal = focus
        self._step, self._best, self._rises, self._waited = FOCUS_STEP, -math.inf, 0, 0
        self._sums: list[float] = []

    def take(self, sharpness: float, focus: float) -> None:
        self._waited += 1
        if abs(focus - self.goal) > MIN_FOCUS_STEP / 2 and self._waited < FOCUS_PATIENCE:
            return
        self._sums.append(sharpness)
        if len(self._sums) <= FOCUS_FRAMES:
            return
        level = sum(self._sums[1:])  # the first may have been exposed on the way
        self._rises = self._rises + 1 if level > self._best else 0
        size = abs(self._step) * (0.5 if not self._rises else 1.5 if self._rises > 2 else 1)
        onward = self._step if self._rises else -self._step
        if not 0 <= self.goal + math.copysign(MIN_FOCUS_STEP, onward) <= 1:
            onward = -onward
        self._step = math.copysign(clamp(size, MIN_FOCUS_STEP, MAX_FOCUS_STEP), onward)
        self.goal, self._best, self._sums, self._waited = clamp(self.goal + self._step, 0, 1), level, [], 0


class OpticsControl:
    def __init__(self, pose: Pose) -> None:
        self._pose, self._camera = pose, pose.station.camera
        self._goals = Optics()
        self._zooming = False
        self._autofocus: Autofocus | None = None

    def take_sharpness(self, sharpness: float) -> None:
        if self._pose.reading and (focus := self._pose.reading.optics.focus) is not None:
            self._autofocus = self._autofocus or Autofocus(focus)
            self._autofocus.take(sharpness, focus)

    def goals(self, now: Optics, elapsed_s: float, seen: Measurement | None, searching: bool) -> Optics:
        """Returns where the optics should go. `seen` is the target's measurement, while it is being tracked."""
        zoom, _, rotator = self._goals
        if self._camera.zoom_fields_deg and now.zoom is not None:
            zoom = self._zoom(now.zoom if zoom is None else zoom, elapsed_s, seen, searching)
        if now.rotator_deg is not None and seen and seen.elongation > TURN_ELONGATION:
            sign = ROTATOR_SIGNS[self._camera.rotator] * (-1 if self._camera.mirrored else 1)
            if abs(seen.orientation_deg) > ROTATOR_DEAD_DEG:
                rotator = (
                    now.rotator_deg + sign * clamp(seen.orientation_deg, -ROTATOR_LEAD_DEG, ROTATOR_LEAD_DEG)
                ) % 360
        self._goals = Optics(zoom, self._autofocus.goal if self._autofocus else None, rotator)
        return self._goals

    def _zoom(self, zoom: float, elapsed_s: float, seen: Measurement | None, searching: bool) -> float:
        pose, (positions, powers) = self._pose, zoom_table(self._camera)
        change = -math.inf if searching else 0.0
        if seen:
            change = math.log(zoom_wanted(seen, pose.width, pose.height))
            self._zooming = abs(change) > (ZOOM_DONE if self._zooming else ZOOM_START)
            off_centre = abs(seen.position - complex(pose.width, pose.height) / 2) > MAX_OFF_CENTRE * pose.width
            change *= self._zooming and not (off_centre and change > 0)
        pace = ZOOM_PACE * elapsed_s
        return float(np.interp(np.interp(zoom, positions, powers) + clamp(change, -pace, pace), powers, positions))
