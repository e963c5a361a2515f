"""A telescope, with perhaps a focuser and a rotator, behind an ASCOM Alpaca server."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import requests
from alpaca import exceptions
from alpaca.focuser import Focuser
from alpaca.rotator import Rotator
from alpaca.telescope import Telescope, TelescopeAxes

from theodolite.errors import InputError
from theodolite.mounts import Optics, Pair, Reading
from theodolite.station import MountSettings

AXES = TelescopeAxes.axisPrimary, TelescopeAxes.axisSecondary


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except requests.ConnectionError as error:
        raise OSError("no Alpaca server answers") from error
    except Exception as error:
        if type(error).__module__ != exceptions.__name__:  # they share no base class
            raise
        raise OSError(" ".join(str(error).split())) from error


def offered(rate: float, ranges: Sequence[Pair]) -> float:
    """Returns the fastest offered rate that is no faster than asked, as the limits have allowed nothing faster."""
    speed = max((min(abs(rate), high) for low, high in ranges if low <= abs(rate)), default=0.0)
    return math.copysign(speed, rate) if speed else 0.0


class Alpaca:
    """A `Driver`."""

    @_as_os_errors()
    def __init__(self, mount: MountSettings) -> None:
        self._mount, self._telescope = mount, Telescope(mount.address, int(mount.device or 0))
        self._focuser = Focuser(mount.address, int(mount.focuser)) if mount.focuser else None
        self._rotator = Rotator(mount.address, int(mount.rotator)) if mount.rotator else None
        for device in filter(None, (self._telescope, self._focuser, self._rotator)):
            device.rqs.trust_env = False  # a proxy has no business between us and a motor
            device.Connected = True
        if not all(self._telescope.CanMoveAxis(axis) for axis in AXES):
            raise InputError("its driver cannot move an axis at a given rate")
        if self._telescope.AtPark:
            raise InputError("it is parked; unpark it first")
        if self._focuser and not self._focuser.Absolute:
            raise InputError("its focuser does not know its position")
        self._ranges = [[(rate.Minimum, rate.Maximum) for rate in self._telescope.AxisRates(axis)] for axis in AXES]
        for name, axis, ranges in zip(("first", "second"), mount.axes, self._ranges, strict=True):
            if axis.max_rate_deg_s > (top := max((high for _, high in ranges), default=0)):
                raise InputError(f"mount.{name}.max_rate_deg_s is above the {top:g} that it offers")
        self._focus_steps = self._focuser.MaxStep if self._focuser else 0
        self._rates: list[float] | None = None  # until we take the mount over

    @_as_os_errors()
    def read(self) -> Reading:
        telescope, asked_s = self._telescope, time.monotonic()
        if self._mount.geometry == "altaz":
            axes = telescope.Azimuth, telescope.Altitude
        else:
            axes = 15 * (telescope.SiderealTime - telescope.RightAscension), telescope.Declination
        taken_s = (asked_s + time.monotonic()) / 2
        focus = self._focuser.Position / self._focus_steps if self._focuser else None
        return Reading(taken_s, axes, Optics(None, focus, self._rotator.Position if self._rotator else None))

    @_as_os_errors()
    def drive(self, rates_deg_s: Pair) -> None:
        if self._rates is None:
            if self._telescope.CanSetTracking:
                self._telescope.Tracking = False  # or a rate of 0 would resume it
            self._rates = [math.nan, math.nan]
        for n, axis in enumerate(self._mount.axes):
            rate = offered(axis.sign * rates_deg_s[n], self._ranges[n])
            if rate != self._rates[n]:
                self._rates[n] = math.nan
                self._telescope.MoveAxis(AXES[n], rate)
                self._rates[n] = rate

    @_as_os_errors()
    def adjust(self, optics: Optics) -> None:
        if self._focuser and optics.focus is not None:
            self._focuser.Move(round(optics.focus * self._focus_steps))
        if self._rotator and optics.rotator_deg is not None:
            self._rotator.MoveAbsolute(optics.rotator_deg)

    @_as_os_errors()
    def stop(self) -> None:
        self._rates = None
        try:
            self._telescope.MoveAxis(AXES[0], 0)
        finally:
            self._telescope.MoveAxis(AXES[1], 0)

    def close(self) -> None:
        """The devices stay connected, as other programs may be using them."""
