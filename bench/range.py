"""The closed loop on the virtual range, beside a PI loop and the paper's predictor.

python bench/range.py                 # the table in docs/range.md
python bench/range.py --tune rocket   # the search for the PI loop's gains
"""

import argparse
import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any

import cv2
import numpy as np

from theodolite.control.pointer import Pointer
from theodolite.mounts import Pair
from theodolite.options import Options
from theodolite.run.scenarios import PAD_EVENTS, SCENARIOS, make_scenario
from theodolite.run.scoring import Errors, Score
from theodolite.run.simulation import Simulation
from theodolite.session.loop import Loop
from theodolite.tracking.courses import Launch
from theodolite.tracking.pointing import Pointing
from theodolite.tracking.sky_tracker import SkyTracker
from theodolite.tracking.statement import TrackStatement
from theodolite.tracking.tracker import Tracker
from theodolite_sim.range.camera import MIDDLE
from theodolite_sim.range.satellite import SatellitePass
from theodolite_sim.range.scenario import Scenario
from theodolite_sim.scenes import FPS

FIRST_SEED = 400  # development used the seeds below it
PI_GAINS = {"rocket": (18.0, 150.0), "aircraft": (14.0, 60.0)}  # a second, and a second squared
OPTIONS = {"paper": Options(predictor="paper"), "gilbert": Options(method="gilbert")}
PROPORTIONAL, INTEGRAL = (10.0, 14.0, 18.0, 22.0), (20.0, 60.0, 120.0, 150.0, 200.0)
COLUMNS = ["Scenario", "Control", "Held", "Burn", "Flight", "Angles", "Frames to regain, worst"]
COLUMNS += ["Locked while hidden", "Locked while outside"]


class PiPointer(Pointer):
    """Rates from the pixel error alone. Unseen, the target is followed at the integrator's rate.

    All else is ours: the windows, the limits, and the launch cue, whose rate the integrator takes over.
    """

    gains: Pair
    tracker: Tracker
    sky: SkyTracker
    _integral = 0j
    _taken_s = 0.0

    def _follow(self, now_s: float, statement: TrackStatement) -> Pair:
        ours, track = super()._follow(now_s, statement), self.tracker.tracks.get(0)
        elapsed_s, self._taken_s = min(now_s - self._taken_s, self.period_s), now_s  # not the time of the proving move
        if track and isinstance(getattr(track.motion, "course", None), Launch):
            self._integral = complex(*ours)
            return ours
        error = 0j
        if track and not track.missed:
            off = (track.held.position - MIDDLE) * self.pose.lens().pixel_deg
            error = complex(off.real / math.cos(math.radians(self.sky.boresight(now_s)[1])), -off.imag)
        self._integral += self.gains[1] * error * elapsed_s
        rates = self._integral + self.gains[0] * error
        return rates.real, rates.imag


def fly(scenario: Scenario, control: str = "ours", gains: Pair = (0, 0), seconds: float | None = None) -> Score:
    pointing: dict[str, Any] = scenario.pointing()
    if control == "no cue":
        del pointing["launch"]
    source = Simulation(scenario, OPTIONS.get(control, Options()), Pointing(**pointing))
    if control == "PI":
        loop = source.session.mount_loop
        assert loop
        loop.pointer = pointer = PiPointer(loop.pose, loop.sky.cue)
        pointer.gains, pointer.tracker, pointer.sky = gains, source.session.tracker, loop.sky
    Loop(source, source.session, frames_left=round(seconds * FPS) if seconds else None).run()
    return Errors(source.rows, source.truths, scenario.lens.field_deg).score()


def _at_30_frames_a_second(seed: int) -> Scenario:
    scenario = make_scenario("satellite", seed)
    scenario.fps = 30
    return scenario


def _spread(values: Sequence[float], scale: float = 100.0) -> str:
    """The rms over the runs, and the worst run."""
    known = [scale * value for value in values if not math.isnan(value)]
    return f"{math.sqrt(np.mean(np.square(known))):.3g} / {max(known):.3g}" if known else ""


def row(name: str, control: str, scores: Sequence[Score]) -> str:
    """Distances are of the runs that were held, or else a lost one would swamp them."""
    held = [score for score in scores if score.held]
    cells = [
        name,
        control,
        f"{len(held)} of {len(scores)}",
        *(_spread([score.off_boresight.get(phase, math.nan) for score in held]) for phase in ("burn", "flight")),
        _spread([score.angle_error for score in held]),
        _spread([score.frames_to_regain for score in held], 1).partition("/ ")[2],
        str(sum(score.locked_while_hidden for score in scores)),
        str(sum(score.locked_while_outside for score in scores)),
    ]
    return f"| {' | '.join(cells)} |"


def tune(name: str, seeds: range) -> None:
    """The rocket's gains are chosen on its first seconds, where nearly all of the error is."""
    for gains in product(PROPORTIONAL, INTEGRAL):
        scores = [fly(make_scenario(name, seed), "PI", gains, 4 if name == "rocket" else None) for seed in seeds]
        print(row(name, f"PI {gains}", scores), flush=True)


def main() -> None:
    scenarios: dict[str, Callable[[int], Scenario]] = {
        **{name: partial(make_scenario, name) for name in SCENARIOS},
        **{f"rocket, {event}": partial(make_scenario, "rocket", event=event) for event in PAD_EVENTS},
        "satellite at 30": _at_30_frames_a_second,
        "whole pass": lambda seed: SatellitePass(seed, duration_s=240),
        "alt-az pass": lambda seed: SatellitePass(seed, duration_s=80, equatorial=False),
    }
    rows = [*product(["rocket", "aircraft"], ["ours", "PI", "paper", "gilbert"]), ("rocket", "no cue")]
    rows += [(f"rocket, {event}", "ours") for event in PAD_EVENTS]
    rows += product(["satellite", "satellite at 30", "whole pass"], ["ours"])
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--only", nargs=2, action="append", metavar=("SCENARIO", "CONTROL"), help="a row of the table")
    parser.add_argument("--tune", choices=PI_GAINS)
    parser.add_argument("--each", action="store_true", help="print every run's score too")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    if args.tune:
        return tune(args.tune, range(2))
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    for name, control in args.only or rows:
        scores = []
        for seed in range(FIRST_SEED, FIRST_SEED + args.seeds):
            scores.append(fly(scenarios[name](seed), control, PI_GAINS.get(name, (0, 0))))
            if args.each:
                print(seed, scores[-1], flush=True)
        print(row(name, control, scores), flush=True)


if __name__ == "__main__":
    main()
