"""The tracker's Moore machine: a look-up table from state and an 8-bit input to the next state."""

from enum import Enum, IntFlag, auto
from typing import NamedTuple


class State(Enum):
    ACQUISITION = auto()
    TRACKING = auto()
    ABRUPT_CHANGE = auto()
    LEAVING = auto()
    COASTING = auto()
    SEARCHING = auto()


class Input(IntFlag):
    """The paper's seven measures of trackability, in eight bits."""

    SEEN = auto()  # confidence is at least low...
    SURE = auto()  # ...or high
    OVERSIZE = auto()  # the target fills its window
    TURNED = auto()  # its orientation has jumped
    AT_EDGE = auto()  # it is, or should be, at the picture's edge
    STRAYED = auto()  # it is outside the gate or, if unseen, could by now be outside its window
    RESIZED = auto()
    FADED = auto()  # confidence has dropped sharply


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


def _next_state(state: State, seen: Input) -> State:
    lost = state in (State.COASTING, State.SEARCHING)
    credible = Input.SEEN in seen and not seen & (Input.OVERSIZE | Input.STRAYED)
    if not credible or (state is State.SEARCHING and Input.SURE not in seen):
        if state in (State.ACQUISITION, State.SEARCHING):
            return state
        # Lost at the edge, it has left the picture: there is no point in waiting where it was.
        gone = state is State.LEAVING or (lost and Input.STRAYED in seen and Input.SEEN not in seen)
        return State.SEARCHING if gone else State.COASTING
    if Input.AT_EDGE in seen:
        return State.LEAVING
    if state is not State.ACQUISITION and (lost or seen & (Input.TURNED | Input.RESIZED | Input.FADED)):
        return State.ABRUPT_CHANGE
    return State.TRACKING


TRANSITIONS = {state: tuple(_next_state(state, Input(bits)) for bits in range(256)) for state in State}
