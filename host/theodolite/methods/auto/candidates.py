"""Which of the gateware's peaks may be the target."""

import math

import numpy as np
from numpy.typing import NDArray

from theodolite.link.bodies import Cells
from theodolite.methods.auto.history import History
from theodolite.methods.auto.target import Look, Target
from theodolite.methods.spots import Spots

BYSTANDER_FRAMES = 3  # seen beside the target this often, a spot is something else
RESPONSE_SPREAD, SPREAD_FRAMES = 0.4, 25  # of the log response, and the time over which that doubles
CROWD_REACH, CROWD_DOUBT = 30, 0.08
EARLY_FRAMES, UNREACHABLE = range(4, 13), 24  # by then a jerk of the camera would have been caught

# Costs are like twice a negative log likelihood.
UNKNOWN_RESPONSE_COST, WRONG_SIGN_COST, CROWD_COST, FLICKER_COST = 3.0, 6.0, 1.5, 1.0
BESIDE_COST, REFUSAL_COST, JUST_REFUSED_COST, EVIDENCE_GAIN = 2.0, 1.0, 8.0, 15.0

EVIDENCE_DROP, EVIDENCE_MEMORY, ENOUGH_EVIDENCE = 0.38, 0.8, 0.4
VOUCH_PROMINENCE, VOUCH_REACH = 8, 60
STARK_PROMINENCE, STARK_GAIN = 40, 0.08  # in an empty sky there is little else that it could be


class Candidates(Spots):
    def __init__(self, target: Target, history: History) -> None:
        super().__init__()
        self.response = 0.0  # the target's own, or 0 if it makes no peak
        self._target, self._history = target, history
        self._unpeaked = 0
        self.usual_company = 0.0

    @property
    def bystanders(self) -> NDArray[np.bool_]:
        return self.all["beside"] >= BYSTANDER_FRAMES

    def on(self, look: Look) -> NDArray[np.bool_]:
        return self.near(look.position, self._target.span / 2 + 1.5 * self._target.peak_step)

    def _company(self, look: Look) -> int:
        """How many spots about as strong as the target lie around `look`."""
        strong = abs(self.all["response"]) > 0.6 * abs(self.response)
        return int((self.near(look.position, CROWD_REACH + self._target.span) & strong & ~self.on(look)).sum())

    def crowding(self, look: Look) -> float:
        """The log of how much more company it has than the target had. Among many spots, one will match by chance."""
        if not self._target.is_spot:  # a shape does not, and its own parts make peaks
            return 0.0
        return max(math.log((self._company(look) + 1) / (self.usual_company + 1)), 0)

    def costs(self, sigma: float, within_frames: int = 0) -> NDArray[np.float64]:
        """Of taking each spot for the target; infinite for those not seen lately."""
        spots, history, span = self.all, self._history, self._target.span
        positions, responses, strengths = spots["position"], spots["response"], abs(spots["response"])
        distances = np.minimum(abs(positions - history.expected), abs(positions - history.carried_to))
        costs = 2 * np.log1p((distances / (min(sigma, 30) + 10 + span / 2 + history.stale)) ** 2)
        if self.response:
            spread = RESPONSE_SPREAD * (1 + history.stale / SPREAD_FRAMES)
            costs += (np.log(strengths / abs(self.response)) / spread) ** 2
            costs += WRONG_SIGN_COST / (1 if self._target.is_spot else 3) * (responses * self.response < 0)
        else:
            costs += UNKNOWN_RESPONSE_COST
        crowd = (abs(positions[:, None] - positions) < CROWD_REACH + 2 * span) & (strengths > 0.6 * strengths[:, None])
        costs += CROWD_COST * np.log(crowd.sum(axis=1)) + FLICKER_COST * (spots["sightings"] < 2) * (history.missed > 2)
        costs += BESIDE_COST * np.minimum(spots["beside"], 4) + REFUSAL_COST * np.minimum(spots["refusals"], 4)
        costs += np.maximum(JUST_REFUSED_COST - (history.frame - spots["refused"]) / 2, 0)
        return np.where(self.seen_within(within_frames), costs - EVIDENCE_GAIN * spots["evidence"], np.inf)

    def vouch(self, look: Look) -> bool:
        """Gather evidence for a near miss that stands alone close by, like a bird in a new pose. True if enough."""
        prominence = look.outline.prominence if look.outline else 0.0
        if prominence <= VOUCH_PROMINENCE or self._history.distance(look.position) > VOUCH_REACH + self._target.span:
            return False
        evidence, vouched = self.all["evidence"], self.on(look) & self.seen_within(3) & ~self.bystanders
        gain = (
            look.similarity
            - CROWD_DOUBT * self.crowding(look)
            - (self._target.quality - EVIDENCE_DROP)
            + STARK_GAIN * (prominence > STARK_PROMINENCE)
        )
        evidence[vouched] = np.maximum(EVIDENCE_MEMORY * evidence[vouched] + gain, 0)
        return bool((evidence[vouched] >= ENOUGH_EVIDENCE).any())

    def refuse(self, thumbnail: Cells, near_miss: Look | None) -> None:
        """The thumbnail has shown that its spots are not the target. A near miss may be looked at again at once."""
        spots, history = self.all, self._history
        refused = self.inside(thumbnail, 4) & (spots["evidence"] == 0)
        spots["refusals"][refused] += 1
        spots["refused"][refused & ~self.on(near_miss) if near_miss else refused] = history.frame

    def rule_out_early(self) -> None:
        """What is in view, away from its course, while a steady target has only just vanished, is something else."""
        history = self._history
        if history.steady and history.missed in EARLY_FRAMES:
            away = ~self.near(history.expected, UNREACHABLE + self._target.span)
            self.all["beside"][away & self.seen_within()] += 1

    def confirm(self, look: Look) -> None:
        """The target is beyond doubt at `look`."""
        spots, own, current = self.all, self.on(look), self.seen_within()
        self.usual_company += 0.3 * (self._company(look) - self.usual_company)
        spots["beside"][current & ~own] += 1
        spots["beside"][own] = spots["refusals"][own] = 0
        responses = spots["response"][current & own]
        self._unpeaked = 0 if len(responses) else self._unpeaked + 1
        if len(responses):
            response = float(responses[abs(responses).argmax()])
            self.response += (0.3 if self.response * response > 0 else 1) * (response - self.response)
        elif self._unpeaked > 2:
            self.response = 0.0
