"""Things for the mount drivers to talk to, all on this machine."""

import json
import os
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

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

    def __init__(self, line, pan="0f0f0600"):
        self.heard, self.busy, self._pan = [], 0, pan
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
        inquiries = {"090612": f"{self._pan} 00000200", "090447": "02000000", "090448": "06080000"}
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


class AlpacaMount(ThreadingHTTPServer):
    """A German mount whose MoveAxis turns its mechanical axes, as the standard asks and the simulator does not.

    `told` overrides its properties, and None leaves one out. `stalls` holds up the next request of a name, for so
    many seconds, before it takes effect. Its coordinates are renewed only every `cache_s`.
    """

    def __init__(self, axes=(60.0, 30.0), cache_s=0.0, **told):
        self.told = {"alignmentmode": 2, "equatorialsystem": 1, "doesrefraction": False, "siderealtime": 3.0}
        self.told |= {"canmoveaxis": True, "cansettracking": True, "atpark": False, "absolute": True}
        self.told |= {"maxstep": 100, "position": 0, "axisrates": [{"Minimum": 0, "Maximum": 4}]} | told
        self.stalls, self.refusing, self.moves = {}, False, []
        self._motion, self._cache_s = [(time.monotonic(), angle, 0.0) for angle in axes], cache_s
        self._cached = -1e9, axes
        super().__init__(("127.0.0.1", 0), _AlpacaRequest)
        self.address = f"127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def rates(self):
        return [rate for *_, rate in self._motion]

    def axes(self, time_s):
        return [angle + rate * (time_s - since_s) for since_s, angle, rate in self._motion]

    def answer(self, name, fields):
        time.sleep(self.stalls.pop(name, 0))
        now_s = time.monotonic()
        if name == "moveaxis":
            axis, rate = int(fields["Axis"]), float(fields["Rate"])
            offered = any(each["Minimum"] <= abs(rate) <= each["Maximum"] for each in self.told["axisrates"])
            if rate and (self.refusing or not offered):
                return {"ErrorNumber": 0x401, "ErrorMessage": "not at that rate"}
            self._motion[axis] = now_s, self.axes(now_s)[axis], rate
            self.moves.append((now_s, axis, rate))
        if name in ("moveaxis", "connected", "tracking", "move", "moveabsolute"):
            return {"ErrorNumber": 0}
        if now_s - self._cached[0] >= self._cache_s:
            self._cached = now_s, self.axes(now_s)
        first, second = self._cached[1]
        west = abs(second) > 90
        values = {"rightascension": (45 - first + 180 * west) / 15 % 24, "sideofpier": int(west)}
        values |= {
            "declination": (180 if second > 0 else -180) - second if west else second,
            "azimuth": first,
            "altitude": second,
        }
        value = (values | self.told).get(name)
        return {"ErrorNumber": 0x400 * (value is None), "ErrorMessage": "", "Value": value}


class _AlpacaRequest(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_GET(self):
        url, form = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        body = json.dumps(self.server.answer(url.path.rpartition("/")[2], dict(parse_qsl(form)))).encode()
        with suppress(OSError):
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))

    do_PUT = do_GET
