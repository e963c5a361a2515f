"""Thumbnails and backdrops from real clips with labelled boxes."""

from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from theodolite.media.clips import Clip
from theodolite.methods.auto.views import Image, natural_step
from train.backdrops import SIDE as BACKDROP_SIDE
from train.backdrops import Backdrop
from train.chance import Chance
from train.scenes import MIDDLE, SIDE, Shot, thumbnail_of

UNSEEN_SHARE = 0.15
CLEAR, OUTLINE_LEVEL = 0.3, 0.3  # of the object's contrast: the most that its surround may have, and its outline's
FLAT_LEVELS = 5


def split_clips(folder: Path) -> tuple[list[Path], list[Path]]:
    """Those to train on, and those kept unseen.

    Clips with neighbouring numbers are often cut from one take, so the unseen ones are the last of each kind.
    """
    kinds = defaultdict(list)
    for labels in sorted(folder.glob("*/groundtruth.txt")):
        kinds[labels.parent.name.rstrip("0123456789")].append(labels.parent)
    unseen = [clip for clips in kinds.values() for clip in clips[len(clips) - round(UNSEEN_SHARE * len(clips)) :]]
    return [clip for clips in kinds.values() for clip in clips if clip not in unseen], unseen


def _tight_box(rgb: Image, box: np.ndarray) -> tuple[complex, complex] | None:
    """The centre and size of the object in a loose box, if it stands clear of its background."""
    left, top = max(round(box[0]) - 3, 0), max(round(box[1]) - 3, 0)
    part = rgb[top : round(box[1] + box[3]) + 3, left : round(box[0] + box[2]) + 3]
    if min(part.shape[:2]) < 7:
        return None
    grey = cv2.cvtColor(part, cv2.COLOR_RGB2GRAY).astype(np.float32)
    contrast = abs(grey - np.median(grey[:, [0, 1, -2, -1]], axis=1, keepdims=True))
    if max(contrast[[0, -1]].max(), contrast[:, [0, -1]].max()) > CLEAR * contrast.max() or contrast.max() < 6:
        return None
    x, y, width, height = cv2.boundingRect((contrast > OUTLINE_LEVEL * contrast.max()).view(np.uint8))
    return complex(left + x + width / 2, top + y + height / 2), complex(width, height)


class RealClip:
    def __init__(self, folder: Path) -> None:
        self._labels = np.loadtxt(folder / "groundtruth.txt", delimiter=",")
        self.frames = [frame.rgb() for frame in Clip(folder / "video.mp4", 30).frames()][: len(self._labels)]
        self._tight = [_tight_box(rgb, box) for rgb, box in zip(self.frames, self._labels, strict=False)]
        shares = [
            abs(tight[1]) / np.hypot(*box[2:]) for tight, box in zip(self._tight, self._labels, strict=False) if tight
        ]
        self._tightness = float(np.median(shares)) if shares else 0.6

    def box(self, frame: int) -> tuple[complex, complex]:
        x, y, width, height = self._labels[frame]
        return self._tight[frame] or (complex(x + width / 2, y + height / 2), self._tightness * complex(width, height))

    def natural_step(self, frame: int) -> int:
        return max(round(natural_step(self.box(frame)[1])), 1)

    def shoot(self, frame: int, middle: complex, step: int) -> Shot:
        """A thumbnail about `middle`, pushed back inside the picture as the gateware would push it."""
        rgb, (centre, size) = self.frames[frame], self.box(frame)
        step = min(step, min(rgb.shape[:2]) // SIDE)
        corner, side = middle - MIDDLE * step, SIDE * step
        left, top = (
            min(max(round(edge), 0), room - side)
            for edge, room in ((corner.real, rgb.shape[1]), (corner.imag, rgb.shape[0]))
        )
        part = cv2.resize(rgb[top : top + side, left : left + side], (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        image = thumbnail_of(part)
        detail = image[12:-12, 12:-12, 0].astype(int) - cv2.blur(image[..., 0], (9, 9))[12:-12, 12:-12]
        place, is_empty = (centre - complex(left, top)) / step, bool(abs(detail).max() < FLAT_LEVELS)
        return Shot(image, place, size / step, step, True, bool(self._tight[frame]), is_empty)

    def decoy(self, frame: int, chance: Chance) -> complex:
        """Of a few places, the one that is most like a spot: a lamp, the top of a pole, a gap in the trees."""
        grey = cv2.cvtColor(self.frames[frame], cv2.COLOR_RGB2GRAY)[::2, ::2]
        spots = cv2.absdiff(cv2.blur(grey, (2, 2)), cv2.medianBlur(grey, 5))
        places = [
            (chance.randrange(grey.shape[0]), chance.randrange(grey.shape[1]))
            for _ in range(chance.choice([1, 30, 300]))
        ]
        row, column = max(places, key=spots.__getitem__)
        return 2 * complex(column, row)

    def backdrop(self, chance: Chance) -> Backdrop:
        """A part of a frame, with the target painted out."""
        frame = chance.randrange(len(self.frames))
        rgb, (x, y, width, height) = self.frames[frame], self._labels[frame].round().astype(int)
        hole = cv2.rectangle(np.zeros(rgb.shape[:2], np.uint8), (x - 2, y - 2), (x + width + 2, y + height + 2), 1, -1)
        side = chance.randint(len(rgb) // 2, len(rgb))
        top, left = len(rgb) - side, chance.randint(0, rgb.shape[1] - side)
        part = cv2.inpaint(rgb, hole, 3, cv2.INPAINT_NS)[top : top + side, left : left + side]
        return Backdrop(cv2.resize(part, (BACKDROP_SIDE,) * 2, interpolation=cv2.INTER_AREA), False)
