"""The cases that the methods' own texts make, and the engines' speed, on rendered clips."""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import cv2
import numpy as np

from theodolite.methods.meanshift import MeanShift
from theodolite.options import Options
from theodolite.run.library import Run
from theodolite_sim import scenes, trials
from theodolite_sim.scenes import FPS, Shot

SEEDS = 20


def follow(shots: Sequence[Shot], **options: Any) -> tuple[Run, np.ndarray, np.ndarray]:
    """The run, each frame's error in pixels, and whether it was locked."""
    chosen = Options(**options)
    height, width, _ = shots[0].rgb.shape
    run = Run(width, height, [] if chosen.template else [shots[0].box], chosen)
    rows = [run.step(shot.picture, n / FPS)[0] for n, shot in enumerate(shots)]
    errors = [abs(complex(row.x, row.y) - shot.position) for row, shot in zip(rows, shots, strict=True)]
    return run, np.array(errors), np.array([row.locked for row in rows])


def rocket() -> None:
    _, errors, locked = follow(list(scenes.rocket_flight()), method="gilbert")
    print(
        f"gilbert, rocket with plume: {np.sqrt(np.mean(errors[locked] ** 2)):.2f} px rms, locked on {locked.mean():.0%}"
    )


def fast_speck() -> None:
    clips = [list(trials.fast_speck(np.random.default_rng(seed))) for seed in range(SEEDS)]
    for method in ("gmm", "meanshift", "auto"):
        last = np.array([follow(shots, method=method)[1][-1] for shots in clips])
        print(f"{method}, 3x3 target in cloud: held in {(last < 3).sum()} of {SEEDS}, {np.median(last):.1f} px off")


def receding() -> None:
    shots = list(trials.receding(np.random.default_rng(0)))
    for adaptive in (False, True):
        with mock.patch.object(MeanShift, "ADAPTIVE_STEP", adaptive):
            runs = [follow(shots, method="meanshift") for _ in range(5)]
        stats = min((run.stats.summary() for run, _, _ in runs), key=lambda each: each["host_step_ms_p50"])
        print(
            f"meanshift, receding target, {'adaptive' if adaptive else 'fixed'} step: {runs[0][1].mean():.2f} px off,"
            f" {stats['report_bytes_mean']:.0f} + {stats['command_bytes_mean']:.0f} bytes,"
            f" {stats['host_step_ms_p50']:.2f} ms a frame"
        )


def template() -> None:
    portrait = list(trials.entering(np.random.default_rng(SEEDS)))[100]
    x, y = int(portrait.position.real), int(portrait.position.imag)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "aircraft.png"
        cv2.imwrite(str(path), portrait.rgb[y - 26 : y + 26, x - 26 : x + 26, ::-1])
        waits = []
        for seed in range(5):
            _, errors, locked = follow(
                list(trials.entering(np.random.default_rng(seed)))[55 + seed :], method="hog", template=path
            )
            waits.append(int((locked & (errors < 10)).argmax()) or None)
    print(f"hog, template at VGA: first locked in frames {waits}")


def engines() -> None:
    shots = list(scenes.rocket_flight(20))
    for engine in ("model", "rtl"):
        for method in ("gilbert", "auto"):
            follow(shots[:1], method=method, engine=engine)  # compiles
            start = time.perf_counter()
            follow(shots, method=method, engine=engine)
            rate = len(shots) * scenes.WIDTH * scenes.HEIGHT / (time.perf_counter() - start)
            print(f"{engine} engine with {method}, host included: {rate / 1e6:.2f} Mpx/s")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    for case in (rocket, fast_speck, receding, template, engines):
        case()
