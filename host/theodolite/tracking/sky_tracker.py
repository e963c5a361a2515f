"""The rules that apply to a track when a mount's angles place it in the sky: coasting, launch, orbit and cue."""

import math
from dataclasses import replace

from theodolite.methods.states import State
from theodolite.motion import MotionFilter, Sighting
from theodolite.motion.kalman import Kalman
from theodolite.mounts import SILENCE_S
from theodolite.mounts.pose import Pose
from theodolite.sky import Pair
from theodolite.sky.chart import Path, separation_deg
from theodolite.sky.cues import Elements
from theodolite.sky.refraction import FAR_M, Air
from theodolite.tracking.cueing import Cueing
from theodolite.tracking.finders import Finder
from theodolite.tracking.finders.cued import Cued
from theodolite.tracking.pad import Pad
from theodolite.tracking.pointing import Pointing
from theodolite.tracking.sky_motion import SkyMotion
from theodolite.tracking.statement import Status, TrackStatement
from theodolite.tracking.track import Estimate, TargetTrack

CUE_FALLBACK_S = 0.5  # unseen for this long, a target is expected on its cue again
CUE_WAIT_S = 3.0  # on the cue with nothing found, before a search around it starts
CUE_REACH = 3  # fields of view; further from the cue than this, the mount is still on its way
FLEETING_MISSES = 6


