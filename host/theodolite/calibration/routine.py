"""Makes the calibration's moves, and logs what the camera and the mount report."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from queue import SimpleQueue

from theodolite.errors import InputError
from theodolite.methods.states import State
from theodolite.motion import Sighting
from theodolite.mounts import Pair, Reading
from theodolite.session.core import Session
from theodolite.session.events import Action, Event
from theodolite.session.loop import Loop
from theodolite.session.results import Output

PACE = 0.15  # fields of view a second
EDGE = 0.15  # of the picture's shorter side: a leg ends this near the edge
LEG_S, PAUSE_S, LOST_S, START_S = 8.0, 0.7, 1.0, 5.0


@dataclass
class Log:
    sightings: list[Sighting] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    commands: list[tuple[float, Pair]] = field(default_factory=list)
    utc_offset_s: float | None = None


class Finished(Exception):
    """Ends the loop from an observer."""


class _Routine:
    """An `Observer` that jogs each axis out to both sides of the picture and back, once the object is locked."""

    def __init__(self, session: Session, actions: SimpleQueue[Action], patient: bool) -> None:
        assert session.mount_loop
        self.log = Log()
        self._mount_loop, self._actions, self._patient = session.mount_loop, actions, patient
        self._size = complex(session.setup.width, session.setup.height)
        self._script: Iterator[Pair] | None = None
        self._first_s: float | None = None
        self._now_s = 0.0

    def __call__(self, event: Event, output: Output) -> None:
        pointer, log = self._mount_loop.pointer, self.log
        if pointer.safety.fault or (self._script and not pointer.safety.engaged):
            raise InputError(pointer.safety.fault or "the calibration was stopped")
        if self._script:
            if (reading := pointer.pose.reading) and [reading] != log.readings[-1:]:
                log.readings.append(reading)
            if output.mount:
                log.commands.append((event.now_s, output.mount.rates_deg_s))
        for tracked in output.frames:
            self._now_s, row = tracked.time_s, tracked.rows[0]
            self._first_s = self._now_s if self._first_s is None else self._first_s
            if (
                row.locked
                and pointer.safety.engaged
                and pointer.pose.reading
                and (self._script or pointer.mode not in ("jogging", "stopped"))
            ):
                self._script = self._script or self._moves()
                if row.state == State.TRACKING.name.lower() or not log.sightings:
                    log.sightings.append(Sighting(row.time_s, complex(row.x, row.y)))
                log.utc_offset_s = tracked.utc_s and tracked.utc_s - tracked.time_s
            if not self._script:
                if not self._patient and self._now_s - self._first_s > START_S:
                    raise InputError("nothing was found to calibrate on; give a --box round an object that stands out")
            elif self._now_s - log.sightings[-1].time_s > LOST_S:
                raise InputError("the object was lost; choose one that stands out, and check camera.field_deg")
            elif (jog := next(self._script, None)) is None:
                raise Finished
            else:
                self._actions.put(Action(0.0, "jog", jog))

    def _hold(self, jog: Pair, seconds: float, done: Callable[[], bool] = lambda: False) -> Iterator[Pair]:
        until_s = self._now_s + seconds
        while self._now_s < until_s and not done():
            yield jog

    def _clearance(self) -> float:
        position = self.log.sightings[-1].position
        rest = self._size - position
        return min(position.real, position.imag, rest.real, rest.imag) / min(self._size.real, self._size.imag)

    def _moves(self) -> Iterator[Pair]:
        if self._clearance() < 2 * EDGE:
            raise InputError("the object is too near the picture's edge; bring it towards the middle")
        yield from self._hold((0, 0), PAUSE_S)
        for axis in range(2):
            yield from self._swing(axis)

    def _swing(self, axis: int) -> Iterator[Pair]:
        pointer = self._mount_loop.pointer
        path = pointer.pose.paths[axis]
        share = min(max(PACE * pointer.pose.field_deg, *path.axis.rates_deg_s[:1], 0) / pointer.jog_deg_s, 1)
        home = path.load(self._now_s)
        for way, out in ((1, True), (-1, False), (-1, True), (1, False)):

            def arrived(way: int = way, out: bool = out) -> bool:
                return self._clearance() < EDGE if out else way * (path.load(self._now_s) - home) >= 0

            yield from self._hold((0, way * share) if axis else (way * share, 0), LEG_S, arrived)
            yield from self._hold((0, 0), PAUSE_S)


def move_and_log(loop: Loop, patient: bool) -> Log:
    """Runs the loop through the moves. If `patient`, it waits for someone to pick an object and engage."""
    assert loop.actions
    routine = _Routine(loop.session, loop.actions, patient)
    loop.observers = [*loop.observers, routine]
    with suppress(Finished):
        loop.run()
        raise InputError("the pictures ended before the calibration did")
    return routine.log
