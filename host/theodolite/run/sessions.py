"""Makes a session, with the template that its options name."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from theodolite.media.clips import Clip
from theodolite.session.core import Session
from theodolite.session.setup import Setup
from theodolite.tracking.finders.template import Planes, Template
from theodolite_hdl.protocol.registers import LEVELS, CellProbe, Window
from theodolite_sim.model.probes import cells
from theodolite_sim.model.window import View
from theodolite_sim.picture import Picture


def _read_template(path: Path, fps: float) -> Template:
    with closing(Clip(path, fps).frames()) as frames:
        image = next(frames)
        return np.stack([image.luma(), *image.chroma()]).tolist()


def _probe_picture(planes: Planes, probe: CellProbe) -> bytes:
    """The device never sees a template, so the golden model works out what it would report."""
    picture = Picture(planes[0], lambda: (planes[1], planes[2]))
    return cells(View(picture, Window(), np.zeros(LEVELS, np.uint8), age=0), probe)


def open_session(setup: Setup) -> Session:
    """Reads the template's file unless the setup holds its pixels already, as a recorded one does."""
    if setup.options.template and not setup.template:
        setup = replace(setup, template=_read_template(Path(setup.options.template), setup.options.fps))
    return Session(setup, _probe_picture)
