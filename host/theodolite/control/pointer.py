"""Decides where the mount should look, and gives each estimate its angles."""

import math
from dataclasses import replace
from typing import Any

from theodolite.control.limits import Limits
from theodolite.control.optics import OpticsControl
from theodolite.control.search import spiral
from theodolite.control.steering import Steering
from theodolite.link.decoder import Report
from theodolite.methods.states import State
from theodolite.motion import MotionFilter, Sighting
from theodolite.motion.bounds import clamp
from theodolite.motion.kalman import Kalman
from theodolite.mounts import SILENCE_S, Command, Pair, Reading
from theodolite.mounts.board import board_reading
from theodolite.mounts.pose import Pose
from theodolite.sky import astronomy
from theodolite.sky.chart import Path, separation_deg
from theodolite.sky.refraction import FAR_M, Air
from theodolite.station import checked_station
from theodolite.tracking.cueing import Cueing
from theodolite.tracking.finders import Finder
from theodolite.tracking.finders.cued import Cued
from theodolite.tracking.pad import Pad
from theodolite.tracking.sky_motion import SkyMotion
from theodolite.tracking.track import Estimate, TargetTrack
from theodolite_hdl.protocol.reports import Kind, Sharpness

JOG_LAPSE_S, MIN_JOG_DEG_S = 0.5, 2.0
MIN_PERIOD_S, PERIOD_MEMORY = 0.005, 0.99
STALE_S = 1.5  # without a reading
STRAY_DEG, STRAY_S = 1.0, 0.15  # an axis may be off its commanded path by this much, and this long at its top rate
CUE_FALLBACK_S, CUE_WAIT_S = 0.5, 3.0
FLEETING_MISSES = 6
SUN_SET_DEG = 95.0  # from the zenith


