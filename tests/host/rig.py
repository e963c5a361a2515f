"""The control loop on the range's mount and lens, with exact fixes in place of pictures."""

import math
from datetime import UTC, datetime

import numpy as np

from theodolite.link.commander import Program
from theodolite.link.decoder import Report
from theodolite.methods.base import Measurement, Method
from theodolite.methods.box import Box
from theodolite.mounts import Reading
from theodolite.session.mount_loop import MountLoop
from theodolite.tracking.pointing import Pointing
from theodolite.tracking.track import TargetTrack
from theodolite_hdl.protocol.reports import Kind
from theodolite_sim.range.camera import Lens
from theodolite_sim.range.head import Head, Mechanics, unit

SITE = {"latitude_deg": 45.0, "longitude_deg": 0.0}
NOON_S = datetime(2030, 3, 20, 12, 7, 30, tzinfo=UTC).timestamp()  # the equinox: the sun is due south, 45 degrees up
SUN = unit(180, 45)


def still(azimuth=20, elevation=20):
    return lambda t: unit(azimuth, elevation)


def sun_distance(rig):
    return min(apart_deg(boresight, SUN) for boresight in rig.boresights)


def table(*rows):
    times, azimuths, elevations = map(list, zip(*rows, strict=True))
    return {"in_utc": False, "times": times, "azimuths": azimuths, "elevations": elevations}


def station(first=(), second=(), mount=(), camera=(), **tables):
    axis = {"max_rate_deg_s": 90, "max_acceleration_deg_s2": 400, "steps_per_deg": 100, "backlash_deg": 0.02}
    axes = {"first": axis | {"travel_deg": [-270, 270]} | dict(first)}
    axes["second"] = axis | {"travel_deg": [-10, 90]} | dict(second)
    mount = {"driver": "steppers", "avoid_sun": "site" in tables} | axes | dict(mount)
    return {"format": 1, "camera": {"field_deg": 10} | dict(camera), "mount": mount} | tables


def apart_deg(one, other):
    return math.degrees(math.atan2(np.linalg.norm(np.cross(one, other)), one @ other))


class Told(Method):
    measurement = Measurement()

    def plan(self, situation):
        return []

    def observe(self, report, program, age, situation):
        return self.measurement


class Rig:
    """`sight(t)` is the target's direction. It is picked in the first frame that shows it.

    The mount starts aligned and, unless it is told otherwise, proved.
    """

    def __init__(
        self,
        sight,
        values=None,
        mechanics=None,
        lens=None,
        facing=None,
        utc_s=None,
        fitting=None,
        proved=True,
        fps=60,
        **pointing,
    ):
        self.sight, self.lens, self.rng = sight, lens or Lens(10), np.random.default_rng(0)
        self.head = Head(mechanics or Mechanics(), self.rng, sight(0) if facing is None else facing, fitting)
        self.loop = MountLoop(Pointing(station=values or station(), **{"aligned": True} | pointing), 640, 480)
        self.pointer, self.pose = self.loop.pointer, self.loop.pose
        self.pose.proved, self.pose.frame_s, self.frame_s, self.latency_s = proved, 1 / fps, 1 / fps, 0.0
        self.track, self.frame, self.readout_s, self.read_every, self.gain = None, 0, 0.0, 1, 1
        self.off, self.rows, self.axes, self.rates, self.modes, self.boresights = [], [], [], [], [], []
        if utc_s:
            self.loop.set_utc(0, utc_s)
        self.pointer.safety.engage()

    @property
    def time_s(self):
        return self.frame * self.frame_s

    def _pixel(self):
        row = 240
        for _ in range(3 if self.readout_s else 1):
            exposed_s = self.time_s - self.latency_s - 0.001 + self.readout_s * min(max(row / 480, 0), 1)
            pixel = complex(self.lens.project(self.head.attitude(exposed_s) @ self.sight(exposed_s)))
            row = pixel.imag
        return pixel, exposed_s

    def _look(self, visible):
        pixel, exposed_s = self._pixel()
        seen = visible and 3 < pixel.real < 637 and 3 < pixel.imag < 477
        if seen and not self.track:
            self.track = TargetTrack(Told(Box(pixel, 4, 4), 640, 480, 2), self.loop.sky.new_motion(pixel, 0.5, 640))
            self.track.motion.restart(self.time_s, pixel, 0.5)
        if self.track:
            noisy = pixel + complex(*self.rng.normal(0, 0.2, 2))
            self.track.method.measurement = Measurement(noisy, 4, 4, float(seen), 0.5, identified=True)
            self.track.observe(
                Report(Kind.FIX, 0, self.frame, self.time_s, 0, False, b""), [Program()], 0, self.frame_s
            )
            self.rows.append((self.loop.sky.locate(self.track.estimate(self.frame, self.time_s, 0)), exposed_s))

    def run(self, seconds, visible=True, jog=None, hung=False):
        """Returns the target's distances from the boresight, in degrees."""
        for _ in range(count := round(seconds / self.frame_s)):
            self.head.run_until(self.time_s)
            if self.frame % self.read_every == 0:
                self.loop.read(Reading(self.time_s, (self.head.encoders[0] % 360, self.head.encoders[1])))
            self.head.run_until(now_s := self.time_s + self.frame_s)
            self._look(visible)
            if jog:
                self.pointer.jog(now_s, *jog)
            if not hung:
                self.rates.append(self.loop.steer(now_s, self.track).rates_deg_s)
                self.head.command(now_s, [self.gain * rate for rate in self.rates[-1]])
            self.boresights.append(self.head.attitude(self.time_s)[2])
            self.off.append(apart_deg(self.boresights[-1], self.sight(self.time_s)))
            self.axes.append(self.head.encoders)
            self.modes.append(self.pointer.mode)
            self.frame += 1
        return np.array(self.off[-count:])
