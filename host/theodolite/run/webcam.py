"""A webcam or a network stream as a run's source, through the model."""

import math
import re
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from queue import Empty, Queue
from typing import Any

import cv2

from theodolite.errors import InputError
from theodolite.options import Options
from theodolite.run.engines import EngineSource, engine_for
from theodolite.session.events import Event, Notice, Tick, Utc
from theodolite.session.setup import Setup
from theodolite.tracking.pointing import Pointing
from theodolite_sim.picture import Plane
from theodolite_sim.scenes import picture_of

TICK_S, RETRY_S, TIMEOUT_MS = 0.02, 0.5, 5000
MAX_LAG_S, CREEP = 0.5, 1e-3


class Webcam(EngineSource):
    """`address` is a camera's number or device file, or a URL. Only the newest frame is ever tracked."""

    write = None

    def __init__(self, address: str) -> None:
        self._address = address
        self.name = re.sub(r"(?<=//).*@|\?.*", "", address)  # with no password
        if not (address.isdecimal() or address.startswith("/dev/") or "://" in address):
            raise InputError(f"{address} is neither a camera's number nor a URL; use `theodolite track` for a file")
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # its messages show the URL's password
        capture = self._open()
        found, image = capture.read()
        if not found:
            raise InputError(f"{self.name}: gives no picture")
        self._shape, stated = image.shape, capture.get(cv2.CAP_PROP_FPS)
        self.fps = stated if 1 <= stated <= 1000 else Options.fps  # streams may give their clock's rate, or none
        self._start_s, self.faults = time.perf_counter(), Counter(dropped_frames=0, stream_losses=0)
        self._newest: Queue[tuple[Plane, float] | str] = Queue()
        self._closing = threading.Event()
        self._reader = threading.Thread(target=self._read, args=[capture], daemon=True)
        self._reader.start()

    def _open(self) -> Any:
        if "://" not in self._address:
            return cv2.VideoCapture(int(self._address) if self._address.isdecimal() else self._address)
        limits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, TIMEOUT_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC, TIMEOUT_MS]
        return cv2.VideoCapture(self._address, cv2.CAP_FFMPEG, limits)

    def _read(self, capture: Any) -> None:
        """Reads and times frames.

        The stream's stamps are steadier than arrivals, so they are used, at the least delay seen.
        """
        stamp_s, delay_s, time_s, lost = math.inf, 0.0, 0.0, False
        while not self._closing.is_set():
            found, image = capture.read()
            if found and image.shape == self._shape:
                last_s, stamp_s = stamp_s, capture.get(cv2.CAP_PROP_POS_MSEC) / 1e3
                lag_s = self.clock() - stamp_s
                steady = stamp_s > last_s and lag_s < delay_s + MAX_LAG_S
                delay_s = min(lag_s, delay_s + CREEP * (stamp_s - last_s)) if steady else lag_s
                time_s, lost = max(stamp_s + delay_s, time_s + 1e-3), False
                self._hand_over(image, time_s)
                continue
            if not lost:
                self.faults["stream_losses"] += 1
                self._newest.put(f"{self.name} has {'changed its size' if found else 'stopped'}; trying again")
            capture.release()
            if not self._closing.wait(RETRY_S):
                capture, lost = self._open(), True
        capture.release()

    def _hand_over(self, image: Plane, time_s: float) -> None:
        with self._newest.mutex:
            if self._newest.queue and not isinstance(self._newest.queue[-1], str):
                self._newest.queue.pop()
                self.faults["dropped_frames"] += 1
        self._newest.put((image, time_s))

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
        setup = Setup(self._shape[1], self._shape[0], options, targets, pointing=pointing)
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
                received = self.expose(picture_of(cv2.cvtColor(newest[0], cv2.COLOR_BGR2RGB)), newest[1])
                yield replace(received, now_s=self.clock())

    def close(self) -> None:
        self._closing.set()
        self._reader.join()
