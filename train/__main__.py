"""Makes samples, fits the matcher to them, and writes its weights."""

import argparse
import os
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import count, islice
from pathlib import Path

import cv2
import numpy as np
import torch

from theodolite.methods.auto.matcher import WEIGHTS
from train.backdrops import rendered_backdrop
from train.chance import Chance
from train.fit import export, fit
from train.footage import RealClip, split_clips
from train.network import Network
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


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m train", description=__doc__)
    parser.add_argument("footage", type=Path, help="a folder of clip folders, each with video.mp4 and groundtruth.txt")
    parser.add_argument("--out", type=Path, default=WEIGHTS, help="the folder for the two ONNX files")
    parser.add_argument("--samples", type=int, default=300_000, help="each takes 33 kB of temporary disk space")
    parser.add_argument("--steps", type=int, default=24_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()
    clips, unseen = split_clips(args.footage)
    if not clips:
        parser.error(f"no folder in {args.footage} has a groundtruth.txt")
    print(f"training on {len(clips)} clips; kept unseen:", *(clip.name for clip in unseen), flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        samples = make_samples(clips, args.samples, Path(scratch) / "samples.npy", args.seed, args.jobs)
        torch.manual_seed(args.seed)
        torch.set_num_threads(args.jobs)
        fit(network := Network(), samples, args.steps, args.seed)
    args.out.mkdir(parents=True, exist_ok=True)
    export(network, args.out)


if __name__ == "__main__":
    main()
