"""Scores our methods beside OpenCV's trackers on a folder of labelled clips. docs/accuracy.md defines the scores."""

import argparse
import os
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from cases import CONDITIONS, FPS, LABEL_FILES, Case, load
from numpy.typing import NDArray

from theodolite.errors import InputError
from theodolite.methods import METHODS
from theodolite.options import Options
from theodolite.run.library import Run
from theodolite_sim.scenes import picture_of

MIN_LABEL_SIDE = 12
CONFIDENCE_BANDS = 0, 0.1, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99, 1
# They are looked up only when they run, as only OpenCV's contrib build has them. `make bench` installs that.
PEERS: dict[str, Callable[[], cv2.Tracker]] = {
    "csrt": lambda: cv2.TrackerCSRT.create(),
    "kcf": lambda: cv2.TrackerKCF.create(),
    "mosse": lambda: cv2.legacy.TrackerMOSSE.create(),
}


class Track(NamedTuple):
    centres: NDArray[np.complex128]
    claims: NDArray[np.bool_]  # of lock
    confidences: NDArray[np.float64]
    ms: float  # the median for a frame


class Result(NamedTuple):
    scores: list[float]  # off, false lock, unsure, error and ms
    confidences: NDArray[np.float64]  # in the labelled frames
    on_target: NDArray[np.bool_]


def run_ours(method: str, case: Case) -> Track:
    height, width, _ = case.frames[0].shape
    run = Run(width, height, [case.start], Options(method=method))
    rows = [run.step(picture_of(frame), n / FPS)[0] for n, frame in enumerate(case.frames)]
    centres, claims, confidences = map(
        np.array, zip(*((complex(r.x, r.y), r.locked, r.confidence) for r in rows), strict=True)
    )
    return Track(centres, claims, confidences, run.stats.summary()["host_step_ms_p50"])


def run_peer(name: str, case: Case) -> Track:
    tracker, centres, claims, seconds = PEERS[name](), [case.centres[0]], [True], []
    pictures = (cv2.cvtColor(frame, cv2.COLOR_RGB2BGR) for frame in case.frames)
    tracker.init(next(pictures), case.start)
    for picture in pictures:
        start = time.perf_counter()
        try:
            claimed, (x, y, width, height) = tracker.update(picture)
        except cv2.error:  # some give up this way at the picture's edge
            claimed = False
        seconds.append(time.perf_counter() - start)
        centres.append(complex(x + width / 2, y + height / 2) if claimed else centres[-1])
        claims.append(claimed)
    return Track(np.array(centres), np.array(claims, bool), np.array(claims, float), 1e3 * float(np.median(seconds)))


def judge(case: Case, track: Track) -> Result:
    judged = np.isfinite(case.centres) & (np.arange(len(case.frames)) >= case.first_judged)
    errors, sizes, claims = (track.centres - case.centres)[judged], case.sizes[judged], track.claims[judged]
    width, height = (np.maximum(side, MIN_LABEL_SIDE) for side in (sizes.real, sizes.imag))
    shown = sizes != 0
    on = shown & (abs(errors.real) <= width / 2) & (abs(errors.imag) <= height / 2)
    error = np.fmin(abs(errors) / np.maximum(width, height), 1)
    off, unsure, mean_error = (values[shown].sum() / max(int(shown.sum()), 1) for values in (~on, on > claims, error))
    return Result([off, (claims > on).mean(), unsure, mean_error, track.ms], track.confidences[judged], on)


def score_clip(
    folder: Path, trackers: Sequence[str], conditions: Sequence[str], seed: str
) -> dict[tuple[str, str], Result]:
    """Leaves out a condition that the clip cannot serve, and the peers where the start is a point."""
    cv2.setNumThreads(1)
    clip, results = load(folder), {}
    for condition in conditions:
        if case := CONDITIONS[condition](clip, folder.name + seed):
            for name in trackers:
                if name not in PEERS or len(case.start) == 4:
                    results[condition, name] = judge(case, (run_peer if name in PEERS else run_ours)(name, case))
    return results


def print_calibration(results: Sequence[Result]) -> None:
    confidences, on_target = (np.concatenate(column) for column in list(zip(*results, strict=True))[1:])
    bands = np.digitize(confidences, CONFIDENCE_BANDS[1:-1])
    print("\n| Confidence of `auto` | Frames | Mean confidence | On target |\n|---|---|---|---|")
    for band in np.unique(bands[confidences > 0]):
        chosen, (low, high) = (bands == band) & (confidences > 0), CONFIDENCE_BANDS[band : band + 2]
        print(
            f"| {low} to {high} | {chosen.sum()} | {confidences[chosen].mean():.3f} | {on_target[chosen].mean():.3f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="clip folders, or folders of them: see docs/accuracy.md")
    parser.add_argument("--trackers", nargs="+", choices=[*METHODS, *PEERS], default=["auto", *PEERS])
    parser.add_argument("--conditions", nargs="+", choices=CONDITIONS, default=list(CONDITIONS))
    parser.add_argument("--seed", default="", help="for other hidden intervals and clicks")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="clips at once; 1 gives the truest times")
    args = parser.parse_args()
    folders = sorted({labels.parent for top in args.folders for name in LABEL_FILES for labels in top.rglob(name)})
    if not folders:
        sys.exit(f"no folder there has a {' or a '.join(LABEL_FILES)}")
    with ProcessPoolExecutor(args.jobs) as pool:
        job = partial(score_clip, trackers=args.trackers, conditions=args.conditions, seed=args.seed)
        try:
            clips = list(pool.map(job, folders))
        except (InputError, ValueError) as error:
            sys.exit(str(error))
    print("| Condition | Tracker | off | false lock | unsure | error | ms a frame | Clips |\n" + "|---" * 8 + "|")
    for key in product(args.conditions, args.trackers):
        if scores := [clip[key].scores for clip in clips if key in clip]:
            *shares, ms = np.mean(scores, axis=0)
            print(f"| {' | '.join([*key, *(f'{share:.3f}' for share in shares)])} | {ms:.2f} | {len(scores)} |")
    if ours := [result for clip in clips for (_, tracker), result in clip.items() if tracker == "auto"]:
        print_calibration(ours)


if __name__ == "__main__":
    main()
