"""Reads a video file, or a folder of images, as a sequence of frames."""

from collections.abc import Generator
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter
from natsort import natsorted, ns
from numpy.typing import NDArray

from theodolite.errors import InputError

IMAGE_ENDINGS = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"}

Plane = NDArray[np.uint8]


class Frame:
    """A picture as a player shows it. Its planes are converted when asked for."""

    def __init__(self, decoded: av.VideoFrame, time_s: float, converters: dict[str, VideoReformatter]) -> None:
        self.time_s = time_s
        self._decoded, self._converters = decoded, converters
        self._quarter_turns = round(decoded.rotation / 90) % 4
        self.width, self.height = (decoded.width, decoded.height)[:: -1 if self._quarter_turns % 2 else 1]

    def _converted(self, form: str, axes: tuple[int, int] = (0, 1)) -> Plane:
        converter = self._converters.setdefault(form, VideoReformatter())
        frame = converter.reformat(self._decoded, format=form, dst_color_range=ColorRange.JPEG, threads=1)
        return np.rot90(np.asarray(frame.to_ndarray(), np.uint8), self._quarter_turns, axes)

    def luma(self) -> Plane:
        return self._converted("gray")

    def chroma(self) -> tuple[Plane, Plane]:
        _, cb, cr = self._converted("yuv444p", axes=(1, 2))
        return cb, cr

    def rgb(self) -> Plane:
        """A copy, to draw on."""
        return self._converted("rgb24").copy()


class Clip:
    """`length` is the number of frames, where the file says. Times count from the first frame."""

    def __init__(self, path: Path, fps: float) -> None:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        self.path, self.fps = path, fps
        self.files = self._images() if path.is_dir() else [path]
        self.length = len(self.files) if path.is_dir() else None

    def _images(self) -> list[Path]:
        # Names with a leading dot are other programs' side files, such as macOS's ._0001.jpg.
        images = [file for file in self.path.iterdir() if file.suffix.lower() in IMAGE_ENDINGS and file.name[0] != "."]
        if not images:
            raise InputError(f"{self.path}: the folder holds no images ({' '.join(sorted(IMAGE_ENDINGS))})")
        return natsorted(images, alg=ns.PATH | ns.IGNORECASE)

    def frames(self) -> Generator[Frame]:
        converters: dict[str, VideoReformatter] = {}
        count, start, time_s, size = 0, None, -1 / self.fps, None
        for file in self.files:
            before = count
            try:
                for decoded in self._decode(file):
                    stamp = None if self.path.is_dir() else decoded.time
                    if start is None:
                        start = stamp
                    # Raw streams have no times, and spliced ones may step back.
                    stamped = stamp is not None and start is not None and stamp - start > time_s
                    time_s = stamp - start if stamped else time_s + 1 / self.fps  # type: ignore[operator]
                    frame = Frame(decoded, time_s, converters)
                    size = size or f"{frame.width}x{frame.height}"
                    if size != f"{frame.width}x{frame.height}":
                        raise InputError(f"{file}: frame {count} is {frame.width}x{frame.height}, not {size}")
                    yield frame
                    count += 1
            except av.FFmpegError as error:
                problem = f"breaks off at frame {count}" if count else "cannot be decoded"
                raise InputError(f"{file}: {problem}: {error.strerror}") from error
            if count == before:
                raise InputError(f"{file}: cannot be decoded: it holds no picture")

    def _decode(self, file: Path) -> Generator[av.VideoFrame]:
        # An absolute path is never taken for a URL, whatever colons its name has.
        with av.open(str(file.absolute()), options={"pattern_type": "none"}, metadata_errors="replace") as container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream):
                raise InputError(f"{file}: has no video stream")
            if not self.path.is_dir():
                stream.thread_type = "AUTO"
                self.length = stream.frames or None
                self.fps = float(stream.guessed_rate or self.fps)
            packets, end = 0, 0
            for packet in container.demux(stream):
                packets += packet.size > 0
                end = max(end, (packet.dts or 0) + (packet.duration or 0))
                yield from packet.decode()
            # An AVI's count includes the frames that its writer dropped, which only the timestamps show.
            if max(packets, end if container.format.name == "avi" else 0) < stream.frames:
                raise InputError(f"{file}: breaks off after {packets} of its {stream.frames} frames")
