"""Reads a video file, or a folder of images, as a sequence of frames."""

import logging
import math
import re
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

import av
import av.filter
import numpy as np
from numpy.typing import NDArray

from theodolite.errors import InputError
from theodolite.media.depth import ToneMap, deep_samples, is_deep
from theodolite.media.frames import Converter, Frame, Plane
from theodolite.media.ser import Ser

__all__ = ["Clip", "Frame", "Plane"]

IMAGE_ENDINGS = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"}
INDEXED_FORMATS = ("mov", "matroska")  # a seek in the others may land late
STRAY_SHARE, FEW_STRAYS = 0.1, 5
SLACK_S = 1e-6  # times are rounded

Timed = tuple[av.VideoFrame | NDArray, float]


def _pattern(image: Path) -> str:
    return re.sub(r"\d+", "#", image.stem.casefold())


def _images(folder: Path) -> list[Path]:
    from natsort import natsorted, ns

    # Names with a leading dot are other programs' side files, such as macOS's ._0001.jpg.
    images = [file for file in folder.iterdir() if file.suffix.lower() in IMAGE_ENDINGS and file.name[0] != "."]
    images = natsorted(filter(Path.is_file, images), alg=ns.PATH | ns.IGNORECASE)
    if not images:
        raise InputError(f"{folder}: the folder holds no images ({' '.join(sorted(IMAGE_ENDINGS))})")
    patterns, endings = Counter(map(_pattern, images)), Counter(image.suffix.lower() for image in images)
    few = max(STRAY_SHARE * max(patterns.values()), 1)
    # If many names are odd, as names with hashes are, then none is.
    if sum(count for count in patterns.values() if count <= few) > min(max(few, FEW_STRAYS), (len(images) - 1) / 2):
        few = 0
    # Of 7.png and 7.jpg, the commoner kind is the frame.
    ranked = sorted(images, key=lambda image: (endings[image.suffix.lower()], image.suffix.lower()))
    frames = set({image.stem: image for image in ranked if patterns[_pattern(image)] > few}.values())
    if strays := [image.name for image in images if image not in frames]:
        logging.warning("%s: passed over %d not named like the rest, such as %s", folder, len(strays), strays[0])
    return [image for image in images if image in frames]


