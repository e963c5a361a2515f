"""The gateware's peaks, followed from frame to frame, so that known scenery can be told from what is new."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from theodolite.link.bodies import Cells, Peaks

FORGET_FRAMES, MAX_SPOTS = 30, 96
SAME_RATIO = 1.8  # of one spot's responses in two frames
MIN_VOTES, MAX_SHIFT = 4, 80

SPOT = np.dtype(
    [
        ("position", complex),
        ("response", float),
        ("step", int),  # of the probe that saw it
        ("seen", int),  # the latest frame that showed it
        ("sightings", int),
        ("beside", int),  # frames in which the target was seen elsewhere
        ("refused", int),  # the latest frame in which a thumbnail showed that it was not the target
        ("refusals", int),
        ("evidence", float),  # gathered from thumbnails in which it nearly was
    ]
)
_WHOLE = np.dtype((np.void, SPOT.itemsize))  # NumPy copies these at once, and records field by field


def tolerance(step: int) -> float:
    """Returns how far apart two peaks of one object may be."""
    return 1 + 1.5 * step


class Spots:
    def __init__(self) -> None:
        self.all = np.zeros(0, SPOT)
        self.shift = 0j  # of the scenery in the latest frame, where there was enough of it to tell
        self.frame = -1

    def seen_within(self, frames: int = 0) -> NDArray[np.bool_]:
        return self.all["seen"] >= self.frame - frames

    def near(self, position: complex, reach: float) -> NDArray[np.bool_]:
        return abs(self.all["position"] - position) <= reach

    def inside(self, thumbnail: Cells, margin_squares: float = 0.0) -> NDArray[np.bool_]:
        half = complex(*thumbnail.values.shape[::-1]) / 2
        offsets = (self.all["position"] - thumbnail.corner) / thumbnail.pitch - half
        return (abs(offsets.real) <= half.real - margin_squares) & (abs(offsets.imag) <= half.imag - margin_squares)

    def update(self, frame: int, reports: Sequence[Peaks]) -> None:
        reach = tolerance(reports[0].step)
        positions = np.concatenate([each.positions for each in reports])
        responses = np.concatenate([each.responses for each in reports])
        steps = np.concatenate([np.full(len(each.positions), each.step) for each in reports])
        order = np.arange(len(positions))
        distinct = ~((abs(positions[:, None] - positions) <= reach) & (order[:, None] > order)).any(axis=1)
        positions, responses, steps = positions[distinct], responses[distinct], steps[distinct]
        self.shift = self._common_shift(positions, responses, reach)

        old = self.all.compress(self.all["seen"] > frame - FORGET_FRAMES)[:MAX_SPOTS]
        old["position"] += self.shift
        new = np.zeros(len(positions), SPOT)
        new["refused"] = -FORGET_FRAMES
        unmatched = np.ones(len(old), bool)
        if len(old) and len(new):
            distances, ratios = abs(positions[:, None] - old["position"]), responses[:, None] / old["response"]
            distances[(ratios < 1 / SAME_RATIO) | (ratios > SAME_RATIO)] = np.inf
            nearest, known = distances.argmin(axis=1), distances.min(axis=1) <= 1.5 * reach
            new.view(_WHOLE)[known] = old.view(_WHOLE)[nearest[known]]
            unmatched[nearest[known]] = False
        new["position"], new["response"], new["step"], new["seen"] = positions, responses, steps, frame
        new["sightings"] += 1
        self.all, self.frame = np.concatenate([new.view(_WHOLE), old.view(_WHOLE)[unmatched]]).view(SPOT), frame

    def _common_shift(self, positions: NDArray, responses: NDArray, reach: float) -> complex:
        """Finds how far the whole picture has moved, by a vote of every pair of similar spots in the two frames."""
        before = self.all.compress(self.seen_within())
        if min(len(before), len(positions)) < MIN_VOTES:
            return 0j
        shifts, ratios = positions[:, None] - before["position"], responses[:, None] / before["response"]
        shifts = shifts[(ratios > 0.7) & (ratios < 1.4) & (abs(shifts) < MAX_SHIFT)]
        if len(shifts) < MIN_VOTES:
            return 0j
        agreeing = abs(shifts - self.shift) <= reach
        if agreeing.sum() < len(positions) / 2:
            agree = abs(shifts[:, None] - shifts) <= reach
            agreeing = agree[agree.sum(axis=1).argmax()]
        return complex(shifts[agreeing].mean()) if agreeing.sum() >= max(MIN_VOTES, len(positions) / 4) else 0j
