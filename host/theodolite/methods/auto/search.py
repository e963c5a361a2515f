"""Finds the best match in a thumbnail, and says by how much it passes or fails."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from theodolite.link.bodies import Cells
from theodolite.methods.auto.candidates import CROWD_DOUBT, Candidates
from theodolite.methods.auto.history import LOST_FRAMES, PATIENCE_FRAMES, History
from theodolite.methods.auto.target import Look, Target
from theodolite.methods.probes import vertex

# Thresholds lie below the target's usual similarity: far below to stay on it, just below to find it again.
HOLD_DROP, MIN_HOLD = 0.42, 0.26
MAX_REGAIN_DROP, REGAIN_DROP, REGAIN_SLOPE, MIN_REGAIN, RELAX = 0.18, 0.03, 2.5, 0.5, 0.003
RECOGNISE, MOUNTED_REGAIN_DROP = 0.6, 0.33

MIN_NEAR, MAX_NEAR = 2.0, 6.0  # pixels, besides a share of the target's size
REACH_GROWTH = 0.5  # pixels a frame
UNCLEAR_DOUBT = 0.06
ASTRAY_DOUBTS = 0.4, 0.1  # for a spot, and for a shape
PULL = 0.4  # among matches that pass, nearness counts this much
REMOTE_DOUBT, BYSTANDER_DOUBT, REFUSAL_DOUBT, UNPEAKED_DOUBT = 0.075, 0.25, 0.025, 0.2


class Verdict(NamedTuple):
    margin: float  # at least 0 if `look` is to be taken for the target
    look: Look


def _reach(target: Target, history: History) -> float:
    return history.reach + target.span / 4


def astray(target: Target, history: History, position: complex) -> bool:
    """It cannot have got there, unless the mount is not where it says."""
    return history.distance(position) > _reach(target, history)


def _remoteness(target: Target, history: History, position: complex) -> float:
    if history.mounted and not astray(target, history, position):
        return 0.0
    return ASTRAY_DOUBTS[not target.is_spot] * history.mounted + REMOTE_DOUBT * math.log1p(
        (history.distance(position) / (30 + target.span + REACH_GROWTH * history.stale)) ** 2
    )


def _thresholds(target: Target, history: History) -> tuple[float, float]:
    hold = max(target.quality - HOLD_DROP, MIN_HOLD)
    drop = min(REGAIN_DROP + REGAIN_SLOPE * (1 - target.quality), MAX_REGAIN_DROP)
    if history.mounted:  # a shape on its course needs less proof; a spot is never let off, as the sky is full of them
        return hold, max(target.quality - (drop if target.is_spot else MOUNTED_REGAIN_DROP), MIN_REGAIN)
    drop += RELAX * max(history.missed - PATIENCE_FRAMES, 0)
    return hold, max(target.quality - drop, MIN_REGAIN, hold + 0.15)


def search(thumbnail: Cells, target: Target, history: History, candidates: Candidates, sigma: float) -> Verdict:
    """At the target's present size and contrast."""
    scene = target.scene(thumbnail)
    similarity, shape = target.match(scene)
    rows, columns = (np.arange(side, dtype=np.float32) for side in similarity.shape)

    def squared_distances(position: complex) -> np.ndarray:
        index = scene.to_index(position)
        return ((columns - index.real) ** 2 + (rows[:, None] - index.imag) ** 2) * scene.zoom**2

    near = min(2 * sigma, MAX_NEAR + 0.3 * target.span) + MIN_NEAR + 0.25 * target.span
    far = squared_distances(history.expected) / near**2
    hold, regain = _thresholds(target, history)
    needed = hold + (regain - hold) * np.maximum(far / (far + 2), min((history.missed - 1) / LOST_FRAMES, 1))
    refusals = REFUSAL_DOUBT * np.minimum(candidates.all["refusals"], 4) * (history.missed > 1)
    doubts = np.where(candidates.bystanders, BYSTANDER_DOUBT, refusals) * candidates.inside(thumbnail)
    for n in np.flatnonzero(doubts):
        reach = 2 * scene.zoom + 1.5 * target.peak_step
        needed[squared_distances(complex(candidates.all["position"][n])) < reach**2] += doubts[n]

    bar = needed
    if history.mounted:
        bar = needed + np.float32(ASTRAY_DOUBTS[not target.is_spot]) * (far * near**2 > _reach(target, history) ** 2)
    _, _, _, (x, y) = cv2.minMaxLoc(similarity - np.where(similarity > bar, PULL, 1) * bar)
    index = complex(x, y)
    if 0 < x < len(columns) - 1 and 0 < y < len(rows) - 1:
        index += complex(vertex(*similarity[y, x - 1 : x + 2].tolist()), vertex(*similarity[y - 1 : y + 2, x].tolist()))
    look = target.look(scene, index, float(similarity[y, x]), float(shape[y, x]))
    margin = look.similarity - float(needed[y, x]) - _remoteness(target, history, look.position)
    if far[y, x] > 2 or history.missed > LOST_FRAMES:
        margin -= CROWD_DOUBT * candidates.crowding(look) + UNCLEAR_DOUBT * target.clear * (not look.outline)
    if target.is_spot and candidates.response and far[y, x] > 2:
        # Any speck has a spot's shape, so one off the course must have its strength too.
        ratios = (
            candidates.all["response"][candidates.near(look.position, 2 + 2 * target.peak_step)] / candidates.response
        )
        margin -= UNPEAKED_DOUBT * (ratios.max(initial=0) < 0.45)
    return Verdict(margin, look)


def recognise(thumbnail: Cells, seed: complex, target: Target, history: History) -> Verdict | None:
    """Whatever stands clear at `seed`, at its own size and contrast."""
    look = target.recognise(thumbnail, seed, history.stale / PATIENCE_FRAMES)
    return look and Verdict(look.similarity - RECOGNISE - _remoteness(target, history, look.position), look)
