"""The part of a session that exists only with a mount: it passes the track from `tracking` to `control`."""

import math

from theodolite.control.pointer import NOT_ALIGNED, Pointer
from theodolite.link.decoder import Report
from theodolite.motion import Sighting
from theodolite.mounts import Command, Reading
from theodolite.mounts.board import board_reading
from theodolite.mounts.pose import Pose
from theodolite.mounts.power_up import clock_ran_on
from theodolite.session.events import Action, Event, ExposureChanged, Received, Restart, Utc
from theodolite.session.results import Output
from theodolite.station import BOARD_DRIVERS
from theodolite.tracking.pointing import Pointing
from theodolite.tracking.sky_tracker import SkyTracker
from theodolite.tracking.track import TargetTrack
from theodolite_hdl.protocol.reports import Kind, Sharpness

STEER_EVERY_S = 0.02  # even if the link has brought nothing new
UNPICTURED_S, UNPICTURED_FRAMES = 0.25, 6  # with no frame for both, the pictures have stopped

RESET = "the board was reset and its step counts are lost; no angles are given until `calibrate --confirm` has been run"
ALIGNMENT_LOST = "the alignment no longer holds; mend the cause, and run `calibrate --confirm` before the next run"
WAITING = "the pictures have stopped, so the mount waits"
SUN_UNKNOWN = "the mount follows nothing, as the sun's place is unknown without an alignment; run `calibrate --confirm`"


def _stopped(cause: str) -> str:
    return f"the mount has been stopped: {cause}"


class MountLoop:
    def __init__(self, pointing: Pointing, width: int, height: int, predictor: str = "kalman") -> None:
        self.pose = Pose(pointing.station, width, height, pointing.aligned)
        self.sky = SkyTracker(pointing, self.pose, predictor)
        self.pointer = Pointer(self.pose, self.sky.cue, pointing.confirming)
        self._offsets_deg, self._steered_s = pointing.offsets_deg, 0.0
        self._calibrating = pointing.calibrating
        self._connection: Restart | None = None  # the latest
        self._frame_came_s, self._pictured = math.inf, True

    def restart(self, event: Restart) -> list[str]:
        """The device has been connected. Returns notices.

        If it drives the mount and has been reset since it was last connected, nothing is known of the axes any more.
        """
        earlier, self._connection, pose = self._connection, event, self.pose
        self.sky.rest(event.now_s)
        if not earlier or pose.station.mount.driver not in BOARD_DRIVERS:
            return []
        if clock_ran_on(event.now_s - earlier.now_s, earlier.clock_us, event.clock_us):
            return []
        pose.restart()
        pose.aligned = pose.proved = False
        self._offsets_deg = 0.0, 0.0
        self.pointer.safety.trip(RESET)
        return [_stopped(RESET)]

    def read(self, reading: Reading) -> None:
        first, second = (angle + offset for angle, offset in zip(reading.axes_deg, self._offsets_deg, strict=True))
        self.pose.read(reading._replace(axes_deg=(first, second)))
        self.sky.anchor()

    def observe(self, report: Report) -> None:
        if report.kind is Kind.SHARPNESS:
            self.pointer.take_sharpness(Sharpness.unpack(report.body).total)
        elif report.kind is Kind.AXES and (reading := board_reading(self.pose.station.mount, report)):
            self.read(reading)

    def set_utc(self, now_s: float, utc_s: float) -> None:
        self.pointer.set_utc(utc_s - now_s)
        if self.sky.cue:
            self.sky.cue.set_utc(utc_s - now_s)

    def handle(self, event: Event, output: Output, track: TargetTrack | None, early: Sighting | None) -> None:
        """Takes what concerns the mount from an event, and adds a command to `output` if one is due."""
        safety = self.pointer.safety
        match event:
            case Reading():
                self.read(event)
                return
            case Received() if not (early or output.frames or event.now_s - self._steered_s > STEER_EVERY_S):
                return
            case Utc():
                self.set_utc(event.now_s, event.utc_s)
            case ExposureChanged():
                self.pose.exposure_s = event.exposure_s
            case Action(name="engage"):
                safety.engage()
            case Action(name="stop"):
                safety.stop()
            case Action(name="jog", values=(x, y)):
                self.pointer.jog(event.now_s, x, y)
        fault, mode, corrections, aligned = safety.fault, self.pointer.mode, self.pose.corrections, self.pose.aligned
        output.notices += self._time_frames(event.now_s, bool(output.frames))
        output.mount, self._steered_s = self.steer(event.now_s, track, early), event.now_s
        if safety.fault and safety.fault != fault:
            output.notices.append(_stopped(safety.fault))
        elif self.pointer.mode == NOT_ALIGNED and mode not in (NOT_ALIGNED, "jogging") and not self._calibrating:
            output.notices.append(SUN_UNKNOWN)
        if aligned and not self.pose.aligned:
            output.notices.append(ALIGNMENT_LOST)
        if self.pose.corrections != corrections and (news := self.pointer.supervisor.news()):
            output.notices.append(news)

    def _time_frames(self, now_s: float, has_frame: bool) -> list[str]:
        """Notes whether frames are coming, and returns a notice when they stop."""
        self._frame_came_s, was_pictured = now_s if has_frame else self._frame_came_s, self._pictured
        self._pictured = now_s - self._frame_came_s < max(UNPICTURED_S, UNPICTURED_FRAMES * self.pose.frame_s)
        return [WAITING] if was_pictured and not self._pictured and self.pointer.safety.engaged else []

    def steer(self, now_s: float, track: TargetTrack | None, early: Sighting | None = None) -> Command:
        if self.pointer.safety.starting:
            self.sky.start(now_s)
        # The rules for a launch, a cue and a search assume that the mount is following, so they rest while it is not.
        if self.pointer.prepare(now_s, self._pictured):
            self.sky.update(now_s, track, self.pointer.period_s)
        else:
            self.sky.rest(now_s)
        return self.pointer.steer(now_s, self.sky.statement(now_s, track, early))
