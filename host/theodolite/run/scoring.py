"""Scores a simulated run against the truth."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from theodolite.sky.chart import direction, separation_deg
from theodolite.tracking.track import Estimate
from theodolite_sim.range.scenario import Truth
from theodolite_sim.scenes import WIDTH

SHOWN, HIDDEN = 0.5, 0.05  # shares of the target that can be seen
HELD_LOCK = 0.95
ON_TARGET = 0.02  # of the field, besides half of the target's size: a lock further off is on something else


class Score(NamedTuple):
    """Distances are rms, as shares of the field of view. The start, before the target is acquired, is left out."""

    held: bool
    locked: float  # the share of the frames that show the target
    locked_while_hidden: int
    locked_while_outside: int  # rows that are locked although no part of the target is in the picture
    frames_to_regain: float  # after it came out of hiding
    off_boresight: dict[str, float]  # by phase, in the frames that show it
    angle_error: float  # in locked frames, once it is clear of its plume


def _rms(values: NDArray[np.float64]) -> float:
    return math.sqrt(np.mean(values**2)) if len(values) else math.nan


class Errors:
    def __init__(self, rows: Sequence[Estimate], truths: Sequence[Truth], field_deg: float) -> None:
        pairs = list(zip(rows, truths, strict=False))
        self.field_deg = field_deg
        self._times = np.array([row.time_s for row, _ in pairs])
        self._locked = np.array([row.locked for row, _ in pairs])
        self._sizes = np.array([max(row.width, row.height) / WIDTH for row, _ in pairs])
        self._phases = np.array([truth.phase for _, truth in pairs])
        self._inside = np.array([truth.in_picture for _, truth in pairs])
        self._visible = np.array([truth.visible for _, truth in pairs])
        self._off = np.array([truth.off_boresight_deg for _, truth in pairs]) / field_deg
        sights = [[direction(each.azimuth_deg, each.elevation_deg) for each in pair] for pair in pairs]
        self._wrong = np.array([separation_deg(*pair) for pair in sights]) / field_deg

    def score(self) -> Score:
        counted = self._phases != "start"
        shown, hidden = counted & (self._visible >= SHOWN), counted & (self._visible < HIDDEN) & self._inside
        on_target = self._locked & (self._wrong < ON_TARGET + self._sizes / 2)
        locked = float(on_target[shown].mean()) if shown.any() else 0.0
        regain = math.nan
        if hidden.any():
            since = np.arange(len(hidden)) > np.flatnonzero(hidden)[-1]
            out, back = (np.flatnonzero(since & each) for each in (shown, on_target))
            regain = max(int(back[0] - out[0]), 0) if len(out) and len(back) else math.inf
        # A target that has left the picture is not shown, but its distance must still count.
        off = {
            str(phase): _rms(self._off[(shown | ~self._inside) & (self._phases == phase)])
            for phase in np.unique(self._phases[counted])
        }
        angle_error = _rms(self._wrong[self._locked & (self._phases == "flight")])
        held = bool(self._inside[counted].all()) and locked >= HELD_LOCK
        outside = int(self._locked[~self._inside & (self._visible == 0)].sum())
        return Score(held, locked, int(self._locked[hidden].sum()), outside, regain, off, angle_error)

    def summary(self) -> str:
        score = self.score()
        if not score.off_boresight or not self._locked.any():
            return "nothing was followed for long enough to be scored"
        off = ", ".join(f"{phase} {self._share(value)}" for phase, value in score.off_boresight.items())
        return (
            f"{'held' if score.held else 'not held'}; locked on {score.locked:.1%} of the frames that show it\n"
            f"rms from the boresight: {off}\nrms error of the angles: {self._share(score.angle_error)}"
        )

    def _share(self, value: float) -> str:
        return f"{value:.2%} of the field ({value * self.field_deg * 3600:.1f} arcsec)"

    def plot(self, path: Path) -> None:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(9, 6), layout="constrained")
        curves = {"Distance from the boresight": self._off, "Error of the reported angles": self._wrong}
        for axes, (title, values) in zip(figure.subplots(2, sharex=True), curves.items(), strict=True):
            axes.plot(self._times, 100 * values, linewidth=0.8)
            for where, colour, label in (
                (~self._locked, "orange", "unlocked"),
                (self._visible < SHOWN, "grey", "hidden"),
            ):
                across = axes.get_xaxis_transform()
                axes.fill_between(self._times, 0, 1, where, color=colour, alpha=0.3, label=label, transform=across)
            axes.set(title=title, ylabel=f"% of the {self.field_deg:g}° field", yscale="log", ylim=(0.005, 100))
            axes.grid(alpha=0.3)
        axes.set_xlabel("seconds")
        axes.legend(loc="upper right")
        figure.savefig(path, dpi=110)
