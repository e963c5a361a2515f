"""When and where the target was last seen."""

import math
from dataclasses import dataclass

from theodolite.motion import Prediction

LOST_FRAMES = 4  # unseen for this long, it must be recognised and not merely followed
STALE_FRAMES = 6  # not clear of its background for this long, what is followed may be something else
PATIENCE_FRAMES = 50  # after this long, it may have changed a good deal


@dataclass
class History:
    held_at: complex
    carried_to: complex  # `held_at`, moved with the scenery since
    clear_at: complex
    expected: complex  # in the current frame
    frame: int = -1
    held_frame: int = -1
    clear_frame: int | None = None  # the latest in which it stood clear of its background
    steady: bool = False  # its motion was well predicted
    reach: float = math.inf  # how far from `expected` it can be

    @property
    def mounted(self) -> bool:
        """The picture's own motion is known, so there are no jerks to allow for."""
        return self.reach < math.inf

    def expect(self, frame: int, expected: Prediction) -> None:
        self.frame, self.expected, self.reach = frame, expected.position, expected.reach
        if self.mounted:
            self.held_at = self.carried_to = self.clear_at = self.expected

    @property
    def missed(self) -> int:
        return self.frame - self.held_frame

    @property
    def stale(self) -> int:
        """Frames since it was last beyond doubt. A target that never stands clear is so whenever it is held."""
        return self.missed if self.clear_frame is None else self.frame - self.clear_frame

    def distance(self, position: complex) -> float:
        """From the nearest of the places where it might be: on its course, still, or gone with the scenery."""
        return min(abs(position - place) for place in (self.expected, self.held_at, self.carried_to))
