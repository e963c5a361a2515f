"""The interface between a track and the method that measures its target."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from theodolite.link.commander import Program
from theodolite.link.decoder import Report
from theodolite.methods.box import Box
from theodolite.methods.states import STRATEGIES, State, Strategy
from theodolite.motion import Prediction, Sighting
from theodolite_hdl.protocol.registers import Settings


@dataclass
class Measurement:
    """What one frame showed. Confidence 0 says that the method looked and found nothing."""

    position: complex = 0j
    width: float = 0.0
    height: float = 0.0
    confidence: float = 0.0
    sigma: float = 1.0  # pixels
    orientation_deg: float = 0.0
    elongation: float = 1.0  # length over breadth
    fill: float = 0.0  # the share of its window that the target took
    guessed: bool = False  # nothing was found, but `position` is a better guess than the prediction
    identified: bool = False  # it is the target by its looks, wherever the filter expected it
    earlier: Sequence[Sighting] = ()  # where it was seen, though not locked, in the frames just before
    nothing_there: bool = False  # the user pointed at no object, so there is nothing to follow


class Situation(NamedTuple):
    """The track's belief about one frame: that of a report, or that of the commit being made."""

    expected: Prediction
    state: State
    frame_s: float  # the measured time between frames
    time_s: float
    scene_shift: Callable[[float], complex]  # how far the mount has moved the scenery in the picture since a time
    programs: Sequence[Program] = ()  # all that the method had running in a report's frame

    @property
    def strategy(self) -> Strategy:
        return STRATEGIES[self.state]


class Method(ABC):
    """Follows one target with `windows` of the device's windows, in a picture of `width` by `height`.

    `windows` changes when a second target comes or goes. `credit` is what all windows' reports may cost in a frame.
    """

    credit = Settings.credit
    picked_s: float | None = None  # the time of the frame that `box` is in, if a user gave it during the run

    def __init__(self, box: Box, width: int, height: int, windows: int) -> None:
        self.box, self.width, self.height, self.windows = box, width, height, windows

    @abstractmethod
    def plan(self, situation: Situation) -> list[Program]:
        """Returns at most `windows` programs, which say what the device should measure in a coming frame."""

    @abstractmethod
    def observe(self, report: Report, program: Program, age: int, situation: Situation) -> Measurement | None:
        """Takes a report made under one of its programs, `age` frames old. Returns None if it gives no measurement."""

    def early_position(self, report: Report, program: Program, situation: Situation) -> complex | None:
        """Returns where an urgent report shows the target, before its frame is complete. It must change nothing."""
        return None
