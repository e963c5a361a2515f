"""Finds and opens the board's serial port."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import serial
from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

from theodolite.errors import InputError
from theodolite_boards.catalogue import BOARDS, DIRECT_USB_IDS

WAIT_S = 0.01
MAX_READ = 1 << 18


class PortError(InputError):
    """The port is not there, or has gone."""


class Port(Protocol):
    """A connection to a board, with the host's clocks."""

    name: str

    def open(self) -> None:
        """Each call may try another baud rate, if the right one is not known."""

    def read(self) -> bytes:
        """Returns bytes as soon as there are any. It waits `WAIT_S` at most, and as long while the port is closed."""

    def write(self, data: bytes) -> None:
        """Sends bytes. Those that cannot be sent are lost, as they might be on the wire."""

    def close(self) -> None: ...

    def latency_timer_ms(self) -> int | None: ...

    def now(self) -> float: ...

    def utc(self) -> float: ...


def _bauds(port: ListPortInfo) -> set[int]:
    ids = port.vid, port.pid
    return {board.baud for board in BOARDS.values() if ids in (board.usb_ids, DIRECT_USB_IDS)}


def discover(ports: Iterable[ListPortInfo]) -> ListPortInfo:
    """Finds the board by its USB IDs. No byte is sent, as mounts' serial adapters have FTDI's IDs too."""
    # Of a chip's two channels the first is the programmer's, so the later one replaces it.
    chips = {(port.serial_number, (port.location or "").split(":")[0]): port for port in sorted(ports) if _bauds(port)}
    found = list(chips.values())
    direct = [port for port in found if (port.vid, port.pid) == DIRECT_USB_IDS]
    named = [port for port in found if any(name.split("-")[0] in (port.product or "").lower() for name in BOARDS)]
    found = direct or named or found
    if not found:
        raise PortError("no board is plugged in; check the USB cable (some carry only power), or give --port")
    if len(found) > 1:
        raise PortError(f"{' and '.join(port.device for port in found)} could each be the board; choose with --port")
    return found[0]


class SerialPort:
    """A `Port`. With no `path` it looks for the board each time, as a port may come back under another name."""

    now, utc = staticmethod(time.perf_counter), staticmethod(time.time)

    def __init__(self, path: str | None) -> None:
        self.name, self._path, self._opened = "", path, 0
        self._serial = serial.Serial(timeout=WAIT_S, write_timeout=WAIT_S, exclusive=True)

    def open(self) -> None:
        self.close()
        ports = list_ports.comports()
        self.name = self._serial.port = self._path or discover(ports).device
        known = [_bauds(port) for port in ports if Path(port.device).resolve() == Path(self.name).resolve()]
        bauds = sorted(set().union(*known) or {board.baud for board in BOARDS.values()})
        self._serial.baudrate = bauds[self._opened % len(bauds)]
        self._opened += 1
        try:
            self._serial.open()
        except (OSError, ValueError) as error:
            hint = "; join the group that owns it (often dialout)" * ("Permission denied" in str(error))
            raise PortError(f"{self.name}: {getattr(error, 'strerror', None) or error}{hint}") from error
        with suppress(AttributeError, NotImplementedError, ValueError):  # only Linux can, and only for a real port
            self._serial.set_low_latency_mode(True)

    def read(self) -> bytes:
        if not self._serial.is_open:
            time.sleep(WAIT_S)
            return b""
        try:
            data = self._serial.read(1)
            while data and len(data) < MAX_READ and (waiting := self._serial.in_waiting):
                data += self._serial.read(waiting)
            return data
        except OSError as error:
            raise PortError(f"{self.name} has gone; is the cable out?") from error

    def write(self, data: bytes) -> None:
        with suppress(OSError):  # the next read tells if the port has gone
            self._serial.write(data)

    def close(self) -> None:
        self._serial.close()

    def latency_timer_ms(self) -> int | None:
        """Returns how long the FTDI chip holds a part-filled packet. Only Linux can tell."""
        timer = Path("/sys/bus/usb-serial/devices", Path(self.name).resolve().name, "latency_timer")
        return int(timer.read_text()) if timer.exists() else None
