"""Things for the mount drivers to talk to, all on this machine."""

import os
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

from theodolite.mounts.visca import END


def wait_for(condition, seconds=30.0):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.005)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(command, port, **options):
    def listening():
        assert server.poll() is None, f"{command[0]} ended"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as server:
        try:
            wait_for(listening, 60)
            yield f"127.0.0.1:{port}"
        finally:
            server.terminate()


class ViscaCamera:
    """It keeps what it is sent. It is at pan -160 and tilt 32, zoomed half way, and it refuses `busy` commands."""

    def __init__(self, line):
        self.heard, self.busy = [], 0
        if line == "serial":
            self._end, self._held = os.openpty()
            self.address = os.ttyname(self._held)
        else:
            self._socket = socket.socket(type=socket.SOCK_DGRAM if line == "udp" else socket.SOCK_STREAM)
            self._socket.bind(("127.0.0.1", 0))
            self.address = f"{line}://127.0.0.1:{self._socket.getsockname()[1]}"
            if line == "tcp":
                self._socket.listen()
        threading.Thread(target=getattr(self, f"_serve_{line}"), daemon=True).start()

    @property
    def drives(self):
        """The time of each, and its speeds and directions."""
        return [(when, message[4:8].hex()) for when, message in self.heard if message[1:4].hex() == "010601"]

    def _answers(self, message):
        inquiries = {"090612": "0f0f0600 00000200", "090447": "02000000", "090448": "06080000"}
        if data := inquiries.get(message[1:-1].hex()):
            return [bytes.fromhex(f"9050 {data} ff")]
        if message[0] == 0x88:
            return [bytes.fromhex("883002ff")]
        if self.busy:
            self.busy -= 1
            return [bytes.fromhex("906003ff")]
        self.heard.append((time.monotonic(), message))
        return [bytes.fromhex("9041ff"), bytes.fromhex("9051ff")]

    def _serve_stream(self, read, write):
        message = b""
        with suppress(OSError):
            while byte := read(1):
                message += byte
                if byte == END:
                    write(b"".join(self._answers(message)))
                    message = b""

    def _serve_serial(self):
        self._serve_stream(lambda count: os.read(self._end, count), lambda data: os.write(self._end, data))

    def _serve_tcp(self):
        while True:
            with self._socket.accept()[0] as connection:
                self._serve_stream(connection.recv, connection.sendall)

    def _serve_udp(self):
        while True:
            packet, peer = self._socket.recvfrom(64)
            kind, length, message = packet[:2].hex(), int.from_bytes(packet[2:4]), packet[8:]
            if length == len(message) and kind == ("0110" if message[1:2] == b"\x09" else "0100"):
                for answer in self._answers(message):
                    self._socket.sendto(b"\x01\x11" + len(answer).to_bytes(2) + packet[4:8] + answer, peer)
