"""The interface to a mount. Its first axis is azimuth or hour angle, its second elevation or declination."""

from typing import NamedTuple, Protocol

from theodolite.sky import Pair

SILENCE_S = 0.5  # every mount is told to stop within this long of the host's last command


class Optics(NamedTuple):
    """Positions, not rates, so that none can run away. None stands for a part that is absent, or to be left alone."""

    zoom: float | None = None  # from 0, the widest, to 1
    focus: float | None = None  # from 0 to 1 of its travel
    rotator_deg: float | None = None


class Reading(NamedTuple):
    now_s: float  # when the mount was there, on the device's clock
    axes_deg: Pair
    optics: Optics = Optics()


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

    `read` is called from a thread of its own.
    """

    def read(self) -> Reading | None:
        """Returns a reading on the clock of `time.monotonic`, or None if there is nothing new."""

    def drive(self, rates_deg_s: Pair) -> None: ...

    def adjust(self, optics: Optics) -> None: ...

    def stop(self) -> None: ...

    def close(self) -> None: ...