class Pointer:
    """`pointing` holds a station's values, and perhaps a cue's and a launch's. Times are on the device's clock."""

    def __init__(self, pointing: dict[str, Any], width: int, height: int, predictor: str = "kalman") -> None:
        self.station = station = checked_station(pointing["station"], "the station")
        self._size, self._predictor = (width, height), predictor
        self._launch: Pair | None = pointing.get("launch")  # in g, and metres away
        self._calibrating = bool(pointing.get("calibrating"))  # the lens is not known, so it cannot be followed through
        cue = pointing.get("cue") or {}
        self._air = Air(station.site, FAR_M if "tle" in cue else station.tracking.distance_m)
        self._cue = Cueing(cue, station.site, self._air) if cue else None
        self.restart()

    def restart(self) -> None:
        """The device's clock has begun again, and perhaps its step counters."""
        self.pose = Pose(self.station, *self._size)
        self._steering, self._limits, self._optics = Steering(self.pose), Limits(self.pose), OpticsControl(self.pose)
        self.engaged = self.wants_finder = False
        self.mode, self.fault = "stopped", ""
        self._unanchored: list[SkyMotion] = []
        self._utc_offset_s: float | None = None
        self._engaged_s = self._steered_s = self._cued_s = math.nan
        self._period_s = MIN_PERIOD_S
        self._jog = -math.inf, 0.0, 0.0
        self._pad: Pad | None = None
        if self._cue:
            self._cue.restart()

    @property
    def field_deg(self) -> float:
        return self.pose.lens().field_deg

    @property
    def jog_deg_s(self) -> float:
        return self.station.mount.jog_deg_s or max(self.field_deg, MIN_JOG_DEG_S)

    @property
    def wants_sharpness(self) -> bool:
        return self.station.camera.autofocus and self.mode == "tracking"

    def boresight(self, time_s: float) -> Pair:
        return self._air.true_angles(self.pose.boresight(time_s)) if self.pose.reading else (math.nan, math.nan)

    def motion(self, position: complex, sigma: float, field: float) -> MotionFilter:
        if self._calibrating:
            return Kalman(position, sigma, field)
        motion = SkyMotion(self.pose, self._predictor, position, sigma)
        if not self.pose.reading:
            self._unanchored.append(motion)
        return motion

    def finder(self) -> Finder | None:
        self.wants_finder = False
        return Cued(self.pose, self._cue.place) if self._cue else None

    def read(self, reading: Reading) -> None:
        self.pose.read(reading)
        while self._unanchored:
            motion = self._unanchored.pop()
            motion.begin(*motion.last)

    def observe(self, report: Report) -> None:
        if report.kind is Kind.SHARPNESS and self.mode == "tracking":
            self._optics.take_sharpness(Sharpness.unpack(report.body).total)
        elif report.kind is Kind.AXES and (reading := board_reading(self.station.mount, report)):
            self.read(reading)

    def set_utc(self, now_s: float, utc_s: float) -> None:
        self._utc_offset_s = utc_s - now_s
        if self._cue and self._cue.in_utc:
            self._cue.start_s = self._utc_offset_s

    def set_exposure(self, exposure_s: float) -> None:
        self.pose.exposure_s = exposure_s

    def engage(self) -> None:
        if not self.engaged:
            self.engaged, self.fault, self._engaged_s = True, "", math.nan

    def stop(self) -> None:
        self.engaged, self._jog = False, (-math.inf, 0.0, 0.0)

    def jog(self, now_s: float, x: float, y: float) -> None:
        if self.engaged:
            self._jog = now_s + JOG_LAPSE_S if x or y else -math.inf, clamp(x, -1, 1), clamp(y, -1, 1)

    def locate(self, estimate: Estimate) -> Estimate:
        if math.isnan(estimate.x) or not self.pose.reading:
            return estimate
        place = self.pose.to_sky(self.pose.exposed_s(estimate.time_s, estimate.y), complex(estimate.x, estimate.y))
        azimuth, elevation = self._air.true_angles(place)
        return replace(estimate, azimuth_deg=azimuth, elevation_deg=elevation)

    def steer(self, now_s: float, track: TargetTrack | None, early_position: Sighting | None = None) -> Command:
        """`early_position` is the target in a frame that is not complete yet. It counts for this command only."""
        elapsed_s = 0.0 if math.isnan(self._steered_s) else clamp(now_s - self._steered_s, 0, SILENCE_S)
        self._steered_s, self._period_s = now_s, max(elapsed_s, PERIOD_MEMORY * self._period_s, MIN_PERIOD_S)
        if self.engaged and math.isnan(self._engaged_s):
            self._begin(now_s)
        if self.engaged and (fault := self._fault(now_s)):
            self.stop()
            self.fault = fault
        command, self.mode = Command(), "stopped"
        if self.engaged and self.pose.reading and self._has_time:
            self._place_sun(now_s)
            rates = self._limits.apply(now_s, self._rates(now_s, track, early_position))
            seen = track.held if track and track.state is State.TRACKING and not self._calibrating else None
            optics = self._optics.goals(self.pose.reading.optics, elapsed_s, seen, self.mode == "searching")
            command = Command(rates, optics, engaged=True)
        for path, rate in zip(self.pose.paths, command.rates_deg_s, strict=True):
            path.command(now_s + self.station.mount.delay_s, rate, SILENCE_S)
        return command

    def _begin(self, now_s: float) -> None:
        self._engaged_s = self._cued_s = now_s
        if self._cue and not self._cue.in_utc and math.isnan(self._cue.start_s):
            self._cue.start_s = -now_s
        for path in self.pose.paths:
            path.stray_deg = 0.0

    @property
    def _has_time(self) -> bool:
        return self._utc_offset_s is not None or not (self.station.site or (self._cue and self._cue.in_utc))

    def _fault(self, now_s: float) -> str:
        if now_s - max(self.pose.reading.now_s if self.pose.reading else -math.inf, self._engaged_s) > STALE_S:
            return "the mount does not report its angles"
        if not self._has_time:
            return "the time is not known" if now_s - self._engaged_s > STALE_S else ""
        for name, path in zip(("first", "second"), self.pose.paths, strict=True):
            if abs(path.stray_deg) > STRAY_DEG + STRAY_S * path.axis.max_rate_deg_s:
                return f"the {name} axis does not follow its commands: it is blocked, or `reversed` or a rate is wrong"
        return self._cue.problem(now_s) if self._cue and now_s == self._engaged_s else ""

    def _place_sun(self, now_s: float) -> None:
        site = self.station.site
        if site and site.sun_keep_out_deg and self._utc_offset_s is not None:
            sun = astronomy.sun(site, now_s + self._utc_offset_s)
            self._limits.sun = sun if separation_deg(sun, 0j) < SUN_SET_DEG else None

    def _rates(self, now_s: float, track: TargetTrack | None, early_position: Sighting | None) -> Pair:
        until_s, x, y = self._jog
        if now_s < until_s:
            self.mode = "jogging"
            return x * self.jog_deg_s, y * self.jog_deg_s
        self.mode, path = self._aim(now_s, track, early_position)
        boresight = self.pose.boresight(now_s)
        if path is None and self._limits.skirt(boresight, boresight) == boresight:
            return 0.0, 0.0
        wanted = path or (lambda _: boresight)
        return self._steering.rates(now_s, lambda t: self._limits.skirt(boresight, wanted(t)), self._period_s)

    def _aim(self, now_s: float, track: TargetTrack | None, early_position: Sighting | None) -> tuple[str, Path | None]:
        if not track or not isinstance(motion := track.motion, SkyMotion):
            return self._follow_cue(now_s)
        if track.missed:
            motion.lose()
        if self._launch:
            self._pad = self._pad if self._pad and self._pad.motion is motion else Pad(motion, *self._launch)
            self._pad.watch(now_s, track, self._period_s, self.field_deg)
        lost_s, patience = now_s - motion.seen_s, self.station.tracking
        if not track.missed and lost_s < patience.coast_s + SILENCE_S:
            self._cued_s = now_s
            if self._cue and track.state is State.TRACKING:
                self.wants_finder = not self._cue.learn(motion)
            surprise = self._surprise(track, motion, early_position) if early_position and not motion.in_orbit else 0j
            return "tracking", lambda time_s: motion.place(time_s) + surprise
        # Only its pace tells a lost satellite from the stars, and the course of a track lost at once is too rough.
        doubtful = motion.in_orbit or motion.seen_s - motion.begun_s < CUE_FALLBACK_S
        fleeting = doubtful and track.missed > FLEETING_MISSES
        if self._cue and (lost_s > CUE_FALLBACK_S or fleeting):
            self.wants_finder = fleeting or lost_s > patience.coast_s
            return self._follow_cue(now_s)
        if lost_s < patience.coast_s or (self._pad and self._pad.occupied):
            return "coasting", motion.place
        if lost_s < patience.coast_s + patience.search_s:
            return "searching", spiral(motion.place, motion.seen_s + patience.coast_s, self.field_deg)
        return "holding", None

    def _follow_cue(self, now_s: float) -> tuple[str, Path | None]:
        if not self._cue:
            return "holding", None
        path = self._cue.place
        cued = path(now_s)
        # There is nothing to search for while the mount is on its way, or the cue has yet to start.
        if separation_deg(self.pose.boresight(now_s), cued) > 3 * self.field_deg or cued == path(now_s + 1):
            self._cued_s = now_s
        if now_s < self._cued_s + CUE_WAIT_S:
            return "cued", path
        return "searching", spiral(path, self._cued_s + CUE_WAIT_S, self.field_deg)

    def _surprise(self, track: TargetTrack, motion: SkyMotion, early_position: Sighting) -> complex:
        """How far an early position puts the target off its course. A peak may lie anywhere on the target."""
        stamp_s, pixel = early_position
        time_s = self.pose.exposed_s(stamp_s, pixel.imag)
        off = abs(pixel - motion.predict(stamp_s).position)
        doubt = 1 + max(track.held.width, track.held.height) / 2
        return (self.pose.to_sky(time_s, pixel) - motion.place(time_s)) * (1 - doubt / max(off, doubt))