def _deinterlaced(frames: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """Keeps each frame's first field, since the two show a moving target in two places."""
    for first in frames:
        if first.interlaced_frame:
            break
        yield first
    else:
        return
    graph = av.filter.Graph()
    source = graph.add_buffer(width=first.width, height=first.height, format=first.format, time_base=first.time_base)
    graph.link_nodes(
        source, graph.add("bwdif", "mode=send_frame:deint=interlaced"), graph.add("buffersink")
    ).configure()
    held = None
    for frame in chain([first], frames, [None]):
        graph.push(frame)
        if held:  # the filter is one frame behind
            whole = graph.vpull()
            whole.pts, whole.time_base = held.pts, held.time_base
            yield whole
        held = frame


class Clip:
    """The frames from `start_s` until before `end_s`, with times that count from the first of them.

    `length` is their number, where the file says.
    """

    def __init__(self, path: Path, fps: float, start_s: float = 0.0, end_s: float | None = None) -> None:
        self.path, self.fps, self._start_s, self._end_s = path, fps, start_s, math.inf if end_s is None else end_s
        if not 0 <= start_s < self._end_s:
            raise InputError(f"the start, {start_s:g} s, must be 0 or more and before the end, {self._end_s:g} s")
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        self.files = _images(path) if path.is_dir() else [path]
        self.length: int | None = None
        self._file = path

    def frames(self) -> Generator[Frame]:
        converter, tones = Converter(), ToneMap()
        count, origin, size = 0, None, None
        try:
            with closing(self._pictures()) as pictures:
                for picture, time_s in pictures:
                    if time_s >= self._end_s - SLACK_S:
                        break
                    if time_s < self._start_s - SLACK_S:
                        continue
                    origin = time_s if origin is None else origin
                    frame = _frame(picture, time_s - origin, converter, tones)
                    size = size or f"{frame.width}x{frame.height}"
                    if size != f"{frame.width}x{frame.height}":
                        raise InputError(f"{self._file}: frame {count} is {frame.width}x{frame.height}, not {size}")
                    yield frame
                    count += 1
        except av.FFmpegError as error:
            problem = f"breaks off at frame {count}" if count else "cannot be decoded"
            raise InputError(f"{self._file}: {problem}: {error.strerror}") from error
        if not count and (self._start_s or self._end_s < math.inf):
            until = f"{self._end_s:g} s" if self._end_s < math.inf else "its end"
            raise InputError(f"{self.path}: has no frame from {self._start_s:g} s to {until}")
        if not count:
            raise InputError(f"{self.path}: cannot be decoded: it holds no picture")

    def _expect(self, frames: int) -> None:
        self.length = max(round(min(frames, self._end_s * self.fps) - self._start_s * self.fps), 0) or None

    def _pictures(self) -> Generator[Timed]:
        """Yields pictures with times from the start of the clip. Those before `start_s` may be left out."""
        if self.path.is_dir():
            yield from self._folder()
        elif self.path.suffix.lower() == ".ser":
            ser = Ser(self.path, self.fps)
            if len(ser.times) > 1:
                self.fps = (len(ser.times) - 1) / float(ser.times[-1])
            self._expect(len(ser.times))
            yield from ser.pictures(self._start_s - SLACK_S)
        elif self.path.suffix.lower() in (".tif", ".tiff"):
            yield from self._stack()
        else:
            yield from self._video()

    def _folder(self) -> Iterator[Timed]:
        self._expect(len(self.files))
        for number, self._file in enumerate(self.files):  # noqa: B020
            if number / self.fps >= self._start_s - SLACK_S:
                with closing(self._decode(self._file)) as decoded:
                    picture = next(decoded, None)
                if picture is None:
                    raise InputError(f"{self._file}: cannot be decoded: it holds no picture")
                yield picture, number / self.fps

    def _stack(self) -> Iterator[Timed]:
        """Reads a TIFF stack, of which FFmpeg would give only the first page."""
        from PIL import Image, ImageSequence

        try:
            with Image.open(self.path) as stack:
                pages = getattr(stack, "n_frames", 1)
        except OSError, TypeError, Image.DecompressionBombError:
            pages = 1  # FFmpeg reads it, or says what is wrong
        if pages == 1:
            yield from self._video()
            return
        self._expect(pages)
        with Image.open(self.path) as stack:
            for number, page in enumerate(ImageSequence.Iterator(stack)):
                if page.mode in ("I", "F"):
                    raise InputError(f"{self.path}: has 32-bit or signed samples; save it as unsigned 16-bit")
                deep = page.mode.startswith("I;16")
                yield np.asarray(page, np.uint16) if deep else np.asarray(page.convert("RGB")), number / self.fps

    def _video(self) -> Iterator[Timed]:
        origin, time_s = None, None
        for decoded in _deinterlaced(self._decode(self.path)):
            origin = decoded.time if origin is None else origin
            stamp_s = -math.inf if decoded.time is None or origin is None else decoded.time - origin
            if time_s is None:
                time_s = 0.0
            # Raw streams have no times, and spliced ones may step back.
            elif stamp_s > time_s:
                time_s = stamp_s
            else:
                time_s += 1 / self.fps
            yield decoded, time_s

    def _decode(self, file: Path) -> Generator[av.VideoFrame]:
        # An absolute path is never taken for a URL, whatever colons its name has.
        with av.open(str(file.absolute()), options={"pattern_type": "none"}) as container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream):
                raise InputError(f"{file}: has no video stream")
            if file == self.path:
                stream.cctx.thread_type = "AUTO"
                self.fps = float(stream.guessed_rate or self.fps)
                self._expect(stream.frames)
            if self._start_s and container.format.name.startswith(INDEXED_FORMATS):
                yield from self._seek(container, stream)
                return
            packets, end = 0, 0
            for packet in container.demux(stream):
                packets += packet.size > 0
                end = max(end, (packet.dts or 0) + (packet.duration or 0))
                yield from packet.decode()
            # An AVI's count includes the frames that its writer dropped, which only the timestamps show.
            if max(packets, end if container.format.name == "avi" else 0) < stream.frames:
                raise InputError(f"{file}: breaks off after {packets} of its {stream.frames} frames")

    def _seek(self, container: av.container.InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
        """The first frame, which is where time starts, then those from a key frame before `start_s`."""
        first = next(container.decode(stream), None)
        if first is None or first.pts is None or stream.time_base is None:
            return
        yield first
        # A second early, as the frames just before an open group's key frame need the group before.
        container.seek(first.pts + int(min(max(self._start_s - 1, 0), 1e9) / stream.time_base), stream=stream)
        yield from (frame for frame in container.decode(stream) if frame.pts is None or frame.pts > first.pts)


def _frame(picture: av.VideoFrame | NDArray, time_s: float, converter: Converter, tones: ToneMap) -> Frame:
    orientation = None
    if isinstance(picture, av.VideoFrame):
        if not is_deep(picture):
            return Frame(picture, time_s, converter)
        orientation = converter.orientation(picture)
        picture = deep_samples(picture)
    levels = np.ascontiguousarray(picture if picture.itemsize == 1 else tones(picture))
    shallow = av.VideoFrame.from_ndarray(levels, format="gray" if levels.ndim == 2 else "rgb24")
    return Frame(shallow, time_s, converter, orientation)