class SkyTracker:
    """`update` applies the rules to target 0's track. `statement` reads the result, and changes nothing."""

    def __init__(self, pointing: Pointing, pose: Pose, predictor: str) -> None:
        self._pointing, self._pose, self._predictor = pointing, pose, predictor
        site, self._patience = pointing.station.site, pointing.station.tracking
        self._air = Air(site, FAR_M if isinstance(pointing.cue, Elements) else self._patience.distance_m)
        self._cue = Cueing(pointing.cue, site, self._air) if pointing.cue else None
        self.seeking = True  # as in `Tracker`
        self.given_up = False  # the track is to be dropped, and the target found afresh on its cue
        self._unanchored: list[SkyMotion] = []
        self._cued_s = math.inf  # since when the target has been awaited on its cue
        self._pad: Pad | None = None
        self._rested_s = -math.inf

    @property
    def cue(self) -> Cueing | None:
        """A cue gives true angles, so it is of no use without an alignment."""
        return self._cue if self._pose.aligned else None

    def rest(self, now_s: float) -> None:
        """The mount is not following. It will not follow again until a later frame has shown the target."""
        self._rested_s = now_s

    def start(self, now_s: float) -> None:
        """The mount has been engaged."""
        self._cued_s = now_s
        if self.cue:
            self.cue.start(now_s)

    def new_motion(self, position: complex, sigma: float, field: float) -> MotionFilter:
        if self._pointing.calibrating:
            return Kalman(position, sigma, field)
        motion = SkyMotion(self._pose, self._predictor, position, sigma)
        if not self._pose.reading:
            self._unanchored.append(motion)
        return motion

    def anchor(self) -> None:
        """Places in the sky any target that was picked before the mount's first reading."""
        while self._unanchored:
            motion = self._unanchored.pop()
            motion.begin(*motion.last)

    def new_finder(self) -> Finder | None:
        return Cued(self._pose, self.cue.place) if self.cue else None

    def launch_armed(self, track: TargetTrack | None) -> bool:
        """Returns whether the track's vanishing would be taken for a lift-off, provided that the mount follows it."""
        return bool(track and self._pad and self._pad.motion is track.motion and self._pad.armed)

    def scene_shift(self, pixel: complex, time_s: float, since_s: float) -> complex:
        """Returns how far the mount has moved the scenery that is at `pixel`, since an earlier frame."""
        pose = self._pose
        if self._pointing.calibrating or not pose.reading:
            return 0j
        place = pose.to_sky(pose.exposed_s(time_s, pixel.imag), pixel)
        return pixel - pose.to_pixel(pose.exposed_s(since_s, pixel.imag), place)

    def boresight(self, time_s: float) -> Pair:
        """Returns the camera's azimuth and elevation, corrected for refraction as the target's are."""
        known = self._pose.reading and self._pose.aligned
        return self._air.true_angles(self._pose.boresight(time_s)) if known else (math.nan, math.nan)

    def locate(self, estimate: Estimate) -> Estimate:
        """Adds the azimuth and elevation, if the alignment holds."""
        pose = self._pose
        if math.isnan(estimate.x) or not (pose.reading and pose.aligned):
            return estimate
        place = pose.to_sky(pose.exposed_s(estimate.time_s, estimate.y), complex(estimate.x, estimate.y))
        azimuth, elevation = self._air.true_angles(place)
        return replace(estimate, azimuth_deg=azimuth, elevation_deg=elevation)

    def update(self, now_s: float, track: TargetTrack | None, period_s: float) -> None:
        """Applies the rules, before a command that follows the track. `period_s` is the time between commands."""
        if not track or not isinstance(motion := track.motion, SkyMotion):
            self._await_cue(now_s)
            return
        if track.missed:
            motion.coast()
        if launch := self._pointing.launch:
            self._pad = (
                self._pad
                if self._pad and self._pad.motion is motion
                else Pad(motion, *launch, min(self._pose.height / self._pose.width, 1))
            )
            self._pad.watch(now_s, track, period_s, self._pose)
        status = self._status(now_s, track, motion)
        if status is Status.HELD:
            self._cued_s = now_s
            if self.cue and self._pose.proved and track.state is State.TRACKING:
                self.given_up = not self.cue.learn(motion)
        elif status is Status.CUED:
            self.given_up = _fleeting(track, motion) or now_s - motion.seen_s > self._patience.coast_s
            self._await_cue(now_s)

    def statement(self, now_s: float, track: TargetTrack | None, early: Sighting | None = None) -> TrackStatement:
        """`early` is the target's position in a frame that is not complete yet. It counts for this statement only."""
        if not track or not isinstance(motion := track.motion, SkyMotion):
            return self._on_cue(now_s)
        status = self._status(now_s, track, motion)
        seen = track.held if track.state is State.TRACKING else None
        if status is Status.HELD and not self._pose.proved:
            return TrackStatement(status, samples=motion.samples)
        if status is Status.CUED or not self._pose.proved:
            return self._on_cue(now_s)._replace(seen=seen, samples=motion.samples)
        path: Path | None = None if status is Status.LOST else motion.place
        if status is Status.HELD and early and not motion.in_orbit:
            path = self._through(early, track, motion)
        return TrackStatement(status, path, motion.seen_s + self._patience.coast_s, seen, motion.samples)

    def _status(self, now_s: float, track: TargetTrack, motion: SkyMotion) -> Status:
        unseen_s, patience = now_s - motion.seen_s, self._patience
        if not motion.samples or motion.samples[-1].stamp_s <= self._rested_s:
            return Status.CUED if self.cue else Status.LOST
        if not track.missed and unseen_s < patience.coast_s + SILENCE_S:
            return Status.HELD
        if self.cue and (unseen_s > CUE_FALLBACK_S or _fleeting(track, motion)):
            return Status.CUED
        if unseen_s < patience.coast_s or (self._pad and self._pad.motion is motion and self._pad.occupied):
            return Status.COASTING
        return Status.SEARCHING if unseen_s < patience.coast_s + patience.search_s else Status.LOST

    def _await_cue(self, now_s: float) -> None:
        """Puts off the search while the mount is on its way to the cue, or the cue has yet to start."""
        if self.cue:
            cued = self.cue.place(now_s)
            far = separation_deg(self._pose.boresight(now_s), cued) > CUE_REACH * self._pose.field_deg
            if far or not self.seeking or cued == self.cue.place(now_s + 1):
                self._cued_s = now_s

    def _on_cue(self, now_s: float) -> TrackStatement:
        if not self.cue:
            return TrackStatement(Status.LOST)
        search_start_s = self._cued_s + CUE_WAIT_S
        status = Status.CUED if now_s < search_start_s else Status.SEARCHING
        return TrackStatement(status, self.cue.place, search_start_s)

    def _through(self, early: Sighting, track: TargetTrack, motion: SkyMotion) -> Path:
        """Shifts the predicted path towards an early position.

        A peak may lie anywhere on the target, so an offset within the target's own size is ignored.
        """
        stamp_s, pixel = early
        exposed_s = self._pose.exposed_s(stamp_s, pixel.imag)
        off = abs(pixel - motion.predict(stamp_s).position)
        dead_band = 1 + max(track.held.width, track.held.height) / 2
        shift = (self._pose.to_sky(exposed_s, pixel) - motion.place(exposed_s)) * (1 - dead_band / max(off, dead_band))
        return lambda time_s: motion.place(time_s) + shift


def _fleeting(track: TargetTrack, motion: SkyMotion) -> bool:
    """Whether a track that has been missed for a few frames is not worth coasting on.

    Only its rate tells a lost satellite from the stars, and a track that was lost at once has too rough a course.
    """
    doubtful = motion.in_orbit or motion.seen_s - motion.begun_s < CUE_FALLBACK_S
    return doubtful and track.missed > FLEETING_MISSES
