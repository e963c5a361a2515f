"""The states of a track, and what each asks of a method. `tracking.machine` moves between them."""

from enum import Enum, auto
from typing import NamedTuple


class State(Enum):
    ACQUISITION = auto()
    TRACKING = auto()
    ABRUPT_CHANGE = auto()
    LEAVING = auto()
    COASTING = auto()
    SEARCHING = auto()


class Strategy(NamedTuple):
    """A state's output."""

    locked: bool  # measurements steer the filter and are claimed
    learn: bool  # the target's appearance is updated
    margin: float  # scales the room around the target in its window


STRATEGIES = {
    State.ACQUISITION: Strategy(locked=False, learn=True, margin=1.0),
    State.TRACKING: Strategy(locked=True, learn=True, margin=1.0),
    State.ABRUPT_CHANGE: Strategy(locked=True, learn=False, margin=1.3),
    State.LEAVING: Strategy(locked=True, learn=False, margin=1.3),
    State.COASTING: Strategy(locked=False, learn=False, margin=1.3),
    State.SEARCHING: Strategy(locked=False, learn=False, margin=2.0),
}
