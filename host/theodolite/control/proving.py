"""The proving move: a small figure that the mount draws before it first follows anything.

Nothing that the picture shows can change the move once it has begun, so it cannot run away however the mount is wired.
"""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from theodolite.mounts.axis_path import AxisPath
from theodolite.mounts.pose import Pose
from theodolite.sky import Pair
from theodolite.sky.chart import nearest_turn
from theodolite.tracking.statement import Sample

# Each axis's direction in each leg. The two differ at every shift in time, so a delay cannot pass for a swap.
LEGS = (1, 1), (0, -1), (-1, -1), (-1, 0), (0, 1), (1, 0)
SIZES = 0.032, 0.07, 0.14  # of the field, in a leg of each attempt
LEG_FRAMES, LEG_READINGS, MIN_LEG_S = 4, 0.6, 0.065  # so slow that a target is held even if it goes the wrong way
MIN_STEPS = 6
WATCH_SAMPLES, WATCH_S = 3, 0.045
STILL, SLOW = 0.02, 0.1  # of the field, that a target goes during the move; a slow one is not kept pace with
SAME_PACE = 0.5  # of a cue's, within which a target's pace is taken to be the cue's
FAR = 0.5  # of the field; a mount that has kept pace so far is judged before its move has ended
MAX_BOOST = 4.0  # of the first axis's move, as it nears its pole and hardly moves the picture


def _lowest_rate(path: AxisPath) -> float:
    return min([*path.axis.rates_deg_s, *(low for low, _ in path.offered)], default=0.0)


def _pace(pose: Pose, samples: Sequence[Sample]) -> Pair:
    """Returns the axes' rates that would keep the target still in the picture."""
    times = np.array([pose.exposed_s(sample.stamp_s, sample.position.imag) for sample in samples])
    slopes = pose.pixels_a_degree(float(times[-1]), samples[-1].position)
    drift = complex(np.polyfit(times - times[0], np.array([sample.position for sample in samples]), 1)[0])
    matrix = [[each.real for each in slopes], [each.imag for each in slopes]]
    more = np.linalg.lstsq(matrix, [-drift.real, -drift.imag], rcond=0.05)[0].tolist()
    first, second = (
        nearest_turn(path.load(times[-1]) - path.load(times[0]), 0) / (times[-1] - times[0]) + rate
        for path, rate in zip(pose.paths, more, strict=True)
    )
    return float(first), float(second)


class ProvingMove:
    """It is drawn about a steady `pace`, to keep a moving target in the picture. Its samples begin at `since_s`."""

    def __init__(self, pose: Pose, now_s: float, samples: Sequence[Sample], attempt: int) -> None:
        self.since_s, self.start_s = samples[0].stamp_s, now_s
        slopes = [abs(each) * pose.lens().pixel_deg for each in pose.pixels_a_degree(now_s, samples[-1].position)]
        leg_s = max(LEG_FRAMES * pose.frame_s, MIN_LEG_S) * math.sqrt(SIZES[attempt] / SIZES[0])
        sizes, self._leg_s = [], max(leg_s, LEG_READINGS * pose.reading_s)
        for path, slope in zip(pose.paths, slopes, strict=True):
            axis, field = path.axis, pose.field_deg / max(slope, 1 / MAX_BOOST)
            coarse = max(MIN_STEPS / (axis.steps_per_deg or math.inf), 3 * axis.backlash_deg)
            sizes.append(size := min(max(SIZES[attempt] * field, coarse), SIZES[-1] * field))
            self._leg_s = max(self._leg_s, 2 * math.sqrt(size / axis.max_acceleration_deg_s2))
            self._leg_s = max(self._leg_s, 2 * size / axis.max_rate_deg_s)
        self._speeds = [
            max(size / self._leg_s, _lowest_rate(path)) for size, path in zip(sizes, pose.paths, strict=True)
        ]
        self.sizes_deg, self.end_s = [speed * self._leg_s for speed in self._speeds], now_s + len(LEGS) * self._leg_s
        self.pace = _pace(pose, samples)
        speed = math.hypot(*(rate * slope for rate, slope in zip(self.pace, slopes, strict=True)))
        travel = speed * (self.end_s - now_s) / pose.field_deg
        self.target_moves, self.pace = travel > STILL, self.pace if travel > SLOW else (0.0, 0.0)
        self.far_s = now_s + FAR * pose.field_deg / speed if any(self.pace) else math.inf
        self.may_grow = attempt + 1 < len(SIZES) and not any(self.pace)  # a moving target will not wait for another

    @classmethod
    def begin(cls, pose: Pose, now_s: float, samples: Sequence[Sample], attempt: int) -> Self | None:
        """Returns None until there are enough samples to show the target's pace."""
        watched = len(samples) >= WATCH_SAMPLES and samples[-1].stamp_s - samples[0].stamp_s >= WATCH_S
        return cls(pose, now_s, samples, attempt) if watched else None

    def rates(self, now_s: float, paced: bool, cue_pace: Pair | None) -> Pair:
        """A few samples give only a rough pace, so a cue's is taken where it is much the same."""
        steady = self.pace
        if cue_pace and math.dist(cue_pace, self.pace) < SAME_PACE * math.hypot(*cue_pace):
            steady = cue_pace
        leg = int((now_s - self.start_s) / self._leg_s + 0.01)
        ways = LEGS[leg] if leg < len(LEGS) else (0, 0)
        first, second = (
            pace * paced + way * speed for pace, way, speed in zip(steady, ways, self._speeds, strict=True)
        )
        return first, second
