"""Window control in clutter: how much of the usual room a window leaves around its target."""

from theodolite.methods.states import STRATEGIES, State

TIGHTEN, LEAST = 0.7, 0.4  # the factor for each crowded frame, and the smallest share
LOOSEN, LOOSEN_LOST = 0.01, 0.05  # the share that comes back in each frame


class Leeway:
    """Histograms cannot tell a target from a neighbour of the same levels, so the window draws back from one."""

    def __init__(self) -> None:
        self.share = 1.0  # of the usual room and border
        self.crowded = False

    def update(self, crowded: bool, state: State) -> None:
        self.crowded = crowded
        if crowded and state is not State.SEARCHING:
            self.share = max(TIGHTEN * self.share, LEAST)
        else:
            self.share = min(self.share + (LOOSEN if STRATEGIES[state].locked else LOOSEN_LOST), 1)
