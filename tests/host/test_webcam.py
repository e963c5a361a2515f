"""Cameras are stood in for by servers on loopback: H.264 over RTSP, and MJPEG over HTTP."""

import csv
import re
import socket
import struct
import threading
import time
from contextlib import closing, suppress
from fractions import Fraction
from itertools import islice

import av
import cv2
import numpy as np
import pytest

from theodolite.cli import main
from theodolite.media.streams import TIMEOUT_S, Stream, Timing, public_name
from theodolite.run.webcam import Webcam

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
        self.turns = threading.Semaphore(10_000)  # it sends a frame for each
        self.server = socket.create_server(("127.0.0.1", 0))
        self.url = f"rtsp://me:secret@127.0.0.1:{self.server.getsockname()[1]}/user=me&password=secret/sky?key=secret"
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
            self.turns.acquire()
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
        (["--webcam", "me:secret@camera/sky"], "a camera's number or a URL"),
        (["--webcam", "unknown://camera/secret"], "unknown://camera: gives no picture"),
        (["--webcam", "/dev/null"], "gives no picture"),
        (["--webcam", "0", "--mode", "640x480"], "none of a board's options"),
        (["--exposure", "nan"], "must be a number above 0"),
        (["--gain", "2"], "needs a fixed exposure"),
    ],
)
def test_a_bad_camera_option_is_refused_in_one_line(options, cause, capfd):
    assert main(["run", "--no-record", "--json", *options]) == 1
    said = capfd.readouterr().err
    assert cause in said and said.count("\n") == 1 and "secret" not in said


def test_the_decoder_holds_no_frame_back():
    camera = StreamServer(break_at=None)
    camera.turns = threading.Semaphore(11)  # FFmpeg finds the end of an H.264 frame at the start of the next
    with camera.server, closing(Stream(camera.url, time.monotonic).frames()) as frames:
        next(frames)
        start_s = time.monotonic()
        assert len(list(islice(frames, 9))) == 9
        assert time.monotonic() - start_s < TIMEOUT_S - 1  # a frame that is held back comes out only at the timeout
        camera.turns.release(10_000)


def send_jpegs(server, fps, multipart, sent):
    """Each picture's level is twice its number."""
    with suppress(OSError), server.accept()[0] as connection:
        connection.recv(4096)
        kind = b"multipart/x-mixed-replace;boundary=next" if multipart else b"video/x-motion-jpeg"
        connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: %s\r\n\r\n" % kind)
        start_s = time.monotonic()
        for number in range(120):
            jpeg = cv2.imencode(".jpg", np.full((240, 320), 2 * number, np.uint8))[1].tobytes()
            part = b"--next\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(jpeg), jpeg)
            time.sleep(max(start_s + number / fps - time.monotonic(), 0))
            sent.append(time.monotonic())
            connection.sendall(part if multipart else jpeg)


@pytest.mark.parametrize(("fps", "multipart"), [(15, True), (20, True), (15, False)])
def test_mjpeg_is_timed_by_its_arrival_and_not_at_25_a_second(fps, multipart):
    sent = []
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=send_jpegs, args=[server, fps, multipart, sent], daemon=True).start()
        with closing(Stream(f"http://127.0.0.1:{server.getsockname()[1]}/video", time.monotonic).frames()) as frames:
            late = [frame.time_s - sent[round(frame.luma().mean() / 2)] for frame in islice(frames, 20)]
    # With no lengths given, the end of a picture is known only from the start of the next.
    assert np.median(late[8:]) == pytest.approx(0 if multipart else 1 / fps, abs=0.03)


def test_the_frame_rate_is_measured():
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=send_jpegs, args=[server, 15, True, []], daemon=True).start()
        with closing(Webcam(f"http://127.0.0.1:{server.getsockname()[1]}/video")) as camera:
            assert camera.fps == pytest.approx(15, rel=0.3)


def test_true_stamps_steady_the_times_of_frames_that_come_late():
    timing, lates = Timing(), [0.02, 0.09, 0.05, 0.03, 0.06]
    times = [timing.time_s(100 + n / 10 + late, n / 10) for n, late in enumerate(lates)]
    assert times == pytest.approx([100.02 + n / 10 for n in range(5)], abs=1e-3)


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("rtsp://me:secret@camera.local:554/sky", "rtsp://camera.local:554"),
        ("rtsp://camera/user=me_password=secret_channel=1.sdp", "rtsp://camera"),
        ("http://[::1]:80/video?pwd=secret", "http://[::1]:80"),
        ("srt://camera:9000?passphrase=secret", "srt://camera:9000"),
        ("rtsp://me:sec@ret@camera/sky", "rtsp://camera"),
        ("rtsp://me:123/secret@camera/sky", "the stream"),
        ("rtsp://camera/password=sec@ret", "the stream"),
        ("rtsp://camera;password=secret", "the stream"),
    ],
)
def test_a_stream_is_named_without_its_password(url, name):
    assert public_name(url) == name
