"""Reads a recording from its start, so that one which is damaged or was cut short gives all that it holds."""

import json
import logging
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from mcap.records import Channel, Message, Metadata
from mcap.stream_reader import StreamReader

from theodolite.errors import InputError
from theodolite.media.table import Row
from theodolite.outputs.files import is_recording
from theodolite.recording.format import ABOUT, ENCODINGS, EVENT, LINK, METADATA, PICTURE, ROWS, VERSION
from theodolite.recording.salvage import DAMAGE, MAX_RECORD_BYTES, chunks, open_damaged


class Entry(NamedTuple):
    """An event, still encoded, with the rows and the picture that it led to."""

    topic: str
    data: bytes
    frames: list[list[Row]]
    jpeg: bytes | None
    after_gap: bool  # events are missing just before it


class Recording:
    def __init__(self, path: Path) -> None:
        if not is_recording(path):
            raise InputError(f"{path}: {'is not a recording' if path.exists() else 'no such file'}")
        self.path, self._start = path, 0
        for about in self._descriptions():
            with suppress(KeyError, TypeError):
                if about["format"] > VERSION:
                    later = "needs a later release of theodolite"
                    raise InputError(f"{path}: is in format {about['format']}, which {later}")
                self.release: str = about["release"]
                self.whole: bool = about["whole"]
                self.setup: dict[str, Any] = about["setup"]
                return
        raise InputError(f"{path}: is not theodolite's, or its start is damaged")

    def _descriptions(self) -> Iterator[dict[str, Any]]:
        """Yields the metadata if it can be read, and then its spare copies."""
        with open_damaged(self.path) as file, suppress(*DAMAGE):
            for record in StreamReader(file, record_size_limit=MAX_RECORD_BYTES).records:
                if isinstance(record, Metadata) and record.name == METADATA:
                    self._start = file.tell()
                    yield {name: json.loads(text) for name, text in record.metadata.items()}
                    break
        yield from (json.loads(data) for topic, data in self._messages() if topic == ABOUT)

    def _messages(self) -> Iterator[tuple[str | None, bytes]]:
        """Yields each message's topic and data. A topic of None stands for a gap."""
        topics = dict(enumerate(ENCODINGS, 1))  # as the recorder numbers them, in case the first chunk is lost
        with open_damaged(self.path) as file:
            for records in chunks(file, self._start):
                if records is None:
                    yield None, b""
                for record in records or ():
                    if isinstance(record, Channel):
                        topics[record.id] = record.topic
                    elif isinstance(record, Message):
                        yield topics.get(record.channel_id, ""), record.data

    def entries(self) -> Iterator[Entry]:
        frames: list[list[Row]] = []
        jpeg, count, due = None, 0, 0
        after_gap = unreported = False
        for topic, data in self._messages():
            if topic is None:
                jpeg, after_gap, unreported = None, True, True
            elif topic == PICTURE:
                jpeg = data
            elif topic == ROWS:
                frames.append(json.loads(data)["rows"])
                frame = frames[-1][0]["frame"]
                if unreported:
                    lost = f"frames {due} to {frame - 1} are lost" if frame > due else "no frame is lost"
                    logging.warning("%s: is damaged before frame %d; %s", self.path, frame, lost)
                due, unreported = frame + 1, False
            elif topic in (LINK, EVENT):
                yield Entry(topic, data, frames, jpeg, after_gap)
                frames, jpeg, count, after_gap = [], None, count + len(frames), False
        if unreported:
            logging.warning("%s: breaks off after %d frames", self.path, count)
        if not count:
            raise InputError(f"{self.path}: holds no frame")
