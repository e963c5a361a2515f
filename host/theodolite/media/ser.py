"""SER, the uncompressed video of astronomy cameras: a header, the pictures, and perhaps a time for each."""

import struct
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from theodolite.errors import InputError

HEADER = struct.Struct("<18x6i136x")
TICKS_PER_S = 10_000_000
MONO, RGB, BGR = 0, 100, 101
MOSAICS = {
    8: cv2.COLOR_BayerRGGB2RGB,
    9: cv2.COLOR_BayerGRBG2RGB,
    10: cv2.COLOR_BayerGBRG2RGB,
    11: cv2.COLOR_BayerBGGR2RGB,
}


def _roughness(samples: NDArray) -> float:
    return float(abs(np.diff(samples[::4, ::2].astype(np.int32), axis=1)).sum())


class Ser:
    """`times` count from the first picture, and are `fps` apart if the file has none."""

    def __init__(self, path: Path, fps: float) -> None:
        self._path, size = path, path.stat().st_size
        with path.open("rb") as file:
            header = file.read(HEADER.size).ljust(HEADER.size, b"\0")
            self._colour, flag, width, height, bits, self._promised = HEADER.unpack(header)
            if min(width, height, bits) < 1 or bits > 16 or self._promised < 0:
                raise InputError(f"{path}: cannot be decoded: it has no SER header")
            if self._colour not in (MONO, RGB, BGR, *MOSAICS):
                raise InputError(f"{path}: cannot be decoded: SER colour {self._colour} is not supported")
            self._shape = (height, width, 3) if self._colour in (RGB, BGR) else (height, width)
            # By the specification 0 is big-endian, but nearly every writer means the opposite.
            self._type = np.dtype("u1" if bits <= 8 else ">u2" if flag else "<u2")
            self._bytes = height * width * (3 if self._colour in (RGB, BGR) else 1) * self._type.itemsize
            # A capture that was killed leaves the count at 0.
            count = min(max(size - HEADER.size, 0) // self._bytes, self._promised or size)
            file.seek(HEADER.size + count * self._bytes)
            trailer = file.read(8 * count) if count == self._promised else b""
        ticks = np.frombuffer(trailer, "<i8", len(trailer) // 8)
        stamped = len(ticks) == count > 1 and (np.diff(ticks) > 0).all()
        self.times = (ticks - ticks[0]) / TICKS_PER_S if stamped else np.arange(count) / fps

    def pictures(self, start_s: float) -> Iterator[tuple[NDArray, float]]:
        first, settled = int(np.searchsorted(self.times, start_s)), False
        with self._path.open("rb") as file:
            file.seek(HEADER.size + first * self._bytes)
            for time_s in self.times[first:].tolist():
                samples = np.frombuffer(file.read(self._bytes), self._type).reshape(self._shape)
                if not settled:
                    # Some writers do follow the specification. Read the wrong way round, a picture is noise.
                    flagged, swapped = _roughness(samples), _roughness(samples.byteswap())
                    settled = flagged > 0
                    if swapped < flagged / 2 and (samples & 0xFF).any():
                        self._type = self._type.newbyteorder()
                        samples = samples.view(self._type)
                samples = samples.astype(self._type.newbyteorder("="))
                if self._colour in MOSAICS:
                    samples = cv2.cvtColor(samples, MOSAICS[self._colour])
                yield samples[..., ::-1] if self._colour == BGR else samples, time_s
        if len(self.times) < self._promised:
            raise InputError(f"{self._path}: breaks off after {len(self.times)} of its {self._promised} frames")
