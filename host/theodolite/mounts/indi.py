"""A German equatorial telescope, with perhaps a focuser and a rotator, behind an INDI server."""

import time
from contextlib import suppress
from typing import NamedTuple

from theodolite.errors import InputError
from theodolite.mounts import Optics, Pair, Reading, Refusal
from theodolite.mounts.indi_link import POLL_MS, POLLING, Link, Setting
from theodolite.mounts.indi_programs import PROGRAMS
from theodolite.mounts.pier import SIDEREAL_DEG_S, Pier
from theodolite.sky.astronomy import sidereal_deg
from theodolite.station import Station

UNCHANGED_S = 0.5  # a driver sends its coordinates only when they change
COORDINATES, SIDE, PLACE = "EQUATORIAL_EOD_COORD", "TELESCOPE_PIER_SIDE", "GEOGRAPHIC_COORD"
RATES, MODE, STATE = "TELESCOPE_TRACK_RATE", "TELESCOPE_TRACK_MODE", "TELESCOPE_TRACK_STATE"
FOCUS, ROTATION = ("ABS_FOCUS_POSITION", "FOCUS_ABSOLUTE_POSITION"), ("ABS_ROTATOR_ANGLE", "ANGLE")
ON, OFF = (STATE, {"TRACK_ON": "On", "TRACK_OFF": "Off"}), (STATE, {"TRACK_ON": "Off", "TRACK_OFF": "On"})


class _Heard(NamedTuple):
    time_s: float
    hour_angle_deg: float
    declination_deg: float
    west: bool


def _rates(first: float, second: float) -> Setting:
    return RATES, {"TRACK_RATE_RA": 3600 * first, "TRACK_RATE_DE": 3600 * second}


