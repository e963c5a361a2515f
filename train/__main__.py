"""Makes samples, fits the matcher to them, and writes its weights."""

import argparse
import os
import tempfile
from pathlib import Path

import torch

from theodolite.methods.auto.matcher import WEIGHTS
from train.collection import make_samples
from train.fit import export, fit
from train.footage import split_clips
from train.network import Network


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
