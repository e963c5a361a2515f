"""Writes pictures as a video."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from theodolite.errors import InputError

TICK = Fraction(1, 60_000)
ENDINGS = (".mp4", ".mkv", ".mov")


class VideoWriter:
    """H.264, with each picture at its own time. The file is not touched until the first picture is written."""

    def __init__(self, path: Path, width: int, height: int, fps: float) -> None:
        if path.suffix.lower() not in ENDINGS:
            raise InputError(f"{path}: a video's name must end in {', '.join(ENDINGS)}")
        self.path = path
        self._container = av.open(str(path.absolute()), "w")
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
