"""Reads a webcam or a network stream as a sequence of frames."""

import re
import sys
from collections.abc import Callable, Generator
from typing import Any

import av
import av.device

from theodolite.errors import InputError
from theodolite.media.frames import Converter, Frame

TIMEOUT_S, KEY_FRAME_S = 5.0, 20.0
# FFmpeg would otherwise study a stream for seconds, and then hand over all of those frames at once.
STREAM_OPTIONS = {"analyzeduration": "1", "fpsprobesize": "0", "formatprobesize": "8192"}
WEBCAM_OPTIONS = {"video_size": "640x480", "framerate": "30"}
MAX_LAG_S, CREEP, MIN_STEP_S = 0.5, 1e-3, 1e-3


def public_name(address: str) -> str:
    """Cameras take passwords before the host, in the path and in the query, so only a URL's host and port are shown."""
    scheme, is_url, rest = address.partition("://")
    if not is_url:
        return address
    # An @ further on may end a password that has a slash in it, and then what looks like the host is part of that.
    host = re.fullmatch(r"(?:[^/?#]*@)?((?:[\w.-]+|\[[\w:.%]+\])(?::\d+)?)(?:[/?#][^@]*)?", rest)
    return f"{scheme}://{host[1]}" if host else "the stream"


def _source(address: str) -> dict[str, Any]:
    """Returns the arguments for `av.open`."""
    if "://" in address:
        transport = {"rtsp_flags": "prefer_tcp"} if address.startswith("rtsp") else {}  # UDP loses parts of pictures
        return {"file": address, "container_options": STREAM_OPTIONS | transport}
    if sys.platform == "darwin":
        kind, device = "avfoundation", address
    elif sys.platform == "win32":
        cameras = [found.name for found in av.device.enumerate_input_devices("dshow") if "video" in found.media_types]
        if int(address) >= len(cameras):
            raise OSError(0, "there is no such camera")
        kind, device = "dshow", f"video={cameras[int(address)]}"
    else:
        kind, device = "v4l2", f"/dev/video{address}" if address.isdecimal() else address
    return {"file": device, "format": kind, "container_options": WEBCAM_OPTIONS}


class Timing:
    """A stream's own stamps are steadier than its arrivals, so they are used, at the least delay yet seen."""

    def __init__(self) -> None:
        self._stamp_s: float | None = None
        self._delay_s = self._time_s = 0.0

    def time_s(self, arrived_s: float, stamp_s: float | None) -> float:
        last_s, self._stamp_s, time_s = self._stamp_s, stamp_s, arrived_s
        if stamp_s is not None:
            lag_s = arrived_s - stamp_s
            if last_s is not None and stamp_s > last_s and lag_s < self._delay_s + MAX_LAG_S:
                lag_s = min(lag_s, self._delay_s + CREEP * (stamp_s - last_s))
            self._delay_s, time_s = lag_s, stamp_s + lag_s
        self._time_s = max(time_s, self._time_s + MIN_STEP_S)
        return self._time_s


class Stream:
    """`address` is a camera's number or device file, or a URL. Frames are timed on `clock`."""

    def __init__(self, address: str, clock: Callable[[], float]) -> None:
        if not (address.isdecimal() or address.startswith("/dev/") or "://" in address):
            # It is not quoted, as it may be a URL that has a password and lacks its scheme.
            raise InputError("--webcam takes a camera's number or a URL; use `theodolite track` for a file")
        self.name, self._address, self._clock = public_name(address), address, clock
        self._converter, self._timing = Converter(), Timing()

    def frames(self) -> Generator[Frame]:
        """Connects anew. However the frames end, it raises `InputError`."""
        try:
            with av.open(**_source(self._address), timeout=TIMEOUT_S) as container:
                yield from self._decode(container)
            cause = "it has ended"
        except (av.FFmpegError, OSError) as error:
            cause = "it does not answer" if isinstance(error, av.ExitError) else str(error.strerror)
        # FFmpeg's own error holds the whole URL, so it is not chained to this one.
        raise InputError(f"{self.name}: gives no picture: {cause}")

    def _decode(self, container: av.container.InputContainer) -> Generator[Frame]:
        if not container.streams.video:
            raise OSError(0, "it has no video")
        stream, form = container.streams.video[0], container.format
        # Threads that each take a frame hold back as many frames. Those that share one frame hold back none.
        stream.codec_context.thread_type = "SLICE"
        stream.codec_context.flags |= av.codec.context.Flags.low_delay  # AV1's decoder has threads of its own
        # For MJPEG over HTTP and other bare pictures, FFmpeg makes stamps up, at 25 a second.
        stamped = not (form.flags & av.format.Flags.no_timestamps.value or form.name.endswith("pipe"))
        pictured_s = self._clock()
        for packet in container.demux(stream):
            arrived_s = self._clock()
            try:
                pictures = packet.decode()
            except av.InvalidDataError:  # a damaged packet, or one from before the first key frame
                pictures = []
            for picture in pictures:
                pictured_s = arrived_s
                yield Frame(picture, self._timing.time_s(arrived_s, picture.time if stamped else None), self._converter)
            if arrived_s - pictured_s > KEY_FRAME_S:
                raise OSError(0, "what it sends cannot be decoded")
