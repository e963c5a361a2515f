"""All that `control` may know of a track."""

from enum import Enum, auto
from typing import NamedTuple

from theodolite.methods.base import Measurement
from theodolite.sky.chart import Path


class Status(Enum):
    HELD = auto()  # the target is being measured
    COASTING = auto()  # it is unseen, but its predicted path is still trusted
    CUED = auto()  # it is unseen, and expected on the cue's path
    SEARCHING = auto()  # it is not on the path, but may be near it
    LOST = auto()  # there is no target, or no idea where it is


class TrackStatement(NamedTuple):
    """Where target 0 is taken to be, and on what grounds."""

    status: Status
    path: Path | None = None  # None only if it is lost
    search_start_s: float = 0.0
    seen: Measurement | None = None  # its latest measurement, while that is steady enough to set the optics by
