"""Scores our methods beside OpenCV's trackers on a folder of labelled clips. docs/accuracy.md defines the scores."""

import argparse
import os
import re
import sys
import time
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from theodolite.errors import InputError
from theodolite.media.clips import Clip
from theodolite.methods import METHODS
from theodolite.options import Options
from theodolite.run.library import Run
from theodolite_sim.scenes import picture_of

FPS = 30
SPEED_UP = 5
GAP_FRAMES, SLIDE_PIXELS, FRAMES_AFTER_GAP = (15, 45), 40, 60
MIN_LABEL_SIDE = 12
# They are looked up only when they run, as only OpenCV's contrib build has them. `make bench` installs that.
PEERS: dict[str, Callable[[], cv2.Tracker]] = {
    "csrt": lambda: cv2.TrackerCSRT.create(),
    "kcf": lambda: cv2.TrackerKCF.create(),
    "mosse": lambda: cv2.legacy.TrackerMOSSE.create(),
}


@dataclass
class Case:
    frames: list[NDArray[np.uint8]]  # RGB
    centres: NDArray[np.complex128]
    sizes: NDArray[np.complex128]
    hidden: slice

    @property
    def first_box(self) -> list[int]:
        corner, size = self.centres[0] - self.sizes[0] / 2, self.sizes[0]
        return [round(value) for value in (corner.real, corner.imag, size.real, size.imag)]


def read_labels(path: Path) -> NDArray[np.float64]:
    """x, y, width and height on each line. Public data sets part them with commas, tabs or spaces."""
    labels = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
        try:
            label = [float(field) for field in re.findall(r'[^\s,;"]+', line)]
        except ValueError:
            label = [np.nan]
        if label and (len(label) != 4 or not np.isfinite(label).all()):
            raise ValueError(f"{path}, line {number}: expected the numbers x,y,w,h, not {line!r}")
        labels += label
    return np.reshape(labels, (-1, 4))


def load(folder: Path) -> Case:
    x, y, width, height = read_labels(folder / "groundtruth.txt").T
    source = folder / "img" if (folder / "img").is_dir() else folder / "video.mp4"
    frames = [frame.rgb() for frame in Clip(source, FPS).frames()]
    if len(frames) != len(x):
        raise ValueError(f"{folder}: {len(frames)} frames but {len(x)} labels")
    return Case(frames, x + width / 2 + 1j * (y + height / 2), width + 1j * height, slice(1, 1))


def fast(case: Case, seed: str) -> Case:
    return Case(case.frames[::SPEED_UP], case.centres[::SPEED_UP], case.sizes[::SPEED_UP], case.hidden)


