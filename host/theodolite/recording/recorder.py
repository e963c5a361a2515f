"""Writes a recording, off the loop's thread."""

import errno
import math
import os
import time
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from mcap.writer import IndexType, Writer

from theodolite.media.table import Row
from theodolite.outputs.frame_view import FrameView, FullPicture, to_jpeg
from theodolite.outputs.worker import Worker
from theodolite.recording.format import ABOUT, ENCODINGS, METADATA, PICTURE, ROWS, VERSION, encode_event, to_json
from theodolite.session.events import Event
from theodolite.session.setup import Setup

FLUSH_S = 0.25
PICTURE_SIDE, PICTURE_QUALITY = 960, 80
PICTURE_S, IDLE_PICTURE_S = 0.03, 0.5  # a wait on the pad may last hours
WAITING_LIVE, WAITING_OFFLINE = 100_000, 16  # events
WAITING_PICTURES = 2
SPARE_AFTER_BYTES, SPARE_SPACING = 8192, 4  # each spare copy of the metadata is so many times further into the file


class _Entry(NamedTuple):
    wall_ns: int
    event: Event
    frames: list[list[Row]]
    picture: FullPicture | None


class Recorder:
    """`whole` says that it will be given the session's every event, which replay needs to work the rows out again."""

    def __init__(self, path: Path, setup: Setup, whole: bool, live: bool) -> None:
        self.path, self._live = path, live
        self._file = path.open("xb")
        self._writer = Writer(self._file, index_types=IndexType.CHUNK | IndexType.METADATA)
        self._writer.start(library="theodolite")
        about = {"format": VERSION, "release": version("theodolite"), "whole": whole, "setup": setup.to_json()}
        self._writer.add_metadata(METADATA, {name: to_json(value) for name, value in about.items()})
        self._channels = {topic: self._writer.register_channel(topic, form, 0) for topic, form in ENCODINGS.items()}
        self._about, self._spare_at = to_json(about).encode(), SPARE_AFTER_BYTES
        self._flushed = self._pictured_s = -math.inf
        self._pictures_given = self._pictures_stored = 0
        self._worker = Worker(self._store, WAITING_LIVE if live else WAITING_OFFLINE)

    def write(self, event: Event, views: Sequence[FrameView]) -> None:
        picture = None
        has_time = not self._live or self._pictures_given - self._pictures_stored < WAITING_PICTURES
        if has_time and views and (view := views[-1]).picture:
            interval_s = PICTURE_S if view.has_target else IDLE_PICTURE_S
            if view.tracked.time_s - self._pictured_s >= interval_s:
                picture, self._pictured_s = view.picture, view.tracked.time_s
                self._pictures_given += 1
        entry = _Entry(time.time_ns(), event, [view.rows for view in views], picture)
        if not self._worker.put(entry, wait=not self._live):
            raise OSError(errno.ETIMEDOUT, "the disk does not keep up")

    def _store(self, entry: _Entry) -> None:
        messages = [(ROWS, to_json({"rows": rows}).encode()) for rows in entry.frames]
        if entry.picture:
            messages.insert(0, (PICTURE, to_jpeg(entry.picture.rgb(), PICTURE_SIDE, PICTURE_QUALITY)))
            self._pictures_stored += 1
        if (size := self._file.tell()) >= self._spare_at:
            messages.insert(0, (ABOUT, self._about))
            self._spare_at = SPARE_SPACING * size
        for topic, data in [*messages, encode_event(entry.event)]:
            self._writer.add_message(self._channels[topic], entry.wall_ns, data, entry.wall_ns)
        if time.monotonic() - self._flushed > FLUSH_S:
            self._flushed = time.monotonic()
            self._writer.flush()
            os.fsync(self._file.fileno())  # a battery may run out, too

    def close(self) -> None:
        with self._file:
            self._worker.close()
            self._writer.finish()
