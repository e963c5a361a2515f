"""An equatorial telescope, with perhaps a focuser and a rotator, behind an INDI server."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from indipyclient import IPyClient

from theodolite.errors import InputError
from theodolite.mounts import Optics, Pair, Reading
from theodolite.sky.astronomy import sidereal_deg
from theodolite.station import MountSettings

CONNECT_S, SEND_S = 5.0, 1.0
POLL_MS = 50
UNCHANGED_S = 0.5  # a driver sends its coordinates only when they change
COORDINATES, RATES = "EQUATORIAL_EOD_COORD", "TELESCOPE_TRACK_RATE"
FOCUS, ROTATION = ("ABS_FOCUS_POSITION", "FOCUS_ABSOLUTE_POSITION"), ("ABS_ROTATOR_ANGLE", "ANGLE")


class _Client(IPyClient):
    heard_s = 0.0  # when the telescope's coordinates last came

    async def rxevent(self, event: Any) -> None:
        if event.devicename == self.clientdata["telescope"] and event.vectorname == COORDINATES:
            self.heard_s = time.monotonic()


class Indi:
    """A `Driver`. It steers by the custom tracking rate, the only rate that INDI lets a client set freely."""

    def __init__(self, mount: MountSettings) -> None:
        logging.getLogger("indipyclient").addHandler(logging.NullHandler())
        host, _, port = mount.address.rpartition(":")
        self._mount, self._client = mount, _Client(host.strip("[]"), int(port), telescope=mount.device)
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_until_complete, args=[self._client.asyncrun()], daemon=True).start()
        self._rates: Pair | None = None  # until we take the mount over
        self._read_s = 0.0
        self._await(lambda: self._client.connected, "no INDI server answers")
        for device, vector in ((mount.device, COORDINATES), (mount.focuser, FOCUS[0]), (mount.rotator, ROTATION[0])):
            if device:
                self._connect(device, vector)
        self._await(lambda: self._has(mount.device, RATES), "its driver takes no custom tracking rate")
        self._await(lambda: self._has(mount.device, "GEOGRAPHIC_COORD"), "its driver does not know its longitude")
        telescope = self._client[mount.device]
        if "TELESCOPE_PARK" in telescope and telescope["TELESCOPE_PARK"]["PARK"] == "On":
            raise InputError("it is parked; unpark it first")
        top = float(telescope[RATES].data["TRACK_RATE_RA"].max) / 3600
        if max(axis.max_rate_deg_s for axis in mount.axes) > top:
            raise InputError(f"a max_rate_deg_s is above the {top:.2f} that it offers")

    def _connect(self, device: str, vector: str) -> None:
        self._await(lambda: self._has(device, "CONNECTION"), f"it has no device called {device!r}")
        self._send(device, "CONNECTION", CONNECT="On", DISCONNECT="Off")
        self._await(lambda: self._has(device, vector), f"{device!r} does not connect, or has no {vector}")
        self._send(device, "POLLING_PERIOD", PERIOD_MS=POLL_MS)

    def _has(self, device: str, vector: str) -> bool:
        return device in self._client and vector in self._client[device] and self._client[device][vector].enable

    def _await(self, done: Callable[[], bool], otherwise: str) -> None:
        deadline_s = time.monotonic() + CONNECT_S
        while not done():
            if time.monotonic() > deadline_s:
                raise InputError(otherwise)
            time.sleep(0.02)

    def _send(self, device: str, vector: str, **members: object) -> None:
        if not self._client.connected:
            raise OSError("the INDI server has gone")
        sending = self._client.send_newVector(device, vector, members=members)
        asyncio.run_coroutine_threadsafe(sending, self._loop).result(SEND_S)

    def _number(self, device: str, vector: str, member: str) -> float:
        if not (self._client.connected and self._has(device, vector)):
            raise OSError(f"{device!r} has disconnected")
        return self._client[device][vector].getfloatvalue(member)

    @property
    def _focus_steps(self) -> float:
        return float(self._client[self._mount.focuser][FOCUS[0]].data[FOCUS[1]].max)

    def read(self) -> Reading | None:
        mount, now_s, taken_s = self._mount, time.monotonic(), self._client.heard_s
        hours, declination = (self._number(mount.device, COORDINATES, member) for member in ("RA", "DEC"))
        if taken_s <= self._read_s:
            if now_s < self._read_s + UNCHANGED_S:
                return None
            taken_s = now_s
        self._read_s = taken_s
        sidereal = sidereal_deg(time.time() - (now_s - taken_s), self._number(mount.device, "GEOGRAPHIC_COORD", "LONG"))
        focus = self._number(mount.focuser, *FOCUS) / self._focus_steps if mount.focuser else None
        rotation = self._number(mount.rotator, *ROTATION) if mount.rotator else None
        return Reading(taken_s, (sidereal - 15 * hours, declination), Optics(None, focus, rotation))

    def _set_rates(self, first: float, second: float) -> None:
        self._send(self._mount.device, RATES, TRACK_RATE_RA=3600 * first, TRACK_RATE_DE=3600 * second)
        self._rates = first, second

    def drive(self, rates_deg_s: Pair) -> None:
        device = self._mount.device
        if self._rates is None:
            self._set_rates(0, 0)
            self._send(device, "TELESCOPE_TRACK_MODE", TRACK_CUSTOM="On")
            self._send(device, "TELESCOPE_TRACK_STATE", TRACK_ON="On", TRACK_OFF="Off")
        rates = [axis.sign * rate for axis, rate in zip(self._mount.axes, rates_deg_s, strict=True)]
        # A change of sign is refused while tracking, but one to 0 and one from 0 are not.
        through = [0.0 if old * new < 0 else new for old, new in zip(self._rates or (0, 0), rates, strict=True)]
        if through != rates:
            self._set_rates(*through)
        self._set_rates(*rates)

    def adjust(self, optics: Optics) -> None:
        mount = self._mount
        if mount.focuser and optics.focus is not None:
            self._send(mount.focuser, FOCUS[0], **{FOCUS[1]: round(optics.focus * self._focus_steps)})
        if mount.rotator and optics.rotator_deg is not None:
            self._send(mount.rotator, ROTATION[0], **{ROTATION[1]: optics.rotator_deg})

    def stop(self) -> None:
        self._set_rates(0, 0)
        self._rates = None
        self._send(self._mount.device, "TELESCOPE_ABORT_MOTION", ABORT="On")
        self._send(self._mount.device, "TELESCOPE_TRACK_STATE", TRACK_ON="Off", TRACK_OFF="On")

    def close(self) -> None:
        # A socket that is closed with unread data is reset, and the server may then drop the stop that came last.
        time.sleep(4 * POLL_MS / 1000)
        self._client.shutdown()
