"""Chooses the path for the boresight: the target's own, or a search spiral around it."""

import cmath
import math

from theodolite.sky.chart import Path, stretch
from theodolite.tracking.statement import Status, TrackStatement

PITCH = 0.5  # fields of view between the turns of the spiral
SPEED = 1.0  # fields of view a second, along it
LAP_S = 10.0  # then it starts again from the middle


def spiral(path: Path, start_s: float, field_deg: float) -> Path:
    """Winds outwards from `path`, and moves along with it."""

    def place(time_s: float) -> complex:
        angle = math.sqrt(2 * math.tau * SPEED / PITCH * (max(time_s - start_s, 0) % LAP_S))
        centre = path(time_s)
        return centre + cmath.rect(PITCH * angle / math.tau * field_deg * stretch(centre), angle)

    return place


def aim(track: TrackStatement, field_deg: float) -> Path | None:
    """Returns None if there is nowhere to go."""
    if track.path and track.status is Status.SEARCHING:
        return spiral(track.path, track.search_start_s, field_deg)
    return track.path
