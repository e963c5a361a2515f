"""The interface to a mount. Its first axis is azimuth or hour angle, its second elevation or declination."""

from typing import Any, NamedTuple, Protocol

from theodolite.sky import Pair

SILENCE_S = 0.5  # every mount is told to stop within this long of the host's last command

Ranges = tuple[Pair, ...]  # the lowest and the highest speed of each, in degrees a second


class Refusal(OSError):
    """The mount heard a command and will not carry it out, so there is no use in sending it again."""


class Optics(NamedTuple):
    """Positions, not rates, so that none can run away. None stands for a part that is absent, or to be left alone."""

    zoom: float | None = None  # from 0, the widest, to 1
    focus: float | None = None  # from 0 to 1 of its travel
    rotator_deg: float | None = None


class Reading(NamedTuple):
    now_s: float  # when the mount was there, on the device's clock
    axes_deg: Pair
    optics: Optics = Optics()
    offered: tuple[Ranges, Ranges] = ((), ())  # the speeds that each axis takes besides 0, if the mount says
    fault: str = ""  # why the watchdog has stopped the mount; it stays stopped until it is disengaged


def reading_from_json(now_s: float, axes_deg: list, optics: list, offered: Any = ((), ()), fault: str = "") -> Reading:
    """Rebuilds a reading, whose tuples JSON has turned into lists. Older recordings lack the last two fields."""
    first, second = (tuple((low, high) for low, high in ranges) for ranges in offered)
    return Reading(now_s, (axes_deg[0], axes_deg[1]), Optics(*optics), (first, second), fault)


class Command(NamedTuple):
    rates_deg_s: Pair = (0.0, 0.0)
    optics: Optics = Optics()
    engaged: bool = False  # until the first command that is, a mount is left as it was found


class Mount(Protocol):
    """A mount as the loop sees it. No call but `close` waits, and a mount that is sent nothing stops."""

    def send(self, command: Command) -> None: ...

    def readings(self) -> list[Reading]:
        """Returns the readings that have come since the last call."""

    def close(self) -> None:
        """Stops the mount and disconnects."""


class Driver(Protocol):
    """A connection to a mount that has its own controller. Calls may wait, and raise `OSError`.

    Each method is called from a thread of its own, so that `stop` never waits for another call.
    """

    def read(self) -> Reading | None:
        """Returns a reading on the clock of `time.monotonic`, or None if the mount has said nothing new."""

    def drive(self, rates_deg_s: Pair) -> None: ...

    def adjust(self, optics: Optics) -> None: ...

    def stop(self) -> None: ...

    def close(self) -> None: ...
