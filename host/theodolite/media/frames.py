"""Turns decoded pictures into full-range 8-bit planes, the way up that a player shows them."""

import threading
from functools import lru_cache
from typing import Any, NamedTuple, Self, cast

import av
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter
from numpy.typing import NDArray

Plane = NDArray[np.uint8]
Area = tuple[slice, slice]

TILE_STEP, TILE_MARGIN = 32, 4  # few sizes, as each needs a scaler; a margin for the scaler's taps
TILED_FORMATS = ("yuv420p", "yuvj420p")


class Orientation(NamedTuple):
    transposed: bool = False
    down: int = 1
    across: int = 1

    @classmethod
    def of(cls, decoded: av.VideoFrame) -> Self:
        matrix = decoded.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        transposed = abs(b) > abs(a)
        return cls(transposed, *(-1 if term < 0 else 1 for term in ((b, c) if transposed else (d, a))))

    def shown(self, stored: NDArray) -> NDArray:
        return (stored.swapaxes(0, 1) if self.transposed else stored)[:: self.down, :: self.across]

    def stored(self, area: Area, width: int, height: int) -> tuple[range, range]:
        """The stored rows and columns behind an area of a picture shown at that size."""
        rows, columns = range(height)[:: self.down][area[0]][:: self.down], range(width)[:: self.across][area[1]]
        return (columns[:: self.across], rows) if self.transposed else (rows, columns[:: self.across])


def _samples(plane: av.video.plane.VideoPlane) -> Plane:
    return np.frombuffer(cast(bytes, plane), np.uint8).reshape(plane.height, -1)[:, : plane.width]


def _span(wanted: range, side: int) -> slice:
    length = min(-(-(len(wanted) + 2 * TILE_MARGIN + 1) // TILE_STEP) * TILE_STEP, side)
    start = min(max(wanted.start - TILE_MARGIN, 0) & ~1, side - length)
    return slice(start, start + length)


class Converter(threading.local):
    """Holds what a stream's frames share, for each thread: setting up a scaler takes longer than using it."""

    def __init__(self) -> None:
        self._scaler = lru_cache(64)(lambda *key: VideoReformatter())
        self._orientations: dict[int, Orientation] = {}
        self._tiles: dict[tuple[Any, ...], av.VideoFrame] = {}

    def orientation(self, decoded: av.VideoFrame) -> Orientation:
        # Reading side data ties a frame into a cycle, which would keep it in memory.
        if decoded.rotation not in self._orientations:
            self._orientations[decoded.rotation] = Orientation.of(decoded)
        return self._orientations[decoded.rotation]

    def convert(self, decoded: av.VideoFrame, form: str) -> Plane:
        scaler = self._scaler(form, decoded.width, decoded.height)
        converted = scaler.reformat(decoded, format=form, dst_color_range=ColorRange.JPEG, threads=1)
        return np.asarray(converted.to_ndarray(), np.uint8)

    def chroma(self, decoded: av.VideoFrame, rows: range, columns: range) -> Plane:
        """Cb and Cr of a part of a 4:2:0 picture, exactly as they are in the whole."""
        down, across = _span(rows, decoded.height), _span(columns, decoded.width)
        size = across.stop - across.start, down.stop - down.start
        key = *size, decoded.format.name, decoded.color_range, decoded.colorspace
        if key not in self._tiles:
            if len(self._tiles) > 16:
                self._tiles.clear()
            # Only a frame made from the decoded one inherits its chroma siting.
            self._tiles[key] = decoded.reformat(2, 2, interpolation="POINT", threads=1).reformat(*size, threads=1)
        tile, halves = self._tiles[key], np.s_[down.start // 2 : down.stop // 2, across.start // 2 : across.stop // 2]
        for source, plane in zip(decoded.planes[1:], tile.planes[1:], strict=True):
            _samples(plane)[:] = _samples(source)[halves]
        planes = self.convert(tile, "yuv444p")[1:, rows.start - down.start :, columns.start - across.start :]
        return planes[:, : len(rows), : len(columns)]


class Frame:
    """A picture as a player shows it. Its planes are converted when asked for."""

    def __init__(
        self, decoded: av.VideoFrame, time_s: float, converter: Converter, orientation: Orientation | None = None
    ) -> None:
        self.time_s = time_s
        self._decoded, self._converter = decoded, converter
        self._orientation = orientation or converter.orientation(decoded)
        self.width, self.height = (decoded.width, decoded.height)[:: -1 if self._orientation.transposed else 1]
        self._latest: tuple[Area, list[Plane]] | None = None
        self._lock = threading.Lock()  # a scaler alters its source's tags while it works

    def _converted(self, form: str) -> Plane:
        with self._lock:
            return self._converter.convert(self._decoded, form)

    def luma(self) -> Plane:
        return self._orientation.shown(self._converted("gray"))

    def chroma(self) -> tuple[Plane, Plane]:
        """Windows are small, so where it can be, only the area that is indexed is converted."""
        if self._decoded.format.name in TILED_FORMATS and not (self.width | self.height) & 1:
            return cast(tuple[Plane, Plane], (_ChromaPlane(self, 0), _ChromaPlane(self, 1)))
        _, cb, cr = map(self._orientation.shown, self._converted("yuv444p"))
        return cb, cr

    def chroma_in(self, area: Area) -> list[Plane]:
        with self._lock:
            if self._latest is None or self._latest[0] != area:
                stored = self._converter.chroma(self._decoded, *self._orientation.stored(area, self.width, self.height))
                self._latest = area, [self._orientation.shown(plane) for plane in stored]
            return self._latest[1]

    def rgb(self) -> Plane:
        """Returns an RGB copy to draw on."""
        return self._orientation.shown(self._converted("rgb24")).copy()


class _ChromaPlane:
    """Stands in for an array."""

    def __init__(self, frame: Frame, index: int) -> None:
        self._frame, self._index = frame, index
        self.shape = frame.height, frame.width

    def __getitem__(self, area: Area) -> Plane:
        if all(part.step is None and range(side)[part] for part, side in zip(area, self.shape, strict=True)):
            return self._frame.chroma_in(area)[self._index]
        return np.asarray(self)[area]

    def __array__(self, dtype: object = None, copy: object = None) -> Plane:
        return self[:, :]
