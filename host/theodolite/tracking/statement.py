"""All that `control` may know of a track."""

from bisect import bisect_left
from collections.abc import Sequence
from enum import Enum, auto
from operator import attrgetter
from typing import NamedTuple

from theodolite.methods.base import Measurement
from theodolite.sky.chart import Path


class Status(Enum):
    HELD = auto()  # the target is being measured
    COASTING = auto()  # it is unseen, but its predicted path is still trusted
    CUED = auto()  # it is unseen, and expected on the cue's path
    SEARCHING = auto()  # it is not on the path, but may be near it
    LOST = auto()  # there is no target, or no idea where it is


class Sample(NamedTuple):
    """Where the target was measured in one frame, before the mount's pose is applied."""

    stamp_s: float
    position: complex
    sigma: float


def since(samples: Sequence[Sample], stamp_s: float) -> Sequence[Sample]:
    return samples[bisect_left(samples, stamp_s, key=attrgetter("stamp_s")) :]


class TrackStatement(NamedTuple):
    """Where target 0 is taken to be, and on what grounds."""

    status: Status
    path: Path | None = None  # None if it is lost, or if the mount has yet to be proved on it
    search_start_s: float = 0.0
    seen: Measurement | None = None  # its latest measurement, while that is steady enough to set the optics by
    samples: Sequence[Sample] = ()  # those of the last few seconds
