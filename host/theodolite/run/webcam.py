"""A webcam or a network stream as a run's source, through the model."""

import threading
import time
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import pairwise
from queue import Empty, Queue
from statistics import median

from theodolite.errors import InputError
from theodolite.media.frames import Frame
from theodolite.media.streams import Stream
from theodolite.options import Options
from theodolite.run.engines import EngineSource, engine_for
from theodolite.session.events import Event, Notice, Tick, Utc
from theodolite.session.setup import Setup
from theodolite.tracking.pointing import Pointing
from theodolite_sim.picture import Picture

TICK_S, RETRY_S = 0.02, 0.5
PACE_FRAMES, PACE_S = 10, 1.0  # the frame rate is measured at the start, until one of these is reached


class Webcam(EngineSource):
    """`address` is a camera's number or device file, or a URL. Only the newest frame is ever tracked."""

    write = None

    def __init__(self, address: str) -> None:
        self._start_s, self.faults = time.perf_counter(), Counter(dropped_frames=0, stream_losses=0)
        self._stream = Stream(address, self.clock)
        self.name, frames = self._stream.name, self._stream.frames()
        first = next(frames)
        self._size, times = (first.width, first.height), [first.time_s]
        while len(times) < PACE_FRAMES and times[-1] - times[0] < PACE_S:
            times.append(next(frames).time_s)
        # The first few may have waited for the connection to open, and come all at once.
        self.fps = 1 / median(later - earlier for earlier, later in pairwise(times[(len(times) - 1) // 3 :]))
        self._newest: Queue[Frame | str] = Queue()
        self._closing = threading.Event()
        self._reader = threading.Thread(target=self._read, args=[frames], daemon=True)
        self._reader.start()

    def _read(self, frames: Generator[Frame]) -> None:
        lost = False
        while True:
            change = "stopped"
            with closing(frames), suppress(InputError):
                for frame in frames:
                    if self._closing.is_set():
                        return
                    if (frame.width, frame.height) != self._size:
                        change = "changed its size"
                        break
                    lost = False
                    self._hand_over(frame)
            if not lost:
                self.faults["stream_losses"] += 1
                self._newest.put(f"{self.name} has {change}; trying again")
            if self._closing.wait(RETRY_S):
                return
            frames, lost = self._stream.frames(), True

    def _hand_over(self, frame: Frame) -> None:
        with self._newest.mutex:
            if self._newest.queue and not isinstance(self._newest.queue[-1], str):
                self._newest.queue.pop()
                self.faults["dropped_frames"] += 1
        self._newest.put(frame)

    def clock(self) -> float:
        return time.perf_counter() - self._start_s

    def counts(self) -> dict[str, float]:
        return dict(self.faults)

    def setup(
        self,
        targets: Sequence[Sequence[float]],
        options: Options,
        unattended: bool = False,
        pointing: Pointing | None = None,
    ) -> Setup:
        options = replace(options, acquire=options.acquire or unattended)
        setup = Setup(*self._size, options, targets, pointing=pointing)
        self.engine = engine_for(setup)
        return setup

    def events(self) -> Iterator[Event]:
        yield Utc(self.clock(), time.time())
        while True:
            try:
                newest = self._newest.get(timeout=TICK_S)
            except Empty:
                yield Tick(self.clock())
                continue
            if isinstance(newest, str):
                yield Notice(self.clock(), newest)
            else:
                received = self.expose(Picture(newest.luma(), newest.chroma), newest.time_s)
                yield replace(received, now_s=self.clock())

    def close(self) -> None:
        self._closing.set()
        self._reader.join()
