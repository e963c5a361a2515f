"""Writes pictures as a video."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from theodolite.errors import InputError

TICK = Fraction(1, 60_000)
# The file is written in pieces of 0.25 s that can be played without its end, so it outlives a killed process. An MP4
# or MOV file becomes an ordinary one when it is closed.
FRAGMENTS = {"movflags": "hybrid_fragmented+delay_moov", "frag_duration": "250000"}
ENDINGS = {".mp4": FRAGMENTS, ".mkv": {"cluster_time_limit": "250"}, ".mov": FRAGMENTS}


def check_video_name(path: Path) -> None:
    if path.suffix.lower() not in ENDINGS:
        raise InputError(f"{path}: a video's name must end in {', '.join(ENDINGS)}")


class VideoWriter:
    """H.264, with each picture at its own time. The file is not touched until the first picture is written."""

    def __init__(self, path: Path, width: int, height: int, fps: float) -> None:
        check_video_name(path)
        options = ENDINGS[path.suffix.lower()] | {"flush_packets": "1"}
        self._container = av.open(str(path.absolute()), "w", container_options=options)
        rate = Fraction(fps).limit_denominator(1001)
        self._stream = self._container.add_stream("libx264", rate, {"preset": "superfast", "crf": "18"})
        self._padding = (0, height % 2), (0, width % 2), (0, 0)  # 4:2:0 needs even sides
        self._stream.cctx.width, self._stream.cctx.height = width + width % 2, height + height % 2
        self._stream.cctx.time_base = TICK
        self._tick = -1

    def write(self, rgb: NDArray[np.uint8], time_s: float) -> None:
        if rgb.shape[:2] != (self._stream.cctx.height, self._stream.cctx.width):
            rgb = np.pad(rgb, self._padding, mode="edge")
        frame = av.VideoFrame.from_ndarray(rgb, format="rgb24")
        frame.pts = self._tick = max(round(time_s / TICK), self._tick + 1)
        frame.time_base = TICK
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        if self._tick >= 0:
            self._container.mux(self._stream.encode())
        self._container.close()
