"""The format of a recording. Every later release must still read each version of it."""

import json
import struct
from dataclasses import asdict
from typing import Any

from theodolite.mounts import Reading, reading_from_json
from theodolite.session.events import Action, Event, ExposureChanged, Notice, Received, Restart, Tick, Utc

VERSION = 1
METADATA = "theodolite"

# For each event: its picture, if one is kept; the rows of each frame that it finished; then the event itself.
PICTURE, ROWS, LINK, EVENT = "/picture", "/rows", "/link", "/event"
ABOUT = "/about"  # a spare copy of the metadata
# The order gives the channels their numbers, which a reader of a damaged file relies on.
ENCODINGS = {PICTURE: "jpeg", ROWS: "json", LINK: "theodolite.link", EVENT: "json", ABOUT: "json"}
LINK_HEADER = struct.Struct("<d?")

# The names in the file are part of the format, so they are spelt out here and do not follow the classes' names.
EVENTS: dict[str, type[Event]] = {
    "Tick": Tick,
    "Received": Received,
    "Restart": Restart,
    "Utc": Utc,
    "Exposure": ExposureChanged,
    "Notice": Notice,
    "Reading": Reading,
    "Action": Action,
}
_NAMES = {kind: name for name, kind in EVENTS.items()}


def to_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), default=lambda number: number.tolist())


def encode_event(event: Event) -> tuple[str, bytes]:
    """Returns the event's topic and its bytes."""
    if isinstance(event, Received):
        return LINK, LINK_HEADER.pack(event.now_s, event.whole) + event.data
    fields = event._asdict() if isinstance(event, Reading) else asdict(event)
    return EVENT, to_json({"event": _NAMES[type(event)], **fields}).encode()


def decode_event(topic: str, data: bytes) -> Event | None:
    """Returns None for a kind of event, or a field of one, that only a later release knows."""
    if topic == LINK:
        now_s, whole = LINK_HEADER.unpack_from(data)
        return Received(now_s, data[LINK_HEADER.size :], whole)
    fields = json.loads(data)
    kind = EVENTS.get(fields.pop("event"))
    if kind is None or not fields.keys() <= kind.__annotations__.keys():
        return None
    if kind is Reading:
        return reading_from_json(**fields)
    if kind is Action:
        fields["values"] = tuple(fields["values"])
    return kind(**fields)
