"""Decides, frame by frame, what is the target."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from theodolite.link.bodies import Cells, Peaks
from theodolite.methods.auto.candidates import Candidates
from theodolite.methods.auto.cover import Cover
from theodolite.methods.auto.glance import Glance
from theodolite.methods.auto.history import LOST_FRAMES, STALE_FRAMES, History
from theodolite.methods.auto.search import Verdict, astray, recognise, search
from theodolite.methods.auto.target import Look, Target
from theodolite.methods.base import Measurement
from theodolite.methods.probes import step_near
from theodolite.motion import Prediction
from theodolite.motion.bounds import clamp

GUESS_MARGIN, LEAD_MARGIN = 0.2, 0.3
JUMP_COST, JUMP_LEAD, JUMP_FRAMES, GUESS_COST, MAX_ALLOWANCE = 4.0, 1.5, 7, 5.0, 4.0
PEAK_CONFIDENCE, COVERED_CONFIDENCE = 0.6, 0.3
LEAP = 40  # pixels; a longer step says nothing of the target's speed
STEADY_SIGMA = 4
FAINT_CONTRAST = 8  # grey levels; below it, noise moves a spot by more than half a pixel

# A lone object that is not recognised is followed as a suspect, unlocked, until it comes close often enough.
SUSPECT_MARGIN, SUSPECT_PROMINENCE, SUSPECT_FRAMES, SUSPECT_REACH, SUSPECT_SPEED = 0.5, 12, 5, 60, 3
BELIEF_MARGIN, ENOUGH_BELIEF = 0.3, 0.6


class Follower:
    def __init__(self, target: Target, position: complex, frame: int) -> None:
        self.target = target
        self.history = History(position, position, position, position, frame, frame, frame if target.clear else None)
        self.candidates = Candidates(target, self.history)
        self._suspect: Look | None = None
        self._suspect_frame, self._belief = frame, 0.0
        self._surprise = 0j
        self._cover = Cover(target, self.history)
        self._glance = Glance(target, self.history)
        self.lead: complex | None = None  # a near miss in a coarse thumbnail, which deserves a fine one

    @property
    def suspect(self) -> Look | None:
        return self._suspect if self.history.frame - self._suspect_frame <= SUSPECT_FRAMES else None

    def take_peaks(self, frame: int, peaks: Sequence[Peaks], expected: Prediction) -> Measurement | None:
        """A guess at the position, which stands if the frame's thumbnails do not come."""
        history, candidates = self.history, self.candidates
        history.expect(frame, expected)
        candidates.update(frame, peaks)
        history.carried_to += candidates.shift
        spots = candidates.all[candidates.seen_within() & ~candidates.bystanders]
        position = self.fitting_peak(frame, spots["position"], spots["response"], expected)
        return None if position is None else Measurement(position, provisional=True)

    def fitting_peak(self, frame: int, positions: NDArray, responses: NDArray, expected: Prediction) -> complex | None:
        """The nearest that is strong enough to be a held target. The last frame's thumbnails may be on their way."""
        history = self.history
        if frame - history.held_frame > (1 if history.missed else 2) or not self.candidates.response:
            return None
        distances = np.where(responses / self.candidates.response > 0.5, abs(positions - expected.position), np.inf)
        if distances.min(initial=np.inf) > 3 * expected.sigma + self.target.span / 2:
            return None
        return complex(positions[distances.argmin()])

    def take_thumbnails(self, frame: int, thumbnails: Sequence[Cells], expected: Prediction) -> Measurement:
        target, history, candidates = self.target, self.history, self.candidates
        history.expect(frame, expected)
        if len(thumbnails) == 1 and (glanced := self._glance.at(thumbnails[0])):
            target.take_lean(glanced)
            return self._take(glanced, expected)
        verdicts = [search(thumbnail, target, history, candidates, expected.sigma) for thumbnail in thumbnails]
        # What has not stood clear for a while may be clutter, and gives way to a match that does.
        clear = [each for each in verdicts if each.margin >= 0 and each.look.outline and history.stale > STALE_FRAMES]
        margin, look = max(clear or verdicts, key=_margin)
        covered = self._cover.judge(verdicts) if history.mounted else None
        if covered:
            margin, look = covered
        doubtful = margin < 0 or (history.stale > STALE_FRAMES and not look.outline)
        rival = self._challenge(thumbnails, expected, margin < 0) if doubtful and not covered else None
        if rival and not (margin < 0 and self._cover.is_only_part(rival)):
            target.adopt(rival)
            margin, look = 0.0, rival
        within_reach = [each.look for each in verdicts if not astray(target, history, each.look.position)]
        if margin < 0 and not covered and (vouched := [each for each in within_reach if candidates.vouch(each)]):
            margin, look = 0.0, vouched[0]
        found = margin >= 0
        coarse = look.scene.thumbnail.pitch > step_near(target.zoom)
        self.lead = look.position if (coarse or covered) and not found and margin > -LEAD_MARGIN else None
        if not found or len(thumbnails) > 1:
            for thumbnail in thumbnails:
                candidates.refuse(thumbnail, look if found or margin > -GUESS_MARGIN / 2 else None)
        if not found:
            self._glance.count = 0
            candidates.rule_out_early()
            if covered:
                return Measurement(confidence=COVERED_CONFIDENCE)
            return self._without_match(Verdict(margin, look), expected)

        target.learn(look, 1 + self._glance.count, history.mounted)
        self._glance.allow_after(look, alone=candidates.usual_company < 0.5)
        return self._take(look, expected)

    def _take(self, look: Look, expected: Prediction) -> Measurement:
        target, history, candidates = self.target, self.history, self.candidates
        candidates.all["evidence"], self._suspect, self._belief = 0, None, 0.0
        history.steady = expected.sigma < STEADY_SIGMA
        if look.outline and target.clear > 0.5:
            history.clear_frame, history.clear_at = history.frame, look.position
        if history.clear_frame in (None, history.frame):
            candidates.confirm(look)
        # An outline's centre flickers with what passes behind it, and a mount would follow that.
        position, sigma = look.position, target.zoom / 2
        if history.mounted:
            faint = target.is_spot and target.contrast < FAINT_CONTRAST
            if faint or not (target.is_spot or target.is_new):
                position = look.scene.to_picture(look.match)
            sigma = max(sigma, look.scene.thumbnail.pitch / 2, FAINT_CONTRAST / target.contrast / 2)
        return self.hold(position, clamp(0.6 + 0.4 * look.similarity, 0, 1), sigma)

    def hold(self, position: complex, confidence: float, sigma: float) -> Measurement:
        target, history = self.target, self.history
        surprise = position - history.expected
        # One long step is a jerk; two the same way are a pan.
        panning = (surprise * self._surprise.conjugate()).real > (LEAP / 2) ** 2
        leapt = history.missed > LOST_FRAMES or (abs(surprise) > LEAP + target.span / 2 and not panning)
        self._surprise = surprise
        history.held_frame, history.held_at, history.carried_to = history.frame, position, position
        shape = target.orientation_deg, target.elongation
        return Measurement(
            position, target.size.real, target.size.imag, confidence, sigma, *shape, leapt=leapt, identified=True
        )

    def _challenge(self, thumbnails: Sequence[Cells], expected: Prediction, unmatched: bool) -> Look | None:
        """The identity check: the best candidate in each thumbnail, against the target's clear views."""
        target, history, candidates = self.target, self.history, self.candidates
        costs, verdicts = np.where(candidates.bystanders, np.inf, candidates.costs(expected.sigma, within_frames=4)), []
        for thumbnail in thumbnails:
            inside = np.where(candidates.inside(thumbnail, 4), costs, np.inf)
            if self.suspect and thumbnail is thumbnails[0]:
                verdicts.append(recognise(thumbnail, self.suspect.position, target, history))
            elif inside.min(initial=np.inf) < np.inf:
                verdicts.append(
                    recognise(thumbnail, complex(candidates.all["position"][inside.argmin()]), target, history)
                )
        best = max(filter(None, verdicts), key=_margin, default=None)
        if best is None:
            return None
        margin, rival = best
        reachable = history.distance(rival.position) < SUSPECT_REACH + target.span + SUSPECT_SPEED * history.stale
        lone = rival.outline is not None and rival.outline.prominence > SUSPECT_PROMINENCE
        if unmatched and reachable and lone and margin > -SUSPECT_MARGIN and not target.is_spot:
            self._suspect, self._suspect_frame = rival, history.frame
            self._belief = max(self._belief + margin + BELIEF_MARGIN, 0)
        return rival if margin >= 0 or self._belief > ENOUGH_BELIEF else None

    def _without_match(self, best: Verdict, expected: Prediction) -> Measurement:
        candidates = self.candidates
        if self.history.mounted:
            return Measurement()
        if self.suspect:
            return Measurement(self.suspect.position, guessed=True)
        costs = candidates.costs(expected.sigma)
        recent = candidates.response and self.history.stale <= JUMP_FRAMES
        least, runner_up = np.sort(np.r_[costs, np.inf, np.inf])[:2]
        # The further a peak leads all others, the worse it may fit.
        allowance = min(runner_up - least - JUMP_LEAD, MAX_ALLOWANCE) if recent and least < np.inf else -np.inf
        if least < GUESS_COST + max(allowance, 0):
            position = complex(candidates.all["position"][costs.argmin()])
            # The camera has jerked the target out of its thumbnail: one peak fits, and no thumbnail has refused it.
            if allowance >= 0 and least < JUMP_COST + allowance / 2 and not candidates.on(best.look)[costs.argmin()]:
                return self.hold(position, PEAK_CONFIDENCE, self.target.peak_step)
            return Measurement(position, guessed=True)
        return Measurement(best.look.position, guessed=best.margin > -GUESS_MARGIN)


def _margin(verdict: Verdict) -> float:
    return verdict.margin
