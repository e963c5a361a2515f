"""What a session gives back for each event."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from theodolite.link.commander import Program
from theodolite.link.decoder import Report
from theodolite.link.preview import Preview
from theodolite.mounts import Command
from theodolite.tracking.track import Estimate


class Tracked(NamedTuple):
    """The results of one frame."""

    frame: int
    time_s: float
    utc_s: float | None  # of its timestamp
    rows: list[Estimate]
    programs: Sequence[Program]  # one for each window; none if the frame was made before our first commit
    age: int  # frames for which the windows had moved by themselves
    reports: list[Report]  # those that were used, with any that came late for earlier frames
    sound: bool = True  # it had the right number of lines, of the right length
    exposed_utc_s: Sequence[float] = ()  # for each row, the middle of its exposure; none until the time is known


@dataclass(slots=True)
class Output:
    """What an event led to."""

    commands: bytes = b""  # for the device
    mount: Command | None = None
    frames: list[Tracked] = field(default_factory=list)
    preview: Preview | None = None
    page: int | None = None  # of the preview, to be asked for when the link has time
    notices: list[str] = field(default_factory=list)  # for the operator
