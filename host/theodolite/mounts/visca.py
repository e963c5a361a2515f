"""A pan-tilt-zoom camera that speaks VISCA: on a serial line, bare over TCP, or in Sony's packets over UDP."""

import socket
import struct
import threading
import time
from contextlib import suppress
from typing import Protocol
from urllib.parse import urlsplit

import serial

from theodolite.errors import InputError
from theodolite.mounts import Optics, Pair, Reading
from theodolite.station import Station

BAUD, SONY_PORT, TCP_PORT = 9600, 52381, 5678
ANSWER_S = 0.1
END = b"\xff"
DRIVE, WHERE = bytes.fromhex("010601"), bytes.fromhex("090612")
ZOOM, FOCUS, MANUAL_FOCUS = bytes.fromhex("0447"), bytes.fromhex("0448"), bytes.fromhex("01043803")
COMMAND, INQUIRY = b"\x01", b"\x09"
ACCEPTED, DONE, REFUSED = 4, 5, 6
DIRECTIONS = {1: 2, -1: 1, 0: 3}, {1: 1, -1: 2, 0: 3}  # right and left; up and down
MAX_ZOOM = 0x4000
REFUSALS = {2: "bad syntax", 3: "buffer full", 4: "cancelled", 5: "no socket", 0x41: "not possible now"}


class _Line(Protocol):
    def send(self, message: bytes) -> None:
        """Replies that have not been read are dropped first."""

    def receive(self) -> bytes:
        """One message, or nothing after `ANSWER_S`."""

    def close(self) -> None: ...


class _Stream:
    def __init__(self, url: str) -> None:
        self._port = serial.serial_for_url(url, BAUD, timeout=ANSWER_S, write_timeout=ANSWER_S)
        self.close = self._port.close

    def send(self, message: bytes) -> None:
        self._port.reset_input_buffer()
        self._port.write(message)

    def receive(self) -> bytes:
        return self._port.read_until(END)


class _Datagrams:
    HEADER = struct.Struct(">HHI")  # type, length and sequence number
    COMMAND, INQUIRY, CONTROL = 0x0100, 0x0110, 0x0200

    def __init__(self, host: str, port: int) -> None:
        with socket.socket(type=socket.SOCK_DGRAM) as route:
            route.connect((host, port))
            local, self._camera = route.getsockname()[0], route.getpeername()
        self._socket, self._sequence = socket.socket(type=socket.SOCK_DGRAM), 0
        self._socket.settimeout(ANSWER_S)
        self.close = self._socket.close
        try:
            self._socket.bind((local, port))  # some cameras answer to their own port number, whatever ours is
        except OSError:
            self._socket.bind((local, 0))
        self._send(self.CONTROL, b"\x01")  # resets the sequence

    def _send(self, kind: int, payload: bytes) -> None:
        self._sequence += 1
        self._socket.sendto(self.HEADER.pack(kind, len(payload), self._sequence) + payload, self._camera)

    def send(self, message: bytes) -> None:
        self._send(self.INQUIRY if message[1:2] == INQUIRY else self.COMMAND, message)

    def receive(self) -> bytes:
        with suppress(TimeoutError):
            packet, (host, _) = self._socket.recvfrom(64)
            if host == self._camera[0] and packet[4 : self.HEADER.size] == self._sequence.to_bytes(4):
                return packet[self.HEADER.size :]
        return b""


def _open(address: str) -> _Line:
    if "://" not in address:
        return _Stream(address)
    try:
        url = urlsplit(address)
        if url.scheme == "udp" and url.hostname:
            return _Datagrams(url.hostname, url.port or SONY_PORT)
        if url.scheme == "tcp" and url.hostname:
            return _Stream(f"socket://{url.hostname}:{url.port or TCP_PORT}")
    except ValueError as error:
        raise InputError(str(error)) from error
    raise InputError("the address must be a serial port, tcp://HOST:PORT or udp://HOST:PORT")


def _nibbles(value: float) -> bytes:
    return bytes(round(value) >> shift & 15 for shift in (12, 8, 4, 0))


def _number(nibbles: bytes, signed: bool = False) -> int:
    value, bits = int(nibbles.hex()[1::2], 16), 4 * len(nibbles)
    return value - (signed * (value >> bits - 1) << bits)


class Visca:
    """A `Driver`."""

    def __init__(self, station: Station) -> None:
        self._mount, self._camera = station.mount, station.camera
        if not 1 <= (number := int(self._mount.device or 1)) <= 7:
            raise InputError("mount.device must be from 1 to 7")
        self._header, self._line, self._turn = bytes([0x80 + number]), _open(self._mount.address), threading.Lock()
        self._manual = False
        self.close = self._line.close
        if "://" not in self._mount.address:
            self._line.send(bytes.fromhex("883001ff"))  # numbers the cameras along the chain
            self._line.receive()

    def _exchange(self, body: bytes, lengths: tuple[int, ...] = ()) -> bytes:
        """A command waits to be accepted; an inquiry, for data of one of these lengths."""
        with self._turn:
            self._line.send(self._header + body + END)
            deadline_s = time.monotonic() + ANSWER_S
            while time.monotonic() < deadline_s:
                reply = self._line.receive()
                kind, data = reply[1] >> 4 if len(reply) > 2 else None, reply[2:-1]
                if kind == REFUSED and data and data != b"\x04":  # a command that a later one replaced is cancelled
                    raise OSError(f"it refused a message: {REFUSALS.get(data[0], data.hex())}")
                if (kind == DONE and len(data) in lengths) or (kind == ACCEPTED and not lengths):
                    return data
        raise OSError("it does not answer")

    def read(self) -> Reading:
        where = self._exchange(WHERE, (8, 9))
        taken_s, (first, second) = time.monotonic(), self._mount.axes
        # Sony's BRC heads, which are the ones with five digits, count to the left, though they drive like any other.
        counts = self._mount.pan_counts or ("left" if len(where) == 9 else "right")
        axes = (
            (-1 if counts == "left" else 1) * _number(where[:-4], True) / first.signed_steps_per_deg,
            _number(where[-4:], True) / second.signed_steps_per_deg,
        )
        zoom = focus = None
        if self._camera.zoom_fields_deg:
            zoom = _number(self._exchange(INQUIRY + ZOOM, (4,))) / MAX_ZOOM
        if self._camera.autofocus:
            low, high = self._mount.focus_travel
            focus = (_number(self._exchange(INQUIRY + FOCUS, (4,))) - low) / (high - low)
        return Reading(taken_s, axes, Optics(zoom, focus))

    def drive(self, rates_deg_s: Pair) -> None:
        speeds, ways = [], []
        for axis, rate, directions in zip(self._mount.axes, rates_deg_s, DIRECTIONS, strict=True):
            speed = sum(step <= abs(rate) for step in axis.rates_deg_s)
            speeds.append(max(speed, 1))
            ways.append(directions[bool(speed) * axis.sign * (1 if rate > 0 else -1)])
        self._exchange(DRIVE + bytes(speeds + ways))

    def adjust(self, optics: Optics) -> None:
        if optics.zoom is not None:
            self._exchange(COMMAND + ZOOM + _nibbles(optics.zoom * MAX_ZOOM))
        if optics.focus is not None:
            if not self._manual:
                self._exchange(MANUAL_FOCUS)
                self._manual = True
            low, high = self._mount.focus_travel
            self._exchange(COMMAND + FOCUS + _nibbles(low + optics.focus * (high - low)))

    def stop(self) -> None:
        self.drive((0.0, 0.0))
