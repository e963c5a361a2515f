"""Makes an engine's pictures fit to be shown."""

import cv2
import numpy as np

from theodolite.link.commander import Program
from theodolite.media.frames import Frame, Plane
from theodolite.outputs.overlay import Mask
from theodolite_hdl.protocol.registers import LEVELS
from theodolite_sim.model.window import View
from theodolite_sim.picture import Picture


class ClipPicture(Picture):
    """Keeps its frame, whose own conversion to RGB is quicker and knows the clip's colour matrix."""

    def __init__(self, frame: Frame) -> None:
        super().__init__(frame.luma(), frame.chroma)
        self.frame = frame


class EnginePicture:
    """A `FullPicture`. The device sends no class mask, so the golden model works it out again."""

    def __init__(self, picture: Picture) -> None:
        self._picture, self.luma = picture, picture.luma

    def rgb(self) -> Plane:
        if isinstance(self._picture, ClipPicture):
            return self._picture.frame.rgb()
        cb, cr = (np.ascontiguousarray(plane) for plane in self._picture.chroma)
        return cv2.cvtColor(cv2.merge([np.ascontiguousarray(self.luma), cr, cb]), cv2.COLOR_YCrCb2RGB)

    def mask(self, program: Program, age: int) -> Mask:
        table = np.zeros(LEVELS, np.uint8) if program.table is None else program.table
        view = View(self._picture, program.window, table, age, program.features)
        return Mask(view.left, view.top, view.regions, view.classes, view.marks)
