"""What the belief reasons about: things that might be the target, and how surely their places are known."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from theodolite.methods.auto.matcher import Match
from theodolite.motion import Sighting

POSITION_SIGMA = 0.08  # of a match, in target sizes
POINT_PIXELS = 9  # a target that is smaller than this has no shape, and is known only by its contrast


class Candidate(NamedTuple):
    """A match or a peak in the latest frame."""

    position: complex
    others: float  # for each square pixel, the number of other things that look as much like the target
    match: Match | None = None


@dataclass(frozen=True)
class Hypothesis:
    position: complex
    origin: complex  # the place in the scenery where it was first seen
    velocity: complex  # against the scenery, in pixels a second
    speed_sigma: float
    odds: float
    sightings: tuple[Sighting, ...]  # the latest few
    match: Match | None = None  # in the latest frame
    looks: float = 0.0  # how many thumbnails have shown it standing still
    surge: complex = 0j  # the part of its velocity that is only a guess, until it is seen again


def student(miss: complex, scale: float) -> float:
    """Student's t with two degrees of freedom, in the plane, as a share of its summit."""
    return (1 + abs(miss) ** 2 / (2 * scale**2)) ** -2


def nearest_guess(hypothesis: Hypothesis, position: complex, time_s: float) -> Hypothesis:
    """It may have got off its course by one jump, at a steady speed, or by gathering speed. Which fits `position`?"""
    if not (surge := hypothesis.surge):
        return hypothesis
    stride = surge * (time_s - hypothesis.sightings[-1].time_s)
    sign = min((-1, 0, 1), key=lambda sign: abs(hypothesis.position + sign * stride - position))
    return replace(
        hypothesis,
        position=hypothesis.position + sign * stride,
        velocity=hypothesis.velocity + sign * surge,
        speed_sigma=hypothesis.speed_sigma - abs(surge) / 2,
    )


def is_point(size: complex) -> bool:
    return abs(size) < POINT_PIXELS


def position_sigma(size: complex) -> float:
    return 1 + POSITION_SIGMA * abs(size)
