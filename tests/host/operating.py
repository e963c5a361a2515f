"""Runs for the tests of outputs: a spot that swings to and fro, as a folder of images or as a source."""

import csv
import time
from itertools import count, islice

import cv2
import numpy as np

from theodolite.options import Options
from theodolite.run.engines import EngineSource, engine_for
from theodolite.run.outputs import Outputs
from theodolite.session.core import Session
from theodolite.session.loop import Loop
from theodolite.session.setup import Setup
from theodolite_sim.picture import Picture

WIDTH, HEIGHT, FPS = 320, 240, 30
BOX = (92, 112, 16, 16)
SECOND = 240 + 60j  # a still, bright spot


def centre(frame):
    return 100 + 120j + 60 * np.sin(frame / 30) + 20j * np.sin(frame / 45)


def luma(frame):
    y, x = np.ogrid[:HEIGHT, :WIDTH]
    spots = [np.exp(-(abs(x + 0.5 + 1j * (y + 0.5) - at) ** 2) / 18) for at in (centre(frame), SECOND)]
    return np.uint8(170 - 120 * spots[0] + 70 * spots[1] + np.random.default_rng(frame).normal(0, 1, (HEIGHT, WIDTH)))


def write_folder(folder, frames):
    folder.mkdir()
    for frame in range(frames):
        cv2.imwrite(str(folder / f"{frame}.pgm"), luma(frame))
    return folder


def run(
    destinations,
    frames=40,
    *,
    actions=None,
    pictured=True,
    method="auto",
    frame_s=0.0,
    targets=(BOX,),
    observer=None,
    **more,
):
    """`actions` are by frame. Returns the session."""
    session = Session(Setup(WIDTH, HEIGHT, Options(method=method), targets))

    def pictures():
        for frame in islice(count(), frames):
            yield Picture(luma(frame)), frame / FPS
            time.sleep(frame_s)
            if frame in (actions or {}):
                outputs.actions.put(actions[frame])

    source = EngineSource(engine_for(session.setup), pictures())
    with Outputs(destinations, session, (lambda: source.picture) if pictured else None, **more) as outputs:
        observers = [outputs, observer] if observer else [outputs]
        Loop(source, session, observers, actions=outputs.actions, stats=outputs.stats).run()
    return session


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))
