"""Reads a recording from its start, so that one which was cut short gives all that it holds."""

import json
import logging
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from mcap.exceptions import McapError
from mcap.records import Channel, McapRecord, Message, Metadata
from mcap.stream_reader import CRCValidationError, StreamReader
from zstandard import ZstdError

from theodolite.errors import InputError
from theodolite.media.table import Row
from theodolite.outputs.files import is_recording
from theodolite.recording.format import EVENT, LINK, METADATA, PICTURE, ROWS, VERSION

MAX_RECORD_BYTES = 64 << 20
DAMAGE = (McapError, CRCValidationError, ZstdError, struct.error, ValueError, MemoryError, OverflowError)


class Entry(NamedTuple):
    """An event, still encoded, with the rows and the picture that it led to."""

    topic: str
    data: bytes
    frames: list[list[Row]]
    jpeg: bytes | None


class Recording:
    def __init__(self, path: Path) -> None:
        if not is_recording(path):
            raise InputError(f"{path}: {'is not a recording' if path.exists() else 'no such file'}")
        self.path = path
        try:
            found = next(each for each in self._records() if isinstance(each, Metadata) and each.name == METADATA)
            about = {name: json.loads(text) for name, text in found.metadata.items()}
            if about["format"] > VERSION:
                raise InputError(f"{path}: is in format {about['format']}, which needs a later release of theodolite")
            self.release: str = about["release"]
            self.whole: bool = about["whole"]
            self.setup: dict[str, Any] = about["setup"]
        except (*DAMAGE, StopIteration, KeyError) as error:
            raise InputError(f"{path}: is not theodolite's, or its start is damaged") from error

    def _records(self) -> Iterator[McapRecord]:
        with self.path.open("rb") as file:
            yield from StreamReader(file, validate_crcs=True, record_size_limit=MAX_RECORD_BYTES).records

    def entries(self) -> Iterator[Entry]:
        topics: dict[int, str] = {}
        frames: list[list[Row]] = []
        jpeg, count = None, 0
        try:
            for record in self._records():
                if isinstance(record, Channel):
                    topics[record.id] = record.topic
                elif isinstance(record, Message):
                    topic = topics.get(record.channel_id)
                    if topic == PICTURE:
                        jpeg = record.data
                    elif topic == ROWS:
                        frames.append(json.loads(record.data)["rows"])
                    elif topic in (LINK, EVENT):
                        yield Entry(topic, record.data, frames, jpeg)
                        frames, jpeg, count = [], None, count + len(frames)
        except DAMAGE:
            logging.warning("%s: breaks off after %d frames", self.path, count)
        if not count:
            raise InputError(f"{self.path}: holds no frame")
