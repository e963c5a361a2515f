"""Carries a station's alignment into a live run, if the mount has not lost its power since."""

import time

from theodolite.board.source import BoardSource
from theodolite.mounts import Mount
from theodolite.mounts.power_up import same_power_up
from theodolite.run.webcam import Webcam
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
