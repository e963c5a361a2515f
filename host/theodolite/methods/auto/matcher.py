"""Runs the trained network, which says where in a thumbnail the target is. docs/matcher.md describes it."""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from theodolite.link.bodies import Cells
from theodolite.methods.auto.likeness import Pattern, likeness, pattern_of, unchanged_at
from theodolite.methods.auto.views import VIEW_SIDE, Image, View, image_of, marked, view_of
from theodolite.motion.bounds import clamp

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

WEIGHTS = Path(__file__).parent / "weights"
CELL = 2  # squares; the network answers once for each cell
SIDE_MULTIPLE = 4  # of the thumbnails that it takes
LOG_SIZE_OFFSET = 2  # its sizes are log(squares + 1), less this
RIM = 8  # squares about a target that the network needs to see
MIN_SCORE, MAX_MATCHES = 0.0, 6
SCORE_RANGE = 6.0  # a match this far below the best does not matter


class _Description(NamedTuple):
    """Of a view."""

    keys: NDArray[np.float32]
    summary: NDArray[np.float32]
    pattern: Pattern


class Thumbnail(NamedTuple):
    image: Image
    corner: complex
    step: int

    @classmethod
    def of(cls, cells: Cells) -> Self:
        """A probe is cut short by a small picture, so it is padded to a size that the network takes."""
        luma, chroma = cells.values, cells.chroma
        if luma.shape[0] % SIDE_MULTIPLE or luma.shape[1] % SIDE_MULTIPLE:
            luma = np.pad(luma, [(0, -side % SIDE_MULTIPLE) for side in luma.shape], "edge")
        return cls(image_of(luma, chroma if chroma is not None and chroma.size else None), cells.corner, cells.pitch)

    @property
    def extent(self) -> complex:
        return self.step * complex(self.image.shape[1], self.image.shape[0])

    def about(self, centre: complex, size: complex) -> Self | None:
        """The part that holds a target of this size, with a rim. None if the target is not well inside."""
        middle, corner = (centre - self.corner) / self.step, []
        spans = zip((middle.imag, middle.real), (size.imag, size.real), self.image.shape, strict=False)
        for place, side, room in spans:
            length = min(SIDE_MULTIPLE * math.ceil((side / self.step + 2 * RIM) / SIDE_MULTIPLE), room)
            if not 0 < place < room:
                return None
            start = int(clamp(round(place - length / 2), 0, room - length))
            corner.append(slice(start, start + length))
        rows, columns = corner
        part = np.ascontiguousarray(self.image[rows, columns])
        return self._replace(image=part, corner=self.corner + self.step * complex(columns.start, rows.start))

    def shows(self, position: complex) -> bool:
        offset, extent = position - self.corner, self.extent
        return 0 <= offset.real <= extent.real and 0 <= offset.imag <= extent.imag


class Match(NamedTuple):
    """A place that looks like the target. Its box is in pixels."""

    position: complex
    size: complex
    score: float  # the log of the likelihood ratio, summed over the cells about it
    thumbnail: Thumbnail

    @property
    def view(self) -> View:
        image, corner, step = self.thumbnail
        return View(image, (self.position - corner) / step, self.size / step, step)

    def covers(self, position: complex, margin: float = 0.0) -> bool:
        offset = position - self.position
        return abs(offset.real) <= self.size.real / 2 + margin and abs(offset.imag) <= self.size.imag / 2 + margin


@cache
def _model(name: str) -> InferenceSession:
    import onnxruntime  # slow to load, and the other methods have no use for it

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # more threads only add delay to so small a network
    return onnxruntime.InferenceSession(WEIGHTS / f"{name}.onnx", options, ["CPUExecutionProvider"])


def _describe(view: Image, size: complex) -> _Description:
    inputs = {"view": view[None], "size": np.array([[size.real, size.imag]], np.float32)}
    keys, summary = _model("encoder").run(None, inputs)
    return _Description(keys, summary, pattern_of(view, size))


