"""Watches the whole loop through the picture. It corrects the pose, or names a cause to stop, and never steers."""

import math
from collections.abc import Sequence

import numpy as np

from theodolite.control import diagnosis
from theodolite.control.proving import ProvingMove
from theodolite.control.witness import MAX_LAG_S, Evidence, Finding, Response, response
from theodolite.mounts.pose import Correction, Pose
from theodolite.sky.chart import separation_deg
from theodolite.station import Station
from theodolite.tracking.statement import Sample, since

MIN_SAMPLES = 10
PROOF_MISFIT = 0.3  # of the move's own size in the picture
MAX_GAIN_DOUBT = 0.12
WEAK, SLACK = 0.8, 0.55  # a gain, and a backlash over the move's size, beyond which a larger move is tried
FAR_LAG_S = 0.06  # predictions this far out pull the measurements aside, so the lens is judged by another move
CLEARLY = 1.5  # times better than the file, before a finding takes its place
JUDGE_S, REVIEW_S, SHAKING_REVIEW_S = 0.1, 0.2, 0.05  # between looks at the samples
GAP_S, GAP_FRAMES = 0.15, 4  # unseen for longer than both, a target may have done anything
WINDOW_S, WINDOW_SAMPLES = 0.7, 20
MIN_MISFIT, MIN_SWING = 1.0, 2.0  # pixels; with less, there is nothing to explain, or nothing to explain it by
RUNNING_CLEARLY, RUNNING_GAIN = 3.0, 0.25
STALL_WINDOW_S, STALL_S, STALL_FRAMES, STALL_CLEARLY = 0.35, 0.12, 1.5, 4.0
STUCK_S, STUCK_SAMPLES, STUCK_SURGE = 0.18, 6, 0.12
STALL_MISFIT, THROWN = 0.006, 0.04  # misfits, as shares of the picture's width
HUNT_S, HUNT_SWINGS, HUNT_SIZE = 3.0, 5, 0.08
FAST, FAST_SAMPLES = 0.04, 4  # of the field in a frame, over so many samples
FAST_COAST_DEG = 20.0  # how far the mount may go after so fast a target, unseen
NOTABLE = {"latency_s": 0.008, "delay_s": 0.008, "rotation_deg": 2.0, "field_deg": 0.04}  # the last is a share

DIVERGING = "it swings more and more: the pictures' delay may be unsteady, or `latency_s` or `delay_s` far out"
VANISHED = (
    "the target vanished at speed and was not seen again: it may be hidden, or a motor may have stalled; "
    "if one did, run `calibrate --confirm`"
)


def _settings(station: Station) -> dict[str, float]:
    return {name: getattr(station.mount if name == "delay_s" else station.camera, name) for name in NOTABLE}


