"""Makes the finder that a session's setup asks for."""

from contextlib import closing
from pathlib import Path

import numpy as np

from theodolite.media.clips import Clip
from theodolite.options import Options
from theodolite.tracking.finders import Finder
from theodolite.tracking.finders.entry import Entry
from theodolite.tracking.finders.template import Planes, sweep_for
from theodolite_hdl.protocol.registers import LEVELS, CellProbe, Window
from theodolite_sim.model.probes import cells
from theodolite_sim.model.window import View
from theodolite_sim.picture import Picture

Template = list[list[list[int]]]  # Y, Cb and Cr planes, in a form that JSON can hold


def read_template(options: Options) -> Template | None:
    if not options.template:
        return None
    with closing(Clip(Path(options.template), options.fps).frames()) as frames:
        image = next(frames)
        return np.stack([image.luma(), *image.chroma()]).tolist()


def _probe_picture(planes: Planes, probe: CellProbe) -> bytes:
    picture = Picture(planes[0], lambda: (planes[1], planes[2]))
    return cells(View(picture, Window(), np.zeros(LEVELS, np.uint8), age=0), probe)


def finder_for(width: int, height: int, acquire: bool, template: Template | None) -> Finder | None:
    if template:
        return sweep_for(np.array(template, np.uint8), width, height, _probe_picture)
    return Entry(width, height) if acquire else None
