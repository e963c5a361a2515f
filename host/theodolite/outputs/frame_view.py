"""A finished frame with its picture, as the video, the recording and the console show it."""

from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from theodolite.link.bodies import decode_cells, decode_peaks
from theodolite.link.commander import Program
from theodolite.link.decoder import Report
from theodolite.link.preview import Preview
from theodolite.media.frames import Plane
from theodolite.media.table import Row
from theodolite.outputs import overlay
from theodolite.session.results import Tracked
from theodolite_hdl.protocol.registers import CellSource
from theodolite_hdl.protocol.reports import Fix, Kind

BLANK = 96


class FullPicture(Protocol):
    """Every pixel of a frame. A clip, a webcam and the virtual range have that, but a board does not send it."""

    luma: Plane

    def rgb(self) -> Plane: ...

    def mask(self, program: Program, age: int) -> overlay.Mask:
        """Returns how the program's window classified the pixels."""


def to_jpeg(image: Plane, max_side: int, quality: int) -> bytes:
    height, width = image.shape[:2]
    if (scale := max_side / max(width, height)) < 1:
        size = max(round(width * scale), 1), max(round(height * scale), 1)
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


@dataclass(frozen=True)
class FrameView:
    """It has at most one of a whole `picture`, a recording's `jpeg` of that, and a board's older `preview`."""

    width: int
    height: int
    tracked: Tracked
    rows: list[Row]
    picture: FullPicture | None = None
    jpeg: bytes | None = None
    preview: Preview | None = None

    @property
    def has_target(self) -> bool:
        return any(row["x"] is not None for row in self.rows)

    @property
    def frame_seen(self) -> int:
        """The frame that `backdrop` shows."""
        return self.preview.frame if self.preview else self.tracked.frame

    def backdrop(self) -> Plane:
        if self.picture:
            return self.picture.rgb()
        if self.jpeg:
            reduced = cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR)
            return cv2.resize(cv2.cvtColor(reduced, cv2.COLOR_BGR2RGB), (self.width, self.height))
        image = np.full((self.height, self.width, 3), BLANK, np.uint8)
        if self.preview:
            step = self.preview.step  # its samples are of pixels, not of squares
            overlay.paste(image, np.pad(self.preview.luma, (0, 1), "edge"), -(step // 2) * (1 + 1j), step)
        for report, program in self._reports(Kind.CELLS):
            if program.cells.step and program.cells.source == CellSource.THUMBNAIL:
                thumbnail = decode_cells(report.body, program.cells)
                overlay.paste(image, thumbnail.values, thumbnail.corner, thumbnail.pitch)
        return image

    def draw(self, image: Plane) -> Plane:
        """Draws the frame's work. Without a full picture there is no class mask, so outlines and fixes stand in."""
        age = self.tracked.age
        for program in self.tracked.programs:
            if self.picture:
                overlay.draw_mask(image, self.picture.mask(program, age))
            else:
                overlay.draw_window(image, program.window, age)
            overlay.draw_probes(image, program, age)
        for report, program in self._reports(Kind.PEAKS):
            overlay.draw_peaks(image, decode_peaks(report.body, program.peaks).positions)
        for report, _ in () if self.picture else self._reports(Kind.FIX):
            overlay.draw_fix(image, Fix.unpack(report.body))
        overlay.draw_estimates(image, self.tracked.rows)
        return image

    def _reports(self, kind: Kind) -> list[tuple[Report, Program]]:
        frame, programs = self.tracked.frame, self.tracked.programs
        reports = [report for report in self.tracked.reports if report.kind is kind and report.frame == frame]
        return [(report, programs[report.window]) for report in reports if programs]
