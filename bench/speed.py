"""Every speed figure in one run. `python bench/speed.py [--footage DIR] [--seeds N] [PART...]`."""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import cases
import clocks
import cv2
import cycles
import latency
import numpy as np

from theodolite.media.video_writer import VideoWriter
from theodolite.methods import METHODS
from theodolite_hdl.protocol.reports import Kind
from theodolite_sim import scenes

FTDI_TIMER_MS = 1.0
CSRT = """
import sys, time, cv2
clip, tracker, steps = cv2.VideoCapture(sys.argv[1]), cv2.TrackerCSRT.create(), []
tracker.init(clip.read()[1], [int(n) for n in sys.argv[2].split(",")])
while (frame := clip.read()[1]) is not None:
    start = time.perf_counter()
    try:
        tracker.update(frame)
    except cv2.error:  # it gives up this way at the picture's edge
        pass
    steps.append(time.perf_counter() - start)
print(1e3 * sorted(steps)[len(steps) // 2])
"""

Rows = Iterator[tuple[str, str, str]]  # what, the aim, and what was reached


def _timed(*arguments: object) -> tuple[float, str]:
    start = time.perf_counter()
    output = subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True, text=True).stdout
    return time.perf_counter() - start, output


def _command(text: str) -> float:
    return _timed("-m", "theodolite", *shlex.split(text))[0]


def routed_clocks(args: argparse.Namespace) -> Rows:
    megahertz, _ = clocks.routed("wide", args.seeds)
    yield "The paper's datapath, 8 lanes", "1,000 Mpx/s", f"{clocks.WIDE.lanes * megahertz:,.0f} Mpx/s"
    yield (
        "Every method, 25F",
        "150 MHz in 75% of LUTs",
        "{:.0f} MHz in {:.0%}".format(*clocks.routed("whole", args.seeds)),
    )
    yield "iCEBreaker", "50 MHz", "{:.1f} MHz in {:.0%}".format(*clocks.routed("lean", args.seeds))


def delays(args: argparse.Namespace) -> Rows:
    for size in ((640, 480), (1920, 1080)):
        first, second = cycles.urgent_delay_ms(*size)
        yield (
            "Last pixel to last byte of the fix, {}x{}".format(*size),
            "1 ms",
            f"{first:.2f} ms; {second:.2f} for a second",
        )
    gateware, host = cycles.urgent_delay_ms(640, 480, Kind.PEAKS)[1], latency.fix_to_command()["median_ms"]
    total = f"{gateware + FTDI_TIMER_MS + host:.2f} ms = {gateware:.2f} + {FTDI_TIMER_MS:g} + {host:.2f}"
    yield "Last pixel to the first mount command after the peak list, `auto`", "", total
    (fixes, missed), paced = cycles.fixes_at_1000(40), latency.frame_rate()
    reached = (
        f"gateware {fixes} of 40 with {missed} missed; host {paced['fixes_s']:.0f} a second, {paced['held']:.1%} held"
    )
    yield "Fixes at 320x240", "1,000 a second", reached
    yield "`rtl` engine, whole datapath", "1 Mpx/s", f"{cycles.rtl_rate() / 1e6:.2f} Mpx/s"


def beside_csrt(args: argparse.Namespace) -> Rows:
    if not args.footage:
        yield "Host step and `track`, beside CSRT", "", "not run: give --footage"
        return
    seconds, steps, frames = np.zeros(2), [], 0
    for clip in sorted(args.footage.glob("*/video.mp4"))[:: args.every]:
        box = ",".join(str(round(n)) for n in cases.read_labels(clip.with_name("groundtruth.txt"))[0])
        ours = _command(f"track {shlex.quote(str(clip))} --box={box} --out t.csv --stats t.json")
        theirs, their_step = _timed("-c", CSRT, clip, box)
        stats = json.loads(Path("t.json").read_text())
        seconds, frames = seconds + np.array([ours, theirs]), frames + stats["frames"]
        steps.append((stats["host_step_ms_p50"], stats["host_step_ms_p99"], float(their_step)))
    median, worst, csrt = np.median(steps, axis=0)
    reached = f"{median:.2f} ms, {worst:.1f} ms; {csrt / median:.0f} times less than CSRT's {csrt:.1f} ms"
    yield f"Host step, `auto`, {len(steps)} clips", "median 0.5 ms, 99% 2 ms; 50 times less", reached
    ours, theirs = frames / seconds
    yield (
        "`track`, whole process",
        "10 times CSRT's rate",
        f"{ours:.0f} frames/s, {ours / theirs:.1f} times its {theirs:.0f}",
    )


def _clip(name: str, scale: int, frames: int) -> str:
    """Renders the rocket that many times VGA's size, at 30 frames/s. Returns `track`'s arguments for it."""
    size = scenes.WIDTH * scale, scenes.HEIGHT * scale if scale == 1 else 2160
    boxes = []
    with closing(VideoWriter(Path(name), *size, 30)) as writer:
        for number, shot in enumerate(scenes.rocket_flight(frames)):
            writer.write(cv2.resize(shot.rgb, size), number / 30)
            boxes.append(np.tile(np.divide(size, (scenes.WIDTH, scenes.HEIGHT)), 2) * shot.box)
    return f"track {name} --out t.csv --box={','.join(f'{n:.0f}' for n in boxes[0])}"


def commands(args: argparse.Namespace) -> Rows:
    yield "`--help`", "0.3 s", f"{min(_command('--help') for _ in range(5)):.2f} s"
    large, small = _clip("4k.mp4", 6, 300), _clip("vga.mp4", 1, 300)
    yield "`track`, 10 s of 4K at 30", "10 s", f"{_command(large):.1f} s"
    for method in METHODS:
        yield f"`track --method {method}`, 10 s of VGA at 30", "", f"{_command(f'{small} --method {method}'):.1f} s"
    yield "`track --video`, the same", "", f"{_command(f'{small} --video out.mp4'):.1f} s"
    for seconds in (2, 20):
        recording = f"{seconds}.mcap"
        for what, text in (
            ("simulate", f"simulate rocket --seed 777 --seconds {seconds} --out s.csv --record {recording}"),
            ("replay", f"replay {recording} --out r.csv"),
            ("replay --video", f"replay {recording} --out r.csv --video r.mp4"),
            ("report", "report r.csv --out r.html"),
        ):
            yield f"`{what}`, {seconds} s of VGA at 60", "", f"{_command(text):.1f} s"


PARTS: dict[str, Callable[[argparse.Namespace], Rows]] = {
    "delays": delays,
    "csrt": beside_csrt,
    "commands": commands,
    "clocks": routed_clocks,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--footage", type=lambda name: Path(name).absolute(), help="a folder of labelled clips")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth clip")
    parser.add_argument("--seeds", type=int, default=5, help="placements of each design")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        print("| What | Aim | Reached |\n|---|---|---|")
        for part in arguments.parts:
            for row in PARTS[part](arguments):
                print("|", " | ".join(row), "|", flush=True)
