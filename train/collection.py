"""Makes the whole collection of samples, on several processes."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import count, islice
from pathlib import Path

import cv2
import numpy as np

from train.backdrops import rendered_backdrop
from train.chance import Chance
from train.footage import RealClip
from train.samples import SAMPLE, Sample, real_samples, rendered_samples

CLIPS_A_PART = 6  # the work is shared out in parts, each with its own clips and backdrops
BACKDROPS_A_CLIP, RENDERED_BACKDROPS = 3, 70
REAL_SHARE = 0.25


def _part(clips: list[Path], seed: int, size: int) -> np.ndarray:
    cv2.setNumThreads(1)
    chance, samples = Chance(seed), list[Sample]()
    backdrops = [rendered_backdrop(chance) for _ in range(RENDERED_BACKDROPS)]
    for clip in map(RealClip, clips):
        backdrops += [clip.backdrop(chance) for _ in range(BACKDROPS_A_CLIP)]
        real = (sample for _ in count() for sample in real_samples(chance, clip))
        samples += islice(real, round(REAL_SHARE * size / len(clips)))
    rendered: Iterator[Sample] = (sample for _ in count() for sample in rendered_samples(chance, backdrops))
    return np.array([*samples, *islice(rendered, size - len(samples))], SAMPLE)


def make_samples(clips: list[Path], total: int, path: Path, seed: int, jobs: int) -> np.ndarray:
    parts = max(len(clips) // CLIPS_A_PART, 1)
    samples = np.lib.format.open_memmap(path, "w+", SAMPLE, (parts, total // parts))
    with ProcessPoolExecutor(jobs) as pool:
        shares, seeds = [clips[n::parts] for n in range(parts)], range(seed * parts, (seed + 1) * parts)
        for n, part in enumerate(pool.map(partial(_part, size=total // parts), shares, seeds)):
            samples[n] = part
    return samples.ravel()
