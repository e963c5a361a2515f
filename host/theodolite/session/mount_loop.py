"""The part of a session that exists only with a mount: it passes the track from `tracking` to `control`."""

from theodolite.control.pointer import Pointer
from theodolite.link.decoder import Report
from theodolite.motion import Sighting
from theodolite.mounts import Command, Reading
from theodolite.mounts.board import board_reading
from theodolite.mounts.pose import Pose
from theodolite.session.events import Action, Event, ExposureChanged, Received, Utc
from theodolite.session.results import Output
from theodolite.tracking.pointing import Pointing
from theodolite.tracking.sky_tracker import SkyTracker
from theodolite.tracking.track import TargetTrack
from theodolite_hdl.protocol.reports import Kind, Sharpness

STEER_EVERY_S = 0.02  # even if the link has brought nothing new


class MountLoop:
    def __init__(self, pointing: Pointing, width: int, height: int, predictor: str = "kalman") -> None:
        self.pose = Pose(pointing.station, width, height)
        self.sky = SkyTracker(pointing, self.pose, predictor)
        self.pointer = Pointer(self.pose, self.sky.cue)
        self._steered_s = 0.0

    def restart(self) -> None:
        """The device's clock has begun again, and perhaps its step counters. The mount is left disengaged."""
        self.pose.restart()
        self.sky.restart()
        self.pointer = Pointer(self.pose, self.sky.cue)

    def read(self, reading: Reading) -> None:
        self.pose.read(reading)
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
        earlier_fault = safety.fault
        output.mount, self._steered_s = self.steer(event.now_s, track, early), event.now_s
        if safety.fault and safety.fault != earlier_fault:
            output.notices.append(f"the mount has been stopped: {safety.fault}")

    def steer(self, now_s: float, track: TargetTrack | None, early: Sighting | None = None) -> Command:
        if self.pointer.safety.starting:
            self.sky.start(now_s)
        # The rules for a launch, a cue and a search assume that the mount is following, so they rest while it is not.
        if self.pointer.prepare(now_s):
            self.sky.update(now_s, track, self.pointer.period_s)
        return self.pointer.steer(now_s, self.sky.statement(now_s, track, early))