def hidden(case: Case, seed: str) -> Case:
    """The object is painted out early in the clip, while the picture slides it towards the middle."""
    rng, (height, width, _) = np.random.default_rng(zlib.crc32(seed.encode())), case.frames[0].shape
    start = int(rng.integers(len(case.frames) // 6, len(case.frames) // 3))
    stop = min(start + int(rng.integers(*GAP_FRAMES, endpoint=True)), len(case.frames) - 1)
    frames = case.frames[: stop + FRAMES_AFTER_GAP]
    way = np.exp(1j * np.angle(complex(width, height) / 2 - case.centres[stop]))
    slides = np.round(SLIDE_PIXELS * way * np.clip((np.arange(len(frames)) - start) / (stop - start), 0, 1))
    for n in range(start, len(frames)):
        if n < stop:
            near, far = (case.centres[n] + side * 0.75 * case.sizes[n] for side in (-1, 1))
            hole = np.zeros((height, width), np.uint8)
            hole[max(int(near.imag), 0) : int(far.imag) + 1, max(int(near.real), 0) : int(far.real) + 1] = 1
            frames[n] = cv2.inpaint(frames[n], hole, 3, cv2.INPAINT_TELEA)
        rows, columns = np.arange(height) - int(slides[n].imag), np.arange(width) - int(slides[n].real)
        frames[n] = frames[n].take(rows, 0, mode="clip").take(columns, 1, mode="clip")
    return Case(frames, case.centres[: len(frames)] + slides, case.sizes[: len(frames)], slice(start, stop))


CONDITIONS: dict[str, Callable[[Case, str], Case]] = {"plain": lambda case, seed: case, "fast": fast, "hidden": hidden}
Track = tuple[list[complex], list[bool], float]  # centres, claims of lock, and median ms a frame


def run_ours(method: str, case: Case) -> Track:
    height, width, _ = case.frames[0].shape
    run = Run(width, height, [case.first_box], Options(method=method))
    rows = [run.step(picture_of(frame), n / FPS)[0] for n, frame in enumerate(case.frames)]
    return (
        [complex(row.x, row.y) for row in rows],
        [row.locked for row in rows],
        run.stats.summary()["host_step_ms_p50"],
    )


def run_peer(name: str, case: Case) -> Track:
    tracker, centres, claims, seconds = PEERS[name](), [case.centres[0]], [True], []
    pictures = (cv2.cvtColor(frame, cv2.COLOR_RGB2BGR) for frame in case.frames)
    tracker.init(next(pictures), case.first_box)
    for picture in pictures:
        start = time.perf_counter()
        try:
            claimed, (x, y, width, height) = tracker.update(picture)
        except cv2.error:  # some give up this way at the picture's edge
            claimed = False
        seconds.append(time.perf_counter() - start)
        centres.append(complex(x + width / 2, y + height / 2) if claimed else centres[-1])
        claims.append(claimed)
    return centres, claims, 1e3 * float(np.median(seconds))


def scores(case: Case, track: Track) -> list[float]:
    """Returns the three scores (off, false lock and unsure), and the milliseconds for each frame."""
    errors, claims = np.array(track[0]) - case.centres, np.array(track[1], bool)
    on = np.ones(len(errors), bool)
    for part in (np.real, np.imag):
        on &= abs(part(errors)) <= np.maximum(part(case.sizes), MIN_LABEL_SIDE) / 2
    on[case.hidden] = False
    after, during_and_after = np.s_[case.hidden.stop :], np.s_[case.hidden.start :]
    return [1 - on[after].mean(), (claims > on)[during_and_after].mean(), (on > claims)[after].mean(), track[2]]


def score_clip(folder: Path, trackers: Sequence[str], conditions: Sequence[str], seed: str) -> NDArray[np.float64]:
    cv2.setNumThreads(1)
    clip = load(folder)
    cases = (CONDITIONS[condition](clip, folder.name + seed) for condition in conditions)
    runners = [partial(run_peer if name in PEERS else run_ours, name) for name in trackers]
    return np.array([[scores(case, runner(case)) for runner in runners] for case in cases])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of clip folders, each with groundtruth.txt and video.mp4 or img/")
    parser.add_argument("--trackers", nargs="+", choices=[*METHODS, *PEERS], default=["auto", *PEERS])
    parser.add_argument("--conditions", nargs="+", choices=CONDITIONS, default=list(CONDITIONS))
    parser.add_argument("--seed", default="", help="for other hidden intervals")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="clips at once; 1 gives the truest times")
    args = parser.parse_args()
    folders = sorted(labels.parent for labels in args.folder.glob("*/groundtruth.txt"))
    if not folders:
        sys.exit(f"{args.folder}: no folder in it has a groundtruth.txt")
    with ProcessPoolExecutor(args.jobs) as pool:
        job = partial(score_clip, trackers=args.trackers, conditions=args.conditions, seed=args.seed)
        try:
            means = np.mean(list(pool.map(job, folders)), axis=0)
        except (InputError, ValueError) as error:
            sys.exit(str(error))
    print(
        f"{len(folders)} clips\n\n| Condition | Tracker | off | false lock | unsure | ms a frame |\n" + "|---" * 6 + "|"
    )
    for condition, rows in zip(args.conditions, means, strict=True):
        for tracker, (off, false_lock, unsure, ms) in zip(args.trackers, rows, strict=True):
            print(f"| {condition} | {tracker} | {off:.3f} | {false_lock:.3f} | {unsure:.3f} | {ms:.2f} |")


if __name__ == "__main__":
    main()