def _matches(thumbnail: Thumbnail, image: Image, first: _Description, latest: _Description, most: int) -> list[Match]:
    """The best comes first."""
    inputs = {
        "thumbnail": image[None],
        "likeness": likeness(image, [first.pattern, latest.pattern])[None],
        "keys": np.concatenate([first.keys, latest.keys], axis=1),
        "summaries": np.concatenate([first.summary, latest.summary], axis=1),
    }
    answers = _model("searcher").run(None, inputs)[0][0]
    matches, floor = list[Match](), MIN_SCORE
    for _ in range(most):
        _, summit, _, (column, row) = cv2.minMaxLoc(answers[0])
        if summit < floor:
            break
        match, floor = _take_summit(answers, row, column, thumbnail), max(floor, summit - SCORE_RANGE)
        # The cells about a summit point to the same centre as it does.
        if not any(each.covers(match.position, thumbnail.step / 2) for each in matches):
            matches.append(match)
    return matches


def _take_summit(answers: NDArray[np.float32], row: int, column: int, thumbnail: Thumbnail) -> Match:
    """Averages the answers of the cells about a summit, and then wipes out the cells that its box covers."""
    top, left, summit = max(row - 1, 0), max(column - 1, 0), float(answers[0, row, column])
    about = answers[:, top : row + 2, left : column + 2]
    total, centre, log_size = 0.0, 0j, 0j
    for down, cells in enumerate(about.transpose(1, 2, 0).tolist(), top):
        for across, (score, x, y, log_width, log_height) in enumerate(cells, left):
            total += (weight := math.exp(score - summit))
            centre += weight * complex(across + 0.5 + x, down + 0.5 + y)
            log_size += weight * complex(log_width, log_height)
    width, height = (
        clamp(math.expm1(side / total + LOG_SIZE_OFFSET), 0.5, 2 * VIEW_SIDE) for side in (log_size.real, log_size.imag)
    )
    across, down = (max(round(side / 2 / CELL), 1) for side in (width, height))
    answers[0, max(row - down, 0) : row + down + 1, max(column - across, 0) : column + across + 1] = -np.inf
    position, size = thumbnail.corner + thumbnail.step * CELL * centre / total, thumbnail.step * complex(width, height)
    return Match(position, size, summit + math.log(total), thumbnail)


def pointed_at(thumbnail: Thumbnail, centre: complex, size: complex) -> Match | None:
    """The object that a box was drawn about, or that a click, whose size is 0, was aimed at."""
    image, corner, step = thumbnail
    centre, size = (centre - corner) / step, size / step
    view = _describe(view_of(image, centre), size)
    return next(iter(_matches(thumbnail, marked(image, centre, size), view, view, 1)), None)


class Matcher:
    """Looks for what the first and the latest views show. The first keeps the latest from drifting away."""

    def __init__(self, first: View) -> None:
        self.begin(first)

    def begin(self, first: View) -> None:
        self.first = self._latest = self._typical = first
        self._described: dict[int, list[_Description]] = {}  # both views, for thumbnails of each step

    def recall(self) -> None:
        """Goes back to the last typical view, since those after it may show the thing that hid the target."""
        if self._latest is not self._typical:
            self.remember(self._typical, True)

    def remember(self, latest: View, is_typical: bool) -> None:
        """The view is described at once, so that the frames after this one are quick."""
        self._typical = latest if is_typical else self._typical
        self._latest, self._described = latest, {}
        self._views(round(latest.step))

    def _views(self, step: int) -> list[_Description]:
        if step not in self._described:
            size = self._latest.size * self._latest.step
            self._described[step] = [_describe(*view.scaled(step, size)) for view in (self.first, self._latest)]
        return self._described[step]

    def unchanged(self, thumbnail: Thumbnail, near: complex) -> complex | None:
        """Where the latest view shows just as it was, if it does. This is far quicker than the network."""
        image, corner, step = thumbnail
        if step != self._latest.step:
            return None
        found = unchanged_at(image, self._views(step)[1].pattern.template, (near - corner) / step)
        return None if found is None else corner + step * found

    def search(self, thumbnail: Thumbnail, most: int = MAX_MATCHES) -> list[Match]:
        first, latest = self._views(thumbnail.step)
        return _matches(thumbnail, thumbnail.image, first, latest, most)

    def search_all(self, thumbnails: Sequence[Thumbnail]) -> list[Match]:
        """Where two overlap, the finer is believed."""
        matches: list[Match] = []
        for thumbnail in sorted(thumbnails, key=lambda each: each.step):
            found = self.search(thumbnail)
            matches += [new for new in found if not any(old.covers(new.position, thumbnail.step) for old in matches)]
        return matches
