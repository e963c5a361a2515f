"""Where the camera looked, or will look, at any time."""

import math
from bisect import bisect_right
from operator import itemgetter

import numpy as np

from theodolite.mounts import SILENCE_S, Optics, Pair, Reading
from theodolite.mounts.axis_path import AxisPath, forget
from theodolite.sky.chart import Rotation, nearest_turn
from theodolite.sky.geometry import Gimbal, Lens
from theodolite.station import CameraSettings, Station

ROTATOR_SIGNS = {"none": 0, "clockwise": 1, "anticlockwise": -1}


def zoom_table(camera: CameraSettings) -> tuple[np.ndarray, np.ndarray]:
    """Zoom positions, and the log of the magnification at each."""
    fields = np.array([camera.field_deg, *camera.zoom_fields_deg])
    return np.linspace(0, 1, len(fields)), np.log(camera.field_deg / fields)


class Pose:
    def __init__(self, station: Station, width: int, height: int) -> None:
        self.station, self.width, self.height = station, width, height
        self.gimbal = Gimbal(station)
        self.restart()

    def restart(self) -> None:
        """Forgets every reading and command."""
        self.paths = [AxisPath(axis) for axis in self.station.mount.axes]
        self.exposure_s = self.station.camera.exposure_s
        self.reading: Reading | None = None  # the latest
        self._lenses = [(-math.inf, self._lens(Optics()))]

    def _lens(self, optics: Optics) -> Lens:
        camera = self.station.camera
        field = camera.field_deg / math.exp(np.interp(optics.zoom or 0, *zoom_table(camera)))
        roll = camera.rotation_deg + ROTATOR_SIGNS[camera.rotator] * nearest_turn(optics.rotator_deg or 0, 0)
        return Lens(camera, self.width, self.height, field, roll)

    def read(self, reading: Reading) -> None:
        if self.reading and reading.now_s <= self.reading.now_s:
            return
        for path, angle, offered in zip(self.paths, reading.axes_deg, reading.offered, strict=True):
            path.offered = offered
            path.read(reading.now_s, angle)
        if not self.reading:
            self._lenses = [(-math.inf, self._lens(reading.optics))]
        elif reading.optics != self.reading.optics:
            self._lenses.append(((self.reading.now_s + reading.now_s) / 2, self._lens(reading.optics)))
            forget(self._lenses, reading.now_s)
        self.reading = reading

    def command(self, now_s: float, rates_deg_s: Pair) -> None:
        """Notes a command that is being sent, so that the pose can be predicted beyond the latest reading."""
        for path, rate in zip(self.paths, rates_deg_s, strict=True):
            path.command(now_s + self.station.mount.delay_s, rate, SILENCE_S)

    @property
    def field_deg(self) -> float:
        """The field of view at the latest zoom."""
        return self.lens().field_deg

    def lens(self, time_s: float = math.inf) -> Lens:
        return self._lenses[max(bisect_right(self._lenses, time_s, key=itemgetter(0)) - 1, 0)][1]

    def exposed_s(self, stamp_s: float, row: float) -> float:
        """Returns the time of the middle of a row's exposure, in the frame with that timestamp."""
        camera = self.station.camera
        return stamp_s - camera.latency_s - self.exposure_s / 2 + camera.readout_s * min(max(row / self.height, 0), 1)

    def rotation(self, time_s: float) -> Rotation:
        return self.gimbal.rotation(self.paths[0].load(time_s), self.paths[1].load(time_s))

    def boresight(self, time_s: float) -> complex:
        return self.rotation(time_s)(0j)

    def to_sky(self, time_s: float, pixel: complex) -> complex:
        return self.rotation(time_s)(self.lens(time_s).ray(pixel))

    def to_pixel(self, time_s: float, place: complex) -> complex:
        return self.lens(time_s).pixel(self.rotation(time_s).undo(place))
