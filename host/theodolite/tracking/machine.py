"""The tracker's Moore machine: a look-up table from state and an 8-bit input to the next state."""

from enum import IntFlag, auto

from theodolite.methods.states import State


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
