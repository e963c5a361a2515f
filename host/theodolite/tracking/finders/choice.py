"""Chooses the finder that `--template` or `--acquire` asks for."""

import numpy as np

from theodolite.tracking.finders import Finder
from theodolite.tracking.finders.entry import Entry
from theodolite.tracking.finders.template import ProbePicture, Template, sweep_for


def finder_for(
    width: int, height: int, acquire: bool, template: Template | None, probe: ProbePicture | None
) -> Finder | None:
    if not template:
        return Entry(width, height) if acquire else None
    if probe is None:
        raise ValueError("a template needs a function that probes its picture; see `run.sessions.open_session`")
    return sweep_for(np.array(template, np.uint8), width, height, probe)
