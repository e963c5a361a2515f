"""Assembles a live run: a board or a webcam, a session, a mount and outputs."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from theodolite.board.port import SerialPort
from theodolite.board.source import BoardSource
from theodolite.errors import InputError
from theodolite.mounts import Command
from theodolite.mounts.opening import open_mount
from theodolite.options import CameraChoice, CameraOptions, Options
from theodolite.outputs import Destinations
from theodolite.outputs.failures import say
from theodolite.run.alignment import UNCONFIRMED, AlignmentWatch, carried_over
from theodolite.run.outputs import Outputs
from theodolite.run.sessions import open_session
from theodolite.run.webcam import Webcam
from theodolite.session.events import Action, Notice
from theodolite.session.loop import Loop, Observer
from theodolite.station import BOARD_DRIVERS
from theodolite.tracking.pointing import Pointing


class LiveRequest(NamedTuple):
    camera: CameraChoice
    targets: Sequence[Sequence[float]]
    options: Options
    destinations: Destinations
    pointing: Pointing | None
    engage: bool  # at once, without the console's button
    station_path: Path | None
    inputs: Sequence[Path | None]  # other files that no output may overwrite


@contextmanager
def open_camera(choice: CameraChoice) -> Iterator[BoardSource | Webcam]:
    if choice.webcam is None:
        with closing(SerialPort(choice.port)) as port:
            yield BoardSource(port, choice.options)
        return
    if choice.port or choice.options != CameraOptions():
        raise InputError("--webcam takes none of a board's options")
    with closing(Webcam(choice.webcam)) as webcam:
        yield webcam


@contextmanager
def open_live(request: LiveRequest, unattended: bool = False) -> Iterator[Loop]:
    """Yields a loop that is ready to run. If it is `unattended`, the first object that enters becomes the target."""
    pointing = request.pointing
    with ExitStack() as stack:
        camera = stack.enter_context(open_camera(request.camera))
        mounted, mount = stack.enter_context(ExitStack()), None
        if pointing:
            mount = mounted.enter_context(open_mount(pointing.station, camera.clock, camera.write))
            if carried := carried_over(pointing, camera, mount):
                pointing = carried
                if pointing.station.mount.driver in BOARD_DRIVERS:
                    mount.send(Command(engaged=True))  # motors that are let go lose their places
        session = open_session(camera.setup(request.targets, request.options, unattended, pointing))
        say(f"{camera.name}: {session.setup.width}x{session.setup.height} at {camera.fps:.1f} frames/s")
        picture = (lambda: camera.picture) if isinstance(camera, Webcam) else None
        outputs = Outputs(
            request.destinations,
            session,
            picture,
            live=True,
            health=camera.counts,
            inputs=[request.station_path, *request.inputs],
            fps=camera.fps,
        )
        stack.enter_context(outputs)
        stack.callback(lambda: say(_faults(session.counts() | camera.faults)))
        stack.push(mounted.pop_all())  # so that the mount is stopped first
        if request.engage:
            outputs.actions.put(Action(0.0, "engage"))
        observers: list[Observer] = [outputs]
        if request.station_path and session.mount_loop:
            observers.insert(0, AlignmentWatch(request.station_path, session.mount_loop.pose))
        yield Loop(camera, session, observers, mount, outputs.actions, stats=outputs.stats)


def run_live(request: LiveRequest, frames: int | None) -> None:
    cued = request.pointing and request.pointing.cue
    unattended = not (request.targets or request.options.template or cued or request.destinations.console)
    with open_live(request, unattended) as loop:
        loop.frames_left = frames
        if loop.session.setup.pointing and not loop.session.setup.pointing.aligned:
            loop.handle(Notice(0.0, UNCONFIRMED))
        loop.run()


def _faults(counts: dict[str, int]) -> str:
    return "faults: " + (", ".join(f"{name.replace('_', ' ')} {n}" for name, n in counts.items() if n) or "none")
