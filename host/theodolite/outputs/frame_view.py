"""A finished frame, with whatever there is to see of it."""

from dataclasses import dataclass

import cv2
import numpy as np

from theodolite.link.bodies import decode_cells, decode_peaks
from theodolite.link.commander import Program
from theodolite.link.decoder import Report
from theodolite.link.preview import Preview
from theodolite.media.frames import Frame, Plane
from theodolite.media.table import Row
from theodolite.outputs import overlay
from theodolite.run.engines import Picture, annotate
from theodolite.session.core import Tracked
from theodolite_hdl.protocol.figures import fix_of_tallies
from theodolite_hdl.protocol.registers import CellSource
from theodolite_hdl.protocol.reports import Fix, Kind

BLANK = 96


class ClipPicture(Picture):
    """Keeps its frame, whose own way to RGB is quicker and knows the clip's colour matrix."""

    def __init__(self, frame: Frame) -> None:
        super().__init__(frame.luma(), frame.chroma)
        self.frame = frame


def rgb_of(picture: Picture) -> Plane:
    if isinstance(picture, ClipPicture):
        return picture.frame.rgb()
    cb, cr = (np.ascontiguousarray(plane) for plane in picture.chroma)
    return cv2.cvtColor(cv2.merge([np.ascontiguousarray(picture.luma), cr, cb]), cv2.COLOR_YCrCb2RGB)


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
    picture: Picture | None = None
    jpeg: bytes | None = None
    preview: Preview | None = None

    @property
    def frame_seen(self) -> int:
        """The frame that `backdrop` shows."""
        return self.preview.frame if self.preview else self.tracked.frame

    def backdrop(self) -> Plane:
        if self.picture:
            return rgb_of(self.picture)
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
        """With a picture the class mask can be worked out. Without, there is only what the device sent."""
        if self.picture:
            return annotate(image, self.picture, self.tracked)
        for program in self.tracked.programs:
            overlay.draw_program(image, program, self.tracked.age)
        for report, program in self._reports(Kind.PEAKS):
            overlay.draw_peaks(image, decode_peaks(report.body, program.peaks).positions)
        for kind, decode in ((Kind.FIX, Fix.unpack), (Kind.PROJECTIONS, fix_of_tallies)):
            for report, _ in self._reports(kind):
                overlay.draw_fix(image, decode(report.body))
        overlay.draw_estimates(image, self.tracked.rows)
        return image

    def _reports(self, kind: Kind) -> list[tuple[Report, Program]]:
        frame, programs = self.tracked.frame, self.tracked.programs
        reports = [report for report in self.tracked.reports if report.kind is kind and report.frame == frame]
        return [(report, programs[report.window]) for report in reports if programs]