class Indi:
    """A `Driver`. It steers by the custom tracking rate, the only rate that INDI lets a client set freely."""

    def __init__(self, station: Station) -> None:
        self._mount, self._device, self._pier = station.mount, station.mount.device, Pier(station.mount)
        self._heard: _Heard | None = None
        self._read_s = 0.0
        self._running: Pair | None = None  # the motors' rates, while we are driving them
        self._found: list[Setting] = []  # the tracking mode and rate from before we took the mount over
        self._polling: dict[str, Setting] = {}
        self._link = Link(self._mount.address, self._device, self._hear)
        try:
            self._open(station)
        except BaseException:
            self.close()
            raise

    def _open(self, station: Station) -> None:
        link, mount, device = self._link, self._mount, self._device
        link.wait_until(lambda: link.connected, "no INDI server answers")
        link.wait_until(lambda: link.has(device, "DRIVER_INFO"), f"it has no device called {device!r}")
        program = link[device]["DRIVER_INFO"]["DRIVER_EXEC"]
        if not (kind := PROGRAMS.get(program)):
            raise InputError(f"{program} is not known to obey a custom rate; only {' and '.join(PROGRAMS)} are")
        if max(axis.max_rate_deg_s for axis in mount.axes) > kind.TOP_DEG_S:
            raise InputError(f"a max_rate_deg_s is above the {kind.TOP_DEG_S:g} at which {program} can be steered")
        self._connect(device, COORDINATES, RATES, MODE, STATE, PLACE, SIDE, "TELESCOPE_PARK", *kind.PROPERTIES)
        for other, name in ((mount.focuser, FOCUS[0]), (mount.rotator, ROTATION[0])):
            if other:
                self._connect(other, name)
        if not link.settle():
            raise InputError("its driver does not answer")
        if link[device]["TELESCOPE_PARK"]["PARK"] == "On":
            raise InputError("it is parked; unpark it first")
        hemisphere = -1 if self._number(device, PLACE, "LAT") < 0 else 1
        if station.site and station.site.latitude_deg * hemisphere < 0:
            raise InputError("its driver's latitude is in the other hemisphere from site.latitude_deg")
        self._program = kind(link, device, hemisphere)
        if any(self._program.offered) and any(axis.rates_deg_s for axis in mount.axes):
            raise InputError("it has speeds of its own; leave rates_deg_s out")

    def _connect(self, device: str, *names: str) -> None:
        link = self._link
        link.wait_until(lambda: link.has(device, "CONNECTION"), f"it has no device called {device!r}")
        link.tell(device, ("CONNECTION", {"CONNECT": "On", "DISCONNECT": "Off"}))
        link.wait_until(
            lambda: all(link.has(device, name) for name in names), f"{device!r} does not connect, or has no {names[0]}"
        )
        if link.has(device, POLLING) and device not in self._polling:
            self._polling[device] = link.setting(device, POLLING)
            if device != self._device:  # the telescope's is set with every command
                link.tell(device, (POLLING, {"PERIOD_MS": POLL_MS}))

    def _number(self, device: str, name: str, member: str) -> float:
        return self._link.vector(device, name).getfloatvalue(member)

    @property
    def _focus_steps(self) -> float:
        return float(self._link.vector(self._mount.focuser, FOCUS[0]).data[FOCUS[1]].max)

    def _hear(self, name: str) -> None:
        """A driver sends its side and its sidereal time before the coordinates that they belong to."""
        if name != COORDINATES:
            return
        with suppress(OSError):  # while it connects, some properties are yet to come
            device = self._device
            if self._link.has(device, "TIME_LST"):  # the server's clock made the right ascension, and may not be ours
                sidereal = 15 * self._number(device, "TIME_LST", "LST")
            else:
                sidereal = sidereal_deg(time.time(), self._number(device, PLACE, "LONG"))
            hours, declination = (self._number(device, COORDINATES, member) for member in ("RA", "DEC"))
            side = self._link.vector(device, SIDE)
            if "On" in side.values():
                self._heard = _Heard(time.monotonic(), sidereal - 15 * hours, declination, side["PIER_WEST"] == "On")

    def read(self) -> Reading | None:
        # The echo shows that the driver is alive, and that nothing newer is held up on its way here.
        if not self._link.settle() or not (heard := self._heard):
            return None
        if self._link.vector(self._device, COORDINATES).state == "Alert":  # it then repeats its last coordinates
            raise OSError("its driver cannot read the mount")
        mount, changed = self._mount, heard.time_s > self._read_s
        taken_s = heard.time_s if changed else time.monotonic()
        if not changed and taken_s < self._read_s + UNCHANGED_S:
            return None
        self._read_s = taken_s
        hour_angle = heard.hour_angle_deg + SIDEREAL_DEG_S * (taken_s - heard.time_s)
        focus = self._number(mount.focuser, *FOCUS) / self._focus_steps if mount.focuser else None
        rotation = self._number(mount.rotator, *ROTATION) if mount.rotator else None
        axes = self._pier.axes(hour_angle, heard.declination_deg, heard.west)
        return Reading(taken_s, axes, Optics(None, focus, rotation), self._program.offered)

    def _start(self, first: float, second: float) -> list[Setting]:
        """Returns the commands that start tracking anew, as it must be off while a motor's direction changes."""
        signs = self._program.starting_signs()
        start = [OFF, _rates(signs[0] * first, signs[1] * second), (MODE, {"TRACK_CUSTOM": "On"}), ON]
        # INDI refuses a change of sign, unless it goes by way of 0.
        return [*start, _rates(0, 0)] if -1 in signs else start

    def drive(self, rates_deg_s: Pair) -> None:
        link = self._link
        self._found = self._found or [link.setting(self._device, name) for name in (MODE, RATES)]
        if not any(rates_deg_s):
            self._running = None
            link.command(OFF)
            return
        rates, settings = self._program.motor_rates(rates_deg_s, self._running), []
        if not self._running or any(old * new < 0 for old, new in zip(self._running, rates, strict=True)):
            settings = self._start(*rates)
        self._running = rates
        try:
            link.command(*settings, _rates(*rates))
        except OSError:
            self._running = None
            raise
        if self._running and link.vector(self._device, STATE)["TRACK_ON"] != "On":
            raise Refusal("the driver has turned tracking off, for a limit of its own or for another program")

    def adjust(self, optics: Optics) -> None:
        mount = self._mount
        if mount.focuser and optics.focus is not None:
            self._link.tell(mount.focuser, (FOCUS[0], {FOCUS[1]: round(optics.focus * self._focus_steps)}))
        if mount.rotator and optics.rotator_deg is not None:
            self._link.tell(mount.rotator, (ROTATION[0], {ROTATION[1]: optics.rotator_deg}))

    def stop(self) -> None:
        """The mode and rate are put back at once, or whoever next turned tracking on would get our last rate."""
        self._running = None
        found = self._found or [(MODE, {"TRACK_SIDEREAL": "On"}), _rates(SIDEREAL_DEG_S, 0)]
        rest = [_rates(0, 0)] if self._program.KEEPS_RATE else []
        if not self._link.settle(*rest, OFF, ("TELESCOPE_ABORT_MOTION", {"ABORT": "On"}), *found):
            raise OSError("its driver does not answer")

    def close(self) -> None:
        with suppress(OSError):
            for device, (name, members) in self._polling.items():
                if device == self._device:
                    self._link.poll_ms = members["PERIOD_MS"]
                else:
                    self._link.tell(device, (name, members))
            if self._polling:
                self._link.settle()
        self._link.shutdown()
