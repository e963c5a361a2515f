"""Joins a model board to a host: in the host's process on a clock of its own, or through a pseudo-terminal."""

import math
import os
import select
import time
import tty
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from threading import Event, Thread

from numpy.random import Generator

from theodolite_sim.model_board.board import ModelBoard

WAIT_S = 0.01
DRIVER_BYTES = 1 << 16  # that a serial driver keeps for a slow reader; a pseudo-terminal keeps far fewer
Noise = Callable[[bytes], bytes]


def spoil(data: bytes, rng: Generator) -> bytes:
    """Corrupt, lose or repeat a run of the bytes."""
    start = int(rng.integers(len(data)))
    end = start + int(rng.choice([1, 2, 20, 400]))
    run = data[start:end]
    return data[:start] + [rng.bytes(len(run)), b"", 2 * run][rng.integers(3)] + data[end:]


class Cable:
    """A port, as the host expects one. Bytes reach the host when the USB chip's latency timer runs out.

    `gone` is the error that the host knows a missing port by. The host's UTC is the world's time plus `utc_offset_s`.
    """

    name = "the model board"

    def __init__(self, board: ModelBoard, gone: Callable[[str], Exception], timer_ms: int = 1) -> None:
        self.board, self._gone, self._timer_ms = board, gone, timer_ms
        self.plugged, self.utc_offset_s = True, 0.0
        self.to_host: Noise = bytes
        self.to_board: Noise = bytes
        self._open = False

    def open(self) -> None:
        if not self.plugged:
            raise self._gone("no board is plugged in")
        self._open = True

    def read(self) -> bytes:
        board, period_s = self.board, self._timer_ms / 1e3
        if self._open and not self.plugged:
            raise self._gone("the cable is out")
        data, end_s = b"", board.time_s + WAIT_S
        while not data and board.time_s < end_s:
            data = board.advance(period_s * (math.floor(min(board.next_s(), end_s) / period_s + 1e-6) + 1))
        return self.to_host(data) if data and self._open else b""

    def write(self, data: bytes) -> None:
        if self._open and self.plugged:
            self.board.receive(self.to_board(data))

    def close(self) -> None:
        self._open = False

    def latency_timer_ms(self) -> int:
        return self._timer_ms

    def now(self) -> float:
        return self.board.time_s

    def utc(self) -> float:
        return self.board.time_s + self.utc_offset_s


class Terminal:
    """A pseudo-terminal at `path`, with a board behind it."""

    def __init__(self) -> None:
        self._ours, self._theirs = os.openpty()
        tty.setraw(self._theirs)
        os.set_blocking(self._ours, False)
        self.path = os.ttyname(self._theirs)

    def serve(self, board: ModelBoard, done: Callable[[], bool], speed: float = 1.0, sent: Noise = bytes) -> None:
        """`speed` is the board's seconds in each real one. `sent` sees bytes just before the host can."""
        start_s = time.perf_counter() - board.time_s / speed
        unread = bytearray()
        while not done():
            wait_s = start_s + board.next_s() / speed - time.perf_counter()
            readable, _, _ = select.select([self._ours], [], [], min(max(wait_s, 0), WAIT_S))
            # If the machine cannot keep up, the board's time slips: it never catches up in a rush.
            start_s = max(start_s, time.perf_counter() - board.time_s / speed - 2 * WAIT_S)
            data = board.advance((time.perf_counter() - start_s) * speed)
            if data and len(unread) < DRIVER_BYTES:
                unread += sent(data)
            if unread:
                with suppress(BlockingIOError):
                    del unread[: os.write(self._ours, unread)]
            if readable:
                board.receive(os.read(self._ours, 1 << 16))

    def close(self) -> None:
        os.close(self._ours)
        os.close(self._theirs)


@contextmanager
def on_terminal(board: ModelBoard, speed: float = 1.0) -> Iterator[str]:
    """The path of a port, served by a thread."""
    with closing(Terminal()) as terminal:
        stop = Event()
        thread = Thread(target=terminal.serve, args=(board, stop.is_set, speed))
        thread.start()
        try:
            yield terminal.path
        finally:
            stop.set()
            thread.join()
