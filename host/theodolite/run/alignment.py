"""Carries a station's alignment from one live run to the next, for as long as it holds."""

import time
from pathlib import Path

from theodolite.board.source import BoardSource
from theodolite.errors import InputError
from theodolite.mounts import Mount
from theodolite.mounts.pose import Pose
from theodolite.mounts.power_up import same_power_up
from theodolite.run.station_file import save
from theodolite.run.webcam import Webcam
from theodolite.session.events import Event
from theodolite.session.results import Output
from theodolite.station import BOARD_DRIVERS, PowerUp, Station
from theodolite.tracking.pointing import Pointing

UNCONFIRMED = (
    "the mount has not been aligned since it was powered, so no angles are given and no cue is followed; "
    "run `theodolite calibrate` with --confirm or --landmark"
)


def power_up_now(station: Station, camera: BoardSource | Webcam, axes_deg: list[float] | None) -> PowerUp:
    """`axes_deg` are the mount's own latest readings, which are needed unless a board drives it."""
    if station.mount.driver in BOARD_DRIVERS and not isinstance(camera, Webcam):
        utc_s, clock_us = camera.clock_reading()
        return PowerUp(utc_s=utc_s, clock_us=clock_us)
    return PowerUp(utc_s=time.time(), axes_deg=axes_deg)


def carried_over(pointing: Pointing, camera: BoardSource | Webcam, mount: Mount) -> Pointing | None:
    """Returns `pointing` with its alignment in force, or None if this is not the power-up that the file names."""
    station = pointing.station
    if not station.power_up:
        return None
    axes_deg = next((list(reading.axes_deg) for reading in mount.readings()), None)
    if not same_power_up(station.power_up, power_up_now(station, camera, axes_deg)):
        return None
    return pointing.model_copy(update={"aligned": True, "offsets_deg": tuple(station.power_up.offsets_deg)})


class AlignmentWatch:
    """An `Observer` that takes `power_up` out of the station file as soon as the alignment is lost.

    A motor can stall with the power still on, and the next run would otherwise trust its step counts.
    """

    def __init__(self, path: Path, pose: Pose) -> None:
        self._path, self._pose, self._holds = path, pose, pose.aligned and pose.station.power_up is not None

    def __call__(self, event: Event, output: Output) -> None:
        if self._holds and not self._pose.aligned:
            self._holds, station = False, self._pose.station
            try:
                save(self._path, station, station.model_copy(update={"power_up": None}))
            except (OSError, ValueError, InputError) as error:
                output.notices.append(f"delete [power_up] from {self._path}, which could not be changed: {error}")
