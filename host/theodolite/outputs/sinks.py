"""Outputs that take each finished frame. A live one never makes the loop wait: it drops what it has no time for."""

import json
import os
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Protocol, TextIO

from theodolite.errors import InputError
from theodolite.media.table import Row, TrackTable
from theodolite.media.video_writer import VideoWriter, check_video_name
from theodolite.outputs import Address
from theodolite.outputs.frame_view import FrameView
from theodolite.outputs.worker import Worker

WAITING_LINES, WAITING_PICTURES = 4096, 4
READER_PATIENCE_S = 2.0


class Sink(Protocol):
    def write(self, view: FrameView) -> None: ...

    def close(self) -> None: ...


def _line(row: Row) -> bytes:
    return json.dumps(row).encode() + b"\n"


class CsvSink:
    """The file is claimed when the first frame comes. Until then it is not touched."""

    def __init__(self, path: Path, claim: Callable[[Path], Path]) -> None:
        self._path, self._claim = path, claim
        self._file: TextIO | None = None

    def write(self, view: FrameView) -> None:
        if self._file is None:
            self._file = self._claim(self._path).open("w", newline="", encoding="utf-8")
            self._table = TrackTable(self._file)
        self._table.write(view.rows)

    def close(self) -> None:
        if self._file:
            self._file.close()


class VideoSink:
    def __init__(self, path: Path, claim: Callable[[Path], Path], fps: float, live: bool) -> None:
        check_video_name(path)
        self._path, self._claim, self._fps, self._live = path, claim, fps, live
        self._worker = Worker(self._encode, WAITING_PICTURES)
        self._writer: VideoWriter | None = None

    def write(self, view: FrameView) -> None:
        self._worker.put(view, wait=not self._live)

    def _encode(self, view: FrameView) -> None:
        if self._writer is None:
            self._writer = VideoWriter(self._claim(self._path), view.width, view.height, self._fps)
            self._origin_s = view.tracked.time_s
        self._writer.write(view.draw(view.backdrop()), view.tracked.time_s - self._origin_s)

    def close(self) -> None:
        try:
            self._worker.close()
        finally:
            if self._writer:
                self._writer.close()


class StdoutSink:
    def __init__(self, live: bool) -> None:
        self._live, self._descriptor = live, sys.stdout.fileno()
        self._worker = Worker(self._print, WAITING_LINES)

    def write(self, view: FrameView) -> None:
        self._worker.put(view.rows, wait=not self._live)

    def _print(self, rows: list[Row]) -> None:
        # Not through sys.stdout, whose lock a stalled reader would leave held at exit.
        os.write(self._descriptor, b"".join(map(_line, rows)))

    def close(self) -> None:
        self._worker.close(READER_PATIENCE_S if self._live else None)


class UdpSink:
    def __init__(self, address: Address) -> None:
        try:
            found = socket.getaddrinfo(*address, type=socket.SOCK_DGRAM)
        except (OSError, UnicodeError) as error:
            raise InputError(f"--udp {address[0]}: {error}") from error
        family, kind, *_ = chosen = min(found, key=lambda each: each[0])  # IPv4 first
        self._address = chosen[-1]
        self._socket = socket.socket(family, kind)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, True)
        self._socket.setblocking(False)

    def write(self, view: FrameView) -> None:
        for row in view.rows:
            with suppress(OSError):  # a field's network comes and goes
                self._socket.sendto(_line(row), self._address)

    def close(self) -> None:
        self._socket.close()
