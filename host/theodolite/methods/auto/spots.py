"""The gateware's peaks, followed from frame to frame, so that known clutter is not taken for the target."""

import numpy as np
from numpy.typing import NDArray

from theodolite.link.bodies import Cells, Peaks

FORGET_FRAMES, MAX_SPOTS = 30, 96
SAME_RATIO = 1.8
MIN_VOTES, MAX_SHIFT = 4, 80

SPOT = np.dtype([("position", complex), ("response", float), ("seen", int), ("sightings", int), ("beside", int), ("refused", int), ("refusals", int), ("step", int), ("evidence", float)])


class Spots:
    """`beside` counts the frames in which a spot was seen while the target was elsewhere; `refused` is the frame
    in which a chip last showed that it was not the target."""

    def __init__(self) -> None:
        self.all = np.zeros(0, SPOT)
        self.shift = 0j  # of the scenery in the latest frame, where there was enough to tell
        self._frame = -1

    @property
    def current(self) -> NDArray[np.bool_]:
        return self.all["seen"] == self._frame

    def update(self, frame: int, reports: list[Peaks]) -> None:
        steps = np.concatenate([np.full(len(each.positions), each.step) for each in reports])
        tolerance = 1 + 1.5 * reports[0].step
        positions = np.concatenate([each.positions for each in reports])
        responses = np.concatenate([each.responses for each in reports])
        distinct = ~np.tril(abs(positions[:, None] - positions) <= tolerance, -1).any(axis=1)
        positions, responses, steps = positions[distinct], responses[distinct], steps[distinct]
        self.shift = self._common_shift(positions, responses, tolerance)
        old = self.all[self.all["seen"] > frame - FORGET_FRAMES][:MAX_SPOTS]
        old["position"] += self.shift
        new = np.zeros(len(positions), SPOT)
        new["refused"] = -FORGET_FRAMES
        if len(old) and len(new):
            distances = abs(positions[:, None] - old["position"])
            ratios = responses[:, None] / old["response"]
            distances[(ratios < 1 / SAME_RATIO) | (ratios > SAME_RATIO)] = np.inf
            nearest = distances.argmin(axis=1)
            known = distances.min(axis=1) <= 1.5 * tolerance
            new[known] = old[nearest[known]]
            old = np.delete(old, nearest[known])
        new["position"], new["response"], new["seen"] = positions, responses, frame
        new["step"] = steps
        new["sightings"] += 1
        self.all, self._frame = np.concatenate([new, old]), frame

    def _common_shift(self, positions: NDArray, responses: NDArray, tolerance: float) -> complex:
        before = self.all[self.current]
        if min(len(before), len(positions)) < MIN_VOTES:
            return 0j
        shifts, ratios = positions[:, None] - before["position"], responses[:, None] / before["response"]
        shifts = shifts[(ratios > 0.7) & (ratios < 1.4) & (abs(shifts) < MAX_SHIFT)]
        if len(shifts) < MIN_VOTES:
            return 0j
        near = abs(shifts - self.shift) <= tolerance
        if near.sum() < len(positions) / 2:
            agree = abs(shifts[:, None] - shifts) <= tolerance
            near = agree[agree.sum(axis=1).argmax()]
        return complex(shifts[near].mean()) if near.sum() >= max(MIN_VOTES, len(positions) / 4) else 0j

    def inside(self, chip: Cells, margin: float = 0.0) -> NDArray[np.bool_]:
        half = complex(*chip.values.shape[::-1]) * chip.pitch / 2
        offsets = self.all["position"] - chip.corner - half
        return (abs(offsets.real) <= half.real - margin) & (abs(offsets.imag) <= half.imag - margin)

    def near(self, position: complex, reach: float) -> NDArray[np.bool_]:
        return abs(self.all["position"] - position) <= reach
