"""Labelled clips, and the conditions under which trackers are scored on them."""

import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from theodolite.media.clips import Clip

FPS = 30
SPEED_UP = 5
GAP_FRAMES, SLIDE_PIXELS, FRAMES_AFTER_GAP = (15, 45), 40, 60
BLANK_FRAMES, BLANK_LEVELS, BLANK_REACH = 60, 5, 32
LABEL_FILES = "groundtruth.txt", "keyframes.csv"


@dataclass
class Case:
    frames: list[NDArray[np.uint8]]  # RGB
    centres: NDArray[np.complex128]  # NaN in a frame without a label
    sizes: NDArray[np.complex128]  # 0 where the target cannot be seen
    start: list[int]  # the box or the point that the tracker is given
    first_judged: int = 1  # the frames before this are not scored


def read_labels(path: Path) -> NDArray[np.float64]:
    """x, y, width and height for each frame. Public data sets part them with commas, tabs or spaces.

    A CSV file has a header, and then only some frames, each with its number first. An empty box there is all 0.
    """
    numbered, labels = path.suffix == ".csv", dict[int, list[float]]()
    for number, line in list(enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1))[numbered:]:
        try:
            label = [float(field) for field in re.findall(r'[^\s,;"]+', line)]
        except ValueError:
            label = [np.nan]
        if not label:
            continue
        if len(label) not in ((1, 5) if numbered else (4,)) or not np.isfinite(label).all():
            raise ValueError(f"{path}, line {number}: expected the numbers {'frame,' * numbered}x,y,w,h, not {line!r}")
        frame = int(label.pop(0)) if numbered else len(labels)
        labels[frame] = label or [0.0] * 4
    return np.reshape([labels.get(frame, [np.nan] * 4) for frame in range(max(labels, default=-1) + 1)], (-1, 4))


def load(folder: Path) -> Case:
    path = next(folder / name for name in LABEL_FILES if (folder / name).exists())
    labels, source = read_labels(path), folder / "img" if (folder / "img").is_dir() else folder / "video.mp4"
    frames = [frame.rgb() for frame in Clip(source, FPS).frames()]
    if len(frames) < len(labels) or (len(frames) > len(labels) and path.suffix != ".csv"):
        raise ValueError(f"{folder}: {len(frames)} frames but {len(labels)} labels")
    x, y, width, height = labels.T
    centres = x + width / 2 + 1j * (y + height / 2)
    return Case(frames[: len(labels)], centres, width + 1j * height, [round(value) for value in labels[0]])


def _random(seed: str) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(seed.encode()))


def fast(case: Case, seed: str) -> Case | None:
    if np.isnan(case.centres).any():
        return None
    return Case(case.frames[::SPEED_UP], case.centres[::SPEED_UP], case.sizes[::SPEED_UP], case.start)


def hidden(case: Case, seed: str) -> Case | None:
    """The object is painted out early in the clip, while the picture slides it towards the middle."""
    if np.isnan(case.centres).any():
        return None
    rng, (height, width, _) = _random(seed), case.frames[0].shape
    start = int(rng.integers(len(case.frames) // 6, len(case.frames) // 3))
    stop = min(start + int(rng.integers(*GAP_FRAMES, endpoint=True)), len(case.frames) - 1)
    frames = case.frames[: stop + FRAMES_AFTER_GAP]
    way = np.exp(1j * np.angle(complex(width, height) / 2 - case.centres[stop]))
    slides = np.round(SLIDE_PIXELS * way * np.clip((np.arange(len(frames)) - start) / (stop - start), 0, 1))
    for n in range(start, len(frames)):
        if n < stop:
            near, far = (case.centres[n] + side * 0.75 * case.sizes[n] for side in (-1, 1))
            hole = np.zeros((height, width), np.uint8)
            hole[max(int(near.imag), 0) : int(far.imag) + 1, max(int(near.real), 0) : int(far.real) + 1] = 1
            frames[n] = cv2.inpaint(frames[n], hole, 3, cv2.INPAINT_TELEA)
        rows, columns = np.arange(height) - int(slides[n].imag), np.arange(width) - int(slides[n].real)
        frames[n] = frames[n].take(rows, 0, mode="clip").take(columns, 1, mode="clip")
    sizes = case.sizes[: len(frames)].copy()
    sizes[start:stop] = 0
    return Case(frames, case.centres[: len(frames)] + slides, sizes, case.start, start)


def click(case: Case, seed: str) -> Case:
    """It starts from a point that misses the first box's middle by up to an eighth of its size."""
    x, y, width, height = case.start
    across, down = _random(seed).uniform(-1, 1, 2) * np.maximum([width / 8, height / 8], 2)
    return replace(case, start=[round(x + width / 2 + across), round(y + height / 2 + down)])


def empty(case: Case, seed: str) -> Case | None:
    """It starts from a point on blank sky that the target stays away from, if there is one."""
    frames, side = case.frames[:BLANK_FRAMES], 2 * BLANK_REACH + 1
    grey = cv2.blur(cv2.cvtColor(frames[0], cv2.COLOR_RGB2GRAY).astype(np.float32), (3, 3))
    blank = cv2.dilate(abs(grey - cv2.blur(grey, (15, 15))), np.ones((side, side))) < BLANK_LEVELS
    rows, columns = blank[BLANK_REACH:-BLANK_REACH:4, BLANK_REACH:-BLANK_REACH:4].nonzero()
    places = 4 * (columns + 1j * rows) + BLANK_REACH * (1 + 1j)
    for centre, size in zip(case.centres[: len(frames)], case.sizes, strict=False):
        places = places[~(abs(places - centre) < abs(size) / 2 + side)]
    if not len(places):
        return None
    place, nothing = _random(seed).choice(places), np.zeros(len(frames), complex)
    return Case(frames, nothing, nothing, [round(place.real), round(place.imag)])


CONDITIONS: dict[str, Callable[[Case, str], Case | None]] = {
    "plain": lambda case, seed: case,
    "fast": fast,
    "hidden": hidden,
    "click": click,
    "empty": empty,
}
