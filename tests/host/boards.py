"""Runs the host against a model board."""

import math
from queue import SimpleQueue

import numpy as np

from theodolite.board.port import PortError
from theodolite.board.source import BoardSource
from theodolite.options import CameraOptions, Options
from theodolite.session.core import Session
from theodolite.session.events import Restart
from theodolite.session.loop import Loop
from theodolite_sim.model_board.board import ModelBoard
from theodolite_sim.model_board.cable import Cable
from theodolite_sim.sensors import SENSORS

SIDE = 10


class Orbit:
    """A scene: a square goes round the centre, from `start_s` on."""

    def __init__(self, sky=150, target=40, radius=20.0, period_s=4.0):
        self.sky, self.target, self.radius, self.period_s, self.start_s = sky, target, radius, period_s, math.inf

    def position(self, time_s, width, height):
        turn = max(time_s - self.start_s, 0) / self.period_s
        return complex(width, height) / 2 + self.radius * np.exp(2j * np.pi * turn)

    def box(self, width, height):
        corner = complex(self.position(0, width, height)) - (SIDE / 2 + 2) * (1 + 1j)
        return corner.real, corner.imag, SIDE + 4, SIDE + 4

    def __call__(self, time_s, width, height):
        centre, picture = self.position(time_s, width, height), np.full((height, width), self.sky, np.uint8)
        left, top = round(centre.real - SIDE / 2), round(centre.imag - SIDE / 2)
        picture[top : top + SIDE, left : left + SIDE] = self.target
        return picture


class Turning(Orbit):
    """The scene as a camera on the motors of `board` sees it."""

    board = None

    def __init__(self, steps_a_pixel, **orbit):
        super().__init__(**orbit)
        self.steps_a_pixel = steps_a_pixel

    def position(self, *when):
        first, second = self.board.motors.positions
        return super().position(*when) - complex(first, -second) / self.steps_a_pixel


def cable_to(sensor="mt9v034", scene=None, timer_ms=1, **board):
    return Cable(ModelBoard(SENSORS[sensor](scene or Orbit()), **board), PortError, timer_ms)


class Live:
    """A run that can be stepped through the world's time. `wrong` counts locked rows over a pixel from the truth."""

    def __init__(self, cable, method="gilbert", mode="160x120", targets=None, keep=True, pointing=None, **camera):
        self.cable, self.board, self.scene = cable, cable.board, cable.board.sensor.scene
        self.source = BoardSource(cable, CameraOptions(mode, **camera))
        self.size = self.source.camera.mode[:2]
        targets = [self.scene.box(*self.size)] if targets is None else targets
        self.session = Session(self.source.setup(targets, Options(method), pointing=pointing))
        self.scene.start_s = self.board.time_s + 0.2
        self.frames, self.events_seen, self.notices, self.previews = [], [], [], []
        self.tracked = self.locked = self.wrong = 0
        self._events, self._keep = self.source.events(), keep
        self.deliver, self.mount = self.source.deliver, None
        self.observers, self.actions = [self._observe], SimpleQueue()

    @property
    def sent_bytes(self):
        return self.source.sent_bytes

    def world_s(self, time_s):
        return time_s + self._offset_s

    def error(self, tracked):
        row = tracked.rows[0]
        return abs(complex(row.x, row.y) - self.scene.position(self.world_s(tracked.time_s), *self.size))

    def _observe(self, event, output):
        for tracked in output.frames:
            self.tracked += 1
            self.locked += tracked.rows[0].locked
            self.wrong += tracked.rows[0].locked and self.error(tracked) > 1
        if isinstance(event, Restart):
            age_s = (self.board.counter(self.board.time_s) - event.clock_us) % 2**32 / 1e6
            self._offset_s = self.board.time_s - age_s - event.now_s
        if self._keep:
            self.frames += output.frames
            self.events_seen.append(event)
            self.notices += output.notices
            self.previews += [output.preview] * bool(output.preview)

    def events(self):
        while self.board.time_s < self._end_s:
            yield next(self._events)

    def run(self, seconds, *actions, stats=None):
        """Returns the frames of that time."""
        self._end_s, before = self.board.time_s + seconds, len(self.frames)
        for action in actions:
            self.actions.put(action)
        Loop(self, self.session, self.observers, self.mount, self.actions, stats=stats).run()
        return self.frames[before:]

    def counts(self):
        return {name: n for name, n in (self.session.counts() | self.source.faults).items() if n}
