"""The host's share of the delay from sky to motor, and its top frame rate. `python bench/latency.py` prints both.

A model board runs in another process, in real time, behind a pseudo-terminal, and sends each packet when a 3 Mbaud
link would. The host is `theodolite run`'s own parts, with the CSV and the recording on.
"""

import cmath
import math
import multiprocessing
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from multiprocessing.connection import Connection
from pathlib import Path

import cv2
import numpy as np

from theodolite.board.port import SerialPort
from theodolite.board.source import BoardSource
from theodolite.link.decoder import Decoder
from theodolite.motion import Sighting
from theodolite.mounts import Command, Mount
from theodolite.mounts.opening import open_mount
from theodolite.options import CameraOptions, Options
from theodolite.outputs import Destinations
from theodolite.run.outputs import Outputs
from theodolite.session.core import Session
from theodolite.session.events import Action, Event, Restart
from theodolite.session.loop import Loop
from theodolite.session.results import Output, Tracked
from theodolite.tracking.pointing import Pointing
from theodolite.tracking.track import TargetTrack
from theodolite_hdl.protocol.reports import Kind
from theodolite_sim.model_board.board import ModelBoard
from theodolite_sim.model_board.cable import Terminal
from theodolite_sim.picture import Plane
from theodolite_sim.sensors import Mt9v034, Timing

SIDE, RADIUS, TURN_S, FIELD_DEG, STEPS_PER_DEG = 12, 60, 6.0, 10.0, 1000.0
AXIS = {"max_rate_deg_s": 90.0, "max_acceleration_deg_s2": 400.0, "travel_deg": [-80.0, 80.0]}
AXIS |= {"steps_per_deg": STEPS_PER_DEG}
MOUNT = {"driver": "steppers", "delay_s": 0.001, "avoid_sun": False, "first": AXIS, "second": AXIS}
POINTING = Pointing.model_validate({"station": {"format": 1, "camera": {"field_deg": FIELD_DEG}, "mount": MOUNT}})
SETTLING_FRAMES = 30


class _Camera(Mt9v034):
    """A square circles on a noisy sky, from when it is first tracked. With `fps`, frames come faster than any
    supported sensor's."""

    board: ModelBoard

    def __init__(self, fps: float | None) -> None:
        super().__init__(self._scene)
        self._fps, self.start_s = fps, math.inf
        self._skies = np.random.default_rng(0).normal(170, 2, (8, 480, 640)).astype(np.uint8)
        self.truths: dict[int, complex] = {}  # by timestamp

    def _timing(self) -> Timing | None:
        timing = super()._timing()
        return timing._replace(pclk_hz=timing.pclk_hz * timing.frame_s * self._fps) if timing and self._fps else timing

    def _frame(self, time_s: float, timing: Timing) -> Plane:
        return self._scene(time_s, timing.line_bytes, timing.active_lines)

    def _scene(self, time_s: float, width: int, height: int) -> Plane:
        turn = max(time_s - self.start_s, 0) / TURN_S
        first, second = self.board.motors.positions
        place = RADIUS * (cmath.exp(2j * cmath.pi * turn) - 1) + complex(width, height) / 2
        place -= complex(first, -second) / STEPS_PER_DEG * width / FIELD_DEG
        left, top = round(place.real - SIDE / 2), round(place.imag - SIDE / 2)
        picture = self._skies[len(self.truths) % len(self._skies), :height, :width].copy()
        picture[top : top + SIDE, left : left + SIDE] -= 100
        self.truths[self.board.counter(time_s)] = complex(left, top) + SIDE * (0.5 + 0.5j)
        return picture


def _serve(pipe: Connection, fps: float | None) -> None:
    camera, decoder = _Camera(fps), Decoder((Kind.FIX, Kind.PEAKS))
    camera.board = ModelBoard(camera)
    written: dict[int, float] = {}  # by timestamp, when the frame's first fix or peaks left

    def note(data: bytes) -> bytes:
        for report in decoder.feed(data):
            camera.start_s = min(camera.start_s, camera.board.time_s)
            written.setdefault(round(1e6 * report.time_s), time.perf_counter())
        return data

    with closing(Terminal()) as terminal:
        pipe.send(terminal.path)
        terminal.serve(camera.board, pipe.poll, sent=note)
        pipe.send((written, camera.truths))


