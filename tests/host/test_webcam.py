"""A camera is stood in for by an RTSP server on loopback, which sends H.264 as RTP on its own connection."""

import csv
import re
import socket
import struct
import threading
import time
from contextlib import suppress
from fractions import Fraction

import av
import numpy as np
import pytest

from theodolite.cli import main

FPS, SPEED = 30, 20.0  # pixels a second
SDP = "v=0\r\ns=sky\r\nc=IN IP4 127.0.0.1\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:a\r\n"


def units(frame, encoder):
    picture = np.full((120, 320), 180, np.uint8)
    left = 20 + round(SPEED * max(frame / FPS - 2, 0))
    picture[54:66, left : left + 12] = 40
    video = av.VideoFrame.from_ndarray(picture, "gray").reformat(format="yuv420p")
    video.pts = frame
    return [unit for packet in encoder.encode(video) for unit in re.split(b"\0?\0\0\1", bytes(packet))[1:]]


class StreamServer:
    """It hangs up once, at frame `break_at`."""

    def __init__(self, break_at):
        self.frame, self.break_at = 0, break_at
        self.server = socket.create_server(("127.0.0.1", 0))
        self.url = f"rtsp://me:secret@127.0.0.1:{self.server.getsockname()[1]}/sky"
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        for _ in range(2):
            with suppress(OSError), self.server.accept()[0] as connection:
                self.greet(connection)
                self.stream(connection)

    def greet(self, connection):
        request = ""
        while not request.startswith("PLAY"):
            request, body = connection.recv(4096).decode(), ""
            headers = [re.search(r"CSeq: \d+", request)[0], "Session: 1"]
            status = "461 Unsupported Transport" if request.startswith("SETUP") and "/TCP" not in request else "200 OK"
            if request.startswith("DESCRIBE"):
                headers, body = [*headers, f"Content-Length: {len(SDP)}"], SDP
            if request.startswith("SETUP"):
                headers.append("Transport: RTP/AVP/TCP;unicast;interleaved=0-1")
            connection.sendall("\r\n".join([f"RTSP/1.0 {status}", *headers, "", body]).encode())

    def stream(self, connection):
        encoder, sequence = av.CodecContext.create("libx264", "w"), 0
        encoder.width, encoder.height, encoder.pix_fmt, encoder.time_base = 320, 120, "yuv420p", Fraction(1, FPS)
        encoder.options = {"tune": "zerolatency", "preset": "ultrafast", "threads": "1"}
        start_s = time.monotonic() - self.frame / FPS
        while True:
            self.frame += 1
            if self.frame == self.break_at:
                return
            time.sleep(max(start_s + self.frame / FPS - time.monotonic(), 0))
            parts = units(self.frame, encoder)
            for unit in parts:
                header = struct.pack("!BBHII", 0x80, 96 | (unit is parts[-1]) << 7, sequence, self.frame * 3000, 1)
                connection.sendall(b"$\0" + struct.pack("!H", len(header + unit)) + header + unit)
                sequence += 1


def test_a_stream_is_tracked_through_a_break_and_its_password_is_kept(tmp_path, capfd):
    camera, out = StreamServer(break_at=75), tmp_path / "track.csv"
    with camera.server:
        options = ["--box", "18,52,16,16", "--frames", "110", "--out", str(out), "--record", str(tmp_path / "r.mcap")]
        assert main(["run", "--webcam", camera.url, *options]) == 0
    rows, said = list(csv.DictReader(out.read_text().splitlines())), capfd.readouterr().err
    times, across = (np.array([float(row[name]) for row in rows[-20:]]) for name in ("time_s", "x"))
    assert all(row["locked"] == "1" and abs(float(row["y"]) - 60) < 1 for row in rows[-20:])
    assert np.polyfit(times, across, 1)[0] == pytest.approx(SPEED, rel=0.3)
    assert "stream losses 1" in said and "secret" not in said and b"secret" not in (tmp_path / "r.mcap").read_bytes()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--webcam", "clip.mp4"], "use `theodolite track`"),
        (["--webcam", "/dev/null"], "gives no picture"),
        (["--webcam", "0", "--mode", "640x480"], "none of a board's options"),
        (["--exposure", "nan"], "must be a number above 0"),
        (["--gain", "2"], "needs a fixed exposure"),
    ],
)
def test_a_bad_camera_option_is_refused_in_one_line(options, cause, capfd):
    assert main(["run", "--no-record", "--json", *options]) == 1
    said = capfd.readouterr().err
    assert cause in said and said.count("\n") == 1
