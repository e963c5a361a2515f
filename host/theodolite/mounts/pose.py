"""Where the camera looked, or will look, at any time."""

import cmath
import math
from bisect import bisect_right
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from theodolite.mounts import SILENCE_S, Optics, Pair, Reading
from theodolite.mounts.axis_path import AxisPath, forget
from theodolite.sky.chart import Rotation, nearest_turn, separation_deg
from theodolite.sky.geometry import Gimbal, Lens
from theodolite.station import CameraSettings, Station

ROTATOR_SIGNS = {"none": 0, "clockwise": 1, "anticlockwise": -1}
REVISED_S = 3.0  # how far back a correction reaches
NUDGE_DEG = 1e-4
TIMING_DOUBT_S, READING_DOUBT = 0.005, 0.03  # the second is a share of the time between readings


class Correction(NamedTuple):
    """What the picture has shown to be wrong with the station."""

    latency_s: float = 0.0  # to be added
    delay_s: float = 0.0  # likewise
    gain: complex = 1  # how the picture moves, over how it was expected to
    backlashes_deg: Pair | None = None


def zoom_table(camera: CameraSettings) -> tuple[np.ndarray, np.ndarray]:
    """Zoom positions, and the log of the magnification at each."""
    fields = np.array([camera.field_deg, *camera.zoom_fields_deg])
    return np.linspace(0, 1, len(fields)), np.log(camera.field_deg / fields)


class Pose:
    """`station` is the file's at first, and then as the picture has corrected it."""

    def __init__(self, station: Station, width: int, height: int, aligned: bool = False) -> None:
        self.station, self.width, self.height = station, width, height
        self.gimbal, self.exposure_s = Gimbal(station), station.camera.exposure_s
        self.aligned = aligned  # the alignment holds, so that places on the chart are true directions
        self.proved = False  # the picture has shown that the mount moves as it is told
        self.corrections = 0  # so far
        self.frame_s = self.reading_s = 0.0  # the measured times between frames, and between readings
        self.restart()

    def restart(self) -> None:
        """Forgets every reading and command."""
        self.paths = [AxisPath(axis) for axis in self.station.mount.axes]
        self.reading: Reading | None = None  # the latest
        self._lenses = [(-math.inf, Optics(), self._lens(Optics()))]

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
            self._lenses = [(-math.inf, reading.optics, self._lens(reading.optics))]
        elif reading.optics != self.reading.optics:
            self._lenses.append(((self.reading.now_s + reading.now_s) / 2, reading.optics, self._lens(reading.optics)))
            forget(self._lenses, reading.now_s)
        if self.reading:
            self.reading_s = min(reading.now_s - self.reading.now_s, 2 * self.reading_s or SILENCE_S)
        self.reading = reading

    def correct(self, by: Correction) -> None:
        """Corrects the station, and with it the last few seconds of the pose."""
        assert self.reading
        camera, mount = self.station.camera, self.station.mount
        fields = [
            2 * math.degrees(math.atan(math.tan(math.radians(field) / 2) / abs(by.gain)))
            for field in (camera.field_deg, *camera.zoom_fields_deg)
        ]
        turn = math.degrees(cmath.phase(by.gain)) * (1 if camera.mirrored else -1)
        lens = {"field_deg": fields[0], "zoom_fields_deg": fields[1:], "rotation_deg": camera.rotation_deg + turn}
        camera = camera.model_copy(update=lens | {"latency_s": camera.latency_s + by.latency_s})
        first, second = (
            axis.model_copy(update={"backlash_deg": by.backlashes_deg[n]}) if by.backlashes_deg else axis
            for n, axis in enumerate(mount.axes)
        )
        for path, axis in zip(self.paths, (first, second), strict=True):
            if by.delay_s or axis != path.axis:
                path.revise(axis, self.reading.now_s - REVISED_S, by.delay_s)
        mount = mount.model_copy(update={"first": first, "second": second, "delay_s": mount.delay_s + by.delay_s})
        self.station = self.station.model_copy(update={"camera": camera, "mount": mount})
        self._lenses = [(time_s, optics, self._lens(optics)) for time_s, optics, _ in self._lenses]
        self.corrections += 1

    @property
    def doubt_deg(self) -> float:
        """The pose's standard deviation. It is never timed exactly, so the more the mount shakes, the more it errs."""
        return (TIMING_DOUBT_S + READING_DOUBT * self.reading_s) * math.hypot(*(path.shake for path in self.paths))

    @property
    def blind_s(self) -> float:
        """The time from a command until the host has a picture of what it did."""
        return self.station.mount.delay_s + max(self.station.camera.latency_s, 0) + self.exposure_s + 2 * self.frame_s

    def command(self, now_s: float, rates_deg_s: Pair) -> None:
        """Notes a command that is being sent, so that the pose can be predicted beyond the latest reading."""
        for path, rate in zip(self.paths, rates_deg_s, strict=True):
            path.command(now_s + self.station.mount.delay_s, rate, SILENCE_S)

    @property
    def field_deg(self) -> float:
        """The field of view at the latest zoom."""
        return self.lens().field_deg

    def lens(self, time_s: float = math.inf) -> Lens:
        return self._lenses[max(bisect_right(self._lenses, time_s, key=itemgetter(0)) - 1, 0)][2]

    @property
    def widest_corner_deg(self) -> float:
        """The angle from the boresight to a corner of the picture, at the widest zoom."""
        return separation_deg(self._lens(Optics()).ray(0j), 0j)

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

    def pixels_a_degree(self, time_s: float, pixel: complex) -> tuple[complex, complex]:
        """Returns how far a degree of each axis moves the scenery that is at `pixel`."""
        a, b = (path.load(time_s) for path in self.paths)
        place, lens = self.to_sky(time_s, pixel), self.lens(time_s)
        here, first, second = (
            lens.pixel(self.gimbal.rotation(*axes).undo(place))
            for axes in ((a, b), (a + NUDGE_DEG, b), (a, b + NUDGE_DEG))
        )
        return (first - here) / NUDGE_DEG, (second - here) / NUDGE_DEG