class Supervisor:
    """Each check returns a cause to stop the mount, or else an empty string."""

    def __init__(self, pose: Pose) -> None:
        self._pose, self._announced = pose, _settings(pose.station)
        self._reviewed_s = self._corrected_s = -math.inf
        self._judge_at_s = -math.inf
        self._was_held = False

    def judge(self, now_s: float, samples: Sequence[Sample], move: ProvingMove) -> str | None:
        """Judges a proving move, and marks the pose as proved if it passes.

        Returns None while more of the move may still come into the pictures. The pose may be left unproved with no
        cause, if the samples are too few or too rough to show anything, or if a larger move may show more.
        """
        pose = self._pose
        due_s = move.end_s + pose.blind_s
        hurry_s = max(move.far_s, move.start_s + pose.blind_s + MAX_LAG_S + JUDGE_S)  # even late pictures show it now
        if now_s < max(min(due_s, hurry_s), self._judge_at_s):
            return None
        last_chance = now_s >= due_s + MAX_LAG_S
        self._judge_at_s = min(now_s + JUDGE_S, due_s if now_s < due_s else due_s + MAX_LAG_S)
        if len(samples) < MIN_SAMPLES:
            return "" if last_chance else None
        if (signs := self._retime(samples[0].stamp_s - pose.blind_s).signs) != (1, 1):
            return diagnosis.disobeys(int(signs[0] == 1)) if last_chance else None
        evidence = Evidence(pose, samples, 2 if move.target_moves else 1)
        evidence.drop_outliers(evidence.fit())
        found, believed = evidence.fit(), evidence.misfit()
        if found.misfit > PROOF_MISFIT * evidence.swing() * max(*map(abs, found.gains), 1):
            return "" if last_chance else None
        gross = diagnosis.diagnose(found.gains, ())
        if gross and now_s >= hurry_s and max(found.doubts) < MAX_GAIN_DOUBT:
            pose.aligned = False
            return gross
        if not last_chance and now_s < (seen_s := due_s + found.lag_s):
            self._judge_at_s = min(seen_s, max(hurry_s, now_s + JUDGE_S))
            return None
        if not gross:
            found = evidence.fit_backlash(found, move.sizes_deg)
        if max(found.doubts) > MAX_GAIN_DOUBT:
            return "" if last_chance else None
        if move.may_grow and not gross and abs(found.lag_s) > FAR_LAG_S:
            pose.correct(Correction(found.lag_s))
            return ""
        if move.may_grow and self._may_be_slack(found, move):
            return "" if last_chance else None
        if cause := diagnosis.diagnose(found.gains, self._scaled):
            pose.aligned &= not last_chance  # the readings do not say where the camera looks
            return cause if last_chance else None
        if believed > CLEARLY * found.misfit:
            self._correct(now_s, found, self._scaled)
        pose.proved = True
        return ""

    def _may_be_slack(self, found: Finding, move: ProvingMove) -> bool:
        """Whether backlash may have swallowed much of the move."""
        weakest = min(map(abs, found.gains))
        if weakest > diagnosis.STALLED and diagnosis.wrong_direction(found.gains):
            return False
        slack = max(play / size for play, size in zip(found.backlashes_deg, move.sizes_deg, strict=True))
        return weakest < diagnosis.STALLED or min(abs(found.gains[n]) for n in self._scaled) < WEAK or slack > SLACK

    @property
    def _scaled(self) -> tuple[int, ...]:
        """The axes that show the lens's scale. The first's effect depends on the second's true angle."""
        return (0, 1) if self._pose.aligned else (1,)

    def _correct(self, now_s: float, found: Finding, scaled: tuple[int, ...]) -> None:
        weights = [found.doubts[axis] ** -2 for axis in scaled]
        gain = complex(np.average([found.gains[axis] for axis in scaled], weights=weights))
        clear = abs(gain - 1) > 3 / math.sqrt(sum(weights))
        self._pose.correct(Correction(found.lag_s, 0.0, gain if clear else 1, found.backlashes_deg))
        self._corrected_s = now_s

    def watch(self, now_s: float, samples: Sequence[Sample], held: bool) -> str:
        """Reviews the latest samples while the mount follows: every so often, and as soon as the target is lost."""
        pose, lost, self._was_held = self._pose, self._was_held and not held, held
        shaking = pose.doubt_deg > pose.lens().pixel_deg
        due = held and now_s - self._reviewed_s >= (SHAKING_REVIEW_S if shaking else REVIEW_S)
        if len(samples) < MIN_SAMPLES or not (lost or due):
            return ""
        self._reviewed_s = now_s
        recent = self._unbroken(max(since(samples, samples[-1].stamp_s - WINDOW_S), samples[-WINDOW_SAMPLES:], key=len))
        if len(recent) < STUCK_SAMPLES:
            return self._hunt(samples)
        if cause := self._stuck(recent):
            return cause
        evidence = Evidence(pose, recent, 3)
        misfit, swing = evidence.misfit(), evidence.swing()
        telling = swing > MIN_SWING and len(recent) >= MIN_SAMPLES
        if misfit < MIN_MISFIT or (telling and self._estimate(now_s, recent, evidence)):
            return ""
        thrown = lost and min(misfit, swing) > THROWN * pose.width
        return self._stall(recent, lost) or (DIVERGING if thrown else self._hunt(samples))

    def watch_coast(self, now_s: float, samples: Sequence[Sample]) -> str:
        """If a fast motor stalls, the target is gone before any sample can show why. So a fast coast is kept short."""
        pose = self._pose
        first, last = samples[-min(len(samples), FAST_SAMPLES)], samples[-1]
        start_s, seen_s = (pose.exposed_s(each.stamp_s, each.position.imag) for each in (first, last))
        moved_deg = separation_deg(pose.to_sky(start_s, first.position), pose.to_sky(seen_s, last.position))
        fast = moved_deg * pose.frame_s > FAST * pose.field_deg * (seen_s - start_s) > 0
        far = separation_deg(pose.boresight(seen_s), pose.boresight(now_s)) > FAST_COAST_DEG
        return VANISHED if fast and far else ""

    def _unbroken(self, samples: Sequence[Sample]) -> Sequence[Sample]:
        """Returns those since the last gap. A rocket that was followed unseen would look just like a stalled motor."""
        gaps = np.diff([sample.stamp_s for sample in samples]) > max(GAP_S, GAP_FRAMES * self._pose.frame_s)
        return samples[int(np.flatnonzero(gaps)[-1]) + 1 :] if gaps.any() else samples

    def _estimate(self, now_s: float, samples: Sequence[Sample], evidence: Evidence) -> bool:
        """Corrects the delays and the scale, if that explains the samples far better than a manoeuvre could."""
        if self._retime(samples[0].stamp_s - WINDOW_S).late_s:
            evidence = Evidence(self._pose, samples, 3)
        found = evidence.fit(alike=True)
        clear = evidence.misfit() > RUNNING_CLEARLY * found.misfit and abs(found.gains[0] - 1) < RUNNING_GAIN
        if clear := clear and found.doubts[0] < MAX_GAIN_DOUBT:
            self._correct(now_s, found, (0,))
        return clear

    def _retime(self, since_s: float) -> Response:
        """Corrects the delay from a command to the mount's acting on it, by the readings."""
        pose = self._pose
        steps = pose.station.mount.first.steps_per_deg
        least_deg = max(pose.lens().pixel_deg / 3, 0.5 / steps if steps else 0)
        found = response(pose.paths, since_s, pose.station.mount.delay_s, least_deg)
        if found.late_s:
            pose.correct(Correction(delay_s=found.late_s))
        return found

    def _stall(self, samples: Sequence[Sample], lost: bool) -> str:
        """While the target is held, a shorter stall may yet prove to be a delay that can be learned."""
        recent = max(since(samples, samples[-1].stamp_s - STALL_WINDOW_S), samples[-MIN_SAMPLES:], key=len)
        evidence = Evidence(self._pose, recent, 2)
        believed = evidence.misfit()
        if believed < STALL_MISFIT * self._pose.width:
            return ""
        axes, misfit = evidence.stall(max(STALL_FRAMES * self._pose.frame_s, 0.0 if lost else STALL_S))
        return self._stalled(axes) if believed > STALL_CLEARLY * max(misfit, MIN_MISFIT / 2) else ""

    def _stuck(self, samples: Sequence[Sample]) -> str:
        """Finds a target that stays put, off the middle of the picture, however the mount turns towards it."""
        pose, recent = self._pose, max(since(samples, samples[-1].stamp_s - STUCK_S), samples[-STUCK_SAMPLES:], key=len)
        if abs(recent[-1].position - complex(pose.width, pose.height) / 2) < THROWN * pose.width:
            return ""
        evidence = Evidence(pose, recent, 0)
        axes, misfit = evidence.stall(STALL_S)
        if misfit > MIN_MISFIT or (turned := evidence.misfit()) < THROWN * pose.width:
            return ""
        # A mount that has just matched a fast target's speed holds it still too, but is not speeding up as much.
        return self._stalled(axes) if Evidence(pose, recent, 1).misfit() > STUCK_SURGE * turned else ""

    def _stalled(self, axes: tuple[int, ...]) -> str:
        self._pose.aligned &= self._pose.station.mount.driver != "steppers"  # their steps were counted but not made
        return f"{diagnosis.stalled(*axes)}, or else the pictures have become far later than `latency_s`"

    def _hunt(self, samples: Sequence[Sample]) -> str:
        """Counts the target's wide swings across the middle of the picture, since the pose was last corrected."""
        pose = self._pose
        recent = since(samples, max(samples[-1].stamp_s - HUNT_S, self._corrected_s))
        offsets = np.array([sample.position for sample in recent], complex) - complex(pose.width, pose.height) / 2
        for along in (offsets.real, offsets.imag):
            sides = np.sign(along[abs(along) > HUNT_SIZE * pose.width])
            if np.count_nonzero(np.diff(sides)) >= HUNT_SWINGS:
                return DIVERGING
        return ""

    def news(self) -> str:
        """Returns a notice, once, of the settings that have moved notably from those last announced."""
        now, before = _settings(self._pose.station), self._announced
        limits = NOTABLE | {"field_deg": NOTABLE["field_deg"] * now["field_deg"]}
        changed = {name: value for name, value in now.items() if abs(value - before[name]) > limits[name]}
        if not changed:
            return ""
        before |= changed
        listed = ", ".join(f"{name} = {value:.3g}" for name, value in changed.items())
        return f"the picture shows {listed}; this run uses that, and `calibrate` would keep it"
