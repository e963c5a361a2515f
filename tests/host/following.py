"""Runs the tracker over rendered shots."""

from typing import NamedTuple

import cv2
import numpy as np

from theodolite.options import Options
from theodolite.run.library import Run
from theodolite_sim.scenes import FPS


class Followed(NamedTuple):
    run: Run
    estimates: list  # for each frame, one for each target
    shots: list

    @property
    def errors(self):
        """NaN while the target is out of sight."""
        found = np.array([complex(rows[0].x, rows[0].y) for rows in self.estimates])
        return found - [shot.position for shot in self.shots]

    @property
    def locked(self):
        return np.array([rows[0].locked for rows in self.estimates])

    @property
    def in_sight(self):
        return np.isfinite([shot.position for shot in self.shots])

    @property
    def on_target(self):
        return abs(self.errors) <= [max(*shot.box[2:], 6) / 2 for shot in self.shots]

    @property
    def held(self):
        """The share of frames that show the target in which it was locked."""
        return (self.on_target & self.locked)[self.in_sight].mean()


def follow(shots, *targets, **options):
    shots, chosen = list(shots), Options(**options)
    targets = targets or (() if chosen.acquire or chosen.template else [shots[0].box])
    run = Run(*shots[0].rgb.shape[1::-1], targets, chosen)
    return Followed(run, [run.step(shot.picture, n / FPS) for n, shot in enumerate(shots)], shots)


def brightest(picture):
    """Where a user would click on the brightest star."""
    return tuple(value + 0.5 for value in cv2.minMaxLoc(cv2.blur(picture.luma, (5, 5)))[3])