class _Run:
    """After `track`, `frames`, `written` and `truths` are by the device's timestamp."""

    def __init__(self, source: BoardSource, method: str, pointing: Pointing | None) -> None:
        width, height = source.camera.mode[:2]
        box = (width - SIDE) / 2 - 2, (height - SIDE) / 2 - 2, SIDE + 4, SIDE + 4
        self.source, self.session = source, Session(source.setup([box], Options(method), pointing=pointing))
        self.frames: dict[int, Tracked] = {}
        self.finished: dict[int, float] = {}
        self.written: dict[int, float] = {}
        self.truths: dict[int, complex] = {}
        self._origin_us = 0

    def stamp(self, time_s: float) -> int:
        return self._origin_us + round(1e6 * time_s)

    def _note(self, event: Event, output: Output) -> None:
        if isinstance(event, Restart):
            self._origin_us = event.clock_us - round(1e6 * event.now_s)
        for tracked in output.frames:
            stamp = self.stamp(tracked.time_s)
            self.frames[stamp], self.finished[stamp] = tracked._replace(reports=[]), time.perf_counter()

    def track(self, frames: int, mount: Mount | None = None) -> float:
        """Returns the CPU seconds for each frame."""
        with tempfile.TemporaryDirectory() as folder:
            files = Destinations(out=Path(folder, "track.csv"), record=Path(folder, "run.mcap"))
            with Outputs(files, self.session, live=True) as outputs:
                outputs.actions.put(Action(0.0, "engage"))
                start_s = time.process_time()
                Loop(self.source, self.session, [outputs, self._note], mount, outputs.actions, frames).run()
                return (time.process_time() - start_s) / frames

    @property
    def held(self) -> list[int]:
        """The settled frames that were locked within a pixel of the truth."""
        rows = [(stamp, tracked.rows[0]) for stamp, tracked in self.frames.items()][SETTLING_FRAMES:]
        return [stamp for stamp, row in rows if row.locked and abs(complex(row.x, row.y) - self.truths[stamp]) < 1]


@contextmanager
def _running(mode: str, method: str, fps: float | None, pointing: Pointing | None) -> Iterator[_Run]:
    cv2.setNumThreads(1)  # as the command line does
    pipe, theirs = multiprocessing.Pipe()
    board = multiprocessing.get_context("spawn").Process(target=_serve, args=(theirs, fps), daemon=True)
    board.start()
    with closing(SerialPort(pipe.recv())) as port:
        run = _Run(BoardSource(port, CameraOptions(mode, exposure_ms=2)), method, pointing)
        yield run
    pipe.send(None)
    run.written, run.truths = pipe.recv()
    board.join()


def fix_to_command(method: str = "auto", frames: int = 600) -> dict[str, float]:
    """At 640x480 and 62 frames/s: from a frame's first fix or peaks to the write of the first command that uses it."""
    commanded: dict[int, float] = {}
    with _running("640x480", method, None, POINTING) as run:
        assert run.session.mount_loop
        steer: Callable[..., Command] = run.session.mount_loop.steer
        newest_s = [0.0]

        def noting_steer(now_s: float, track: TargetTrack | None, early_position: Sighting | None) -> Command:
            newest_s[0] = (
                early_position.time_s if early_position else run.session.latest.time_s if run.session.latest else 0.0
            )
            return steer(now_s, track, early_position)

        def noting_write(data: bytes) -> None:
            run.source.link.port.write(data)
            commanded.setdefault(run.stamp(newest_s[0]), time.perf_counter())

        run.session.mount_loop.steer = noting_steer  # type: ignore[method-assign,assignment]
        with open_mount(POINTING.station, run.source.clock, noting_write) as mount:
            cpu_s = run.track(frames, mount)
        engaged = run.session.mount_loop.pointer.mode == "tracking"
    delays = [1e3 * (commanded[stamp] - run.written[stamp]) for stamp in run.held if stamp in commanded]
    median, worst = np.percentile(delays, [50, 99]).tolist()
    held = engaged * len(run.held) / (frames - SETTLING_FRAMES)
    return {"median_ms": median, "p99_ms": worst, "held": held, "cpu_ms": 1e3 * cpu_s}


def frame_rate(fps: float = 1000.0, frames: int = 5000) -> dict[str, float]:
    """`gilbert` at 320x240. `fixes_s` counts right fixes in the host's real time; `lag_ms` is from fix to row."""
    with _running("320x240", "gilbert", fps, None) as run:
        cpu_s = run.track(frames)
    held = run.held
    lags = [1e3 * (run.finished[stamp] - run.written[stamp]) for stamp in held]
    return {
        "fixes_s": (len(held) - 1) / (run.finished[held[-1]] - run.finished[held[0]]),
        "held": len(held) / (frames - SETTLING_FRAMES),
        "lag_ms": float(np.median(lags)),
        "cpu_ms": 1e3 * cpu_s,
    }


if __name__ == "__main__":
    for measure in (fix_to_command, frame_rate):
        print(measure.__name__, ", ".join(f"{name} {value:.4g}" for name, value in measure().items()))
