"""The events that a session takes. `now_s` is each one's time, on the clock of the frames' `time_s`."""

from dataclasses import dataclass, field
from typing import Literal

from theodolite.link.parser import Parsed
from theodolite.mounts import Reading


@dataclass(frozen=True, slots=True)
class Tick:
    """Time has passed, and nothing else."""

    now_s: float


@dataclass(frozen=True, slots=True)
class Received:
    now_s: float
    data: bytes  # from the link
    whole: bool = False  # an engine's word that its frames so far were sound and that all their reports have come
    # What `data` holds, if the source had to parse it for its own needs. It is not recorded.
    parsed: Parsed | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Restart:
    """The device has been connected, for the first time or after a fault. Nothing that was known of its state holds."""

    now_s: float
    clock_us: int  # what its own counter read at `now_s`


@dataclass(frozen=True, slots=True)
class Utc:
    now_s: float
    utc_s: float  # the Unix time at `now_s`
    rate: float = 1.0  # true seconds in each of the device's

    def at(self, time_s: float) -> float:
        return self.utc_s + self.rate * (time_s - self.now_s)


@dataclass(frozen=True, slots=True)
class ExposureChanged:
    """The camera has been set to this exposure and gain."""

    now_s: float
    exposure_s: float
    gain: float
    automatic: bool


@dataclass(frozen=True, slots=True)
class Notice:
    """Something that the operator should know."""

    now_s: float
    text: str


ActionName = Literal["pick", "nudge", "release", "search", "engage", "stop", "jog", "exposure", "record"]


@dataclass(frozen=True, slots=True)
class Action:
    """What the operator did.

    | name | values |
    |---|---|
    | pick | a box X,Y,W,H or a point X,Y, in `frame`; with no frame, in the latest |
    | nudge | pixels right and down |
    | search | none; after a release, it lets a cue, a template or `acquire` find a target again |
    | jog | a share of top speed for each axis |
    | exposure | milliseconds and gain; none, for automatic |
    | record | 1 or 0 |
    """

    now_s: float
    name: ActionName
    values: tuple[float, ...] = ()
    target: int = 0
    frame: int | None = None


Event = Tick | Received | Restart | Utc | ExposureChanged | Notice | Reading | Action
