"""One tracker for points, aircraft and textured things."""

import math

import cv2
import numpy as np

from theodolite.link.bodies import Cells, Peaks, decode_cells, decode_peaks
from theodolite.link.commander import Program
from theodolite.link.decoder import Report
from theodolite.methods.auto.spots import Spots
from theodolite.methods.auto.target import Look, Target
from theodolite.methods.base import Measurement, Method, Situation
from theodolite.methods.probes import carrier, cell_bytes, rectangle, step_near, vertex
from theodolite.methods.windows import clamp
from theodolite.targets import Box
from theodolite_hdl.protocol.registers import MAX_PEAK_COLUMNS, CellProbe, PeakProbe
from theodolite_hdl.protocol.reports import Kind

HOLD_DROP, MIN_HOLD, REGAIN_DROP, MIN_REGAIN = 0.42, 0.3, 0.18, 0.5
PATIENCE, RELAX = 50, 0.003
TAIL, REFUSED = 0.075, 0.025
GUESS_MARGIN = 0.2
BYSTANDER = 0.25
LOST_FRAMES = 4
MIN_SIGMA = 2.0
MAX_NEAR, PULL, LEAP, WIDEN, FLICKER_COST = 6.0, 0.4, 40, 1.3, 1.0
JUMP_COST = 4.0
GUESS_COST = 5.0
RECOGNISE = 0.6
CHALLENGE_EVERY = 3
STALE_FRAMES = 6
RESPONSE_SPREAD = 0.4
BESIDE_COST = 2.0
SCALES = (1, 2, 1, 0.5)
BANDS = ((0.3, 3.5), (0.2, 1.0))
CROWD, CROWD_COST, REFUSAL_COST = 30, 1.5, 1.0
TILE_FRAMES = 10
REGAIN_BASE, REGAIN_SLOPE = 0.07, 2.0
LONE, EVIDENCE_DROP, ENOUGH, EVIDENCE_COST = 8, 0.38, 0.4, 15
UNPEAKED, STEADY = 0.2, 4
SUSPECT, SUSPECT_FRAMES, BELIEF_DROP = 0.5, 5, 0.3
JUMP_MARGIN = 1.5


class Auto(Method):
    def __init__(self, box: Box, width: int, height: int, windows: int) -> None:
        super().__init__(box, width, height, windows)
        self.target: Target | None = None
        self.spots = Spots()
        self._response = 0.0
        self._unpeaked = self._tile = 0
        self._steady = False
        self._suspect, self._belief = None, 0.0
        self._frame = self._held_frame = self._clear_frame = -1
        self._held_at = self._shifted_at = self._clear_at = box.centre
        self._peaks: list[Peaks] = []
        self._chips: list[Cells] = []
        self.dbg = ""

    @property
    def _missed(self) -> int:
        return self._frame - self._held_frame

    @property
    def _stale(self) -> int:
        """Frames since the target last stood clear, if it ever has."""
        return self._frame - self._clear_frame if self._clear_frame >= 0 else self._missed

    def _chip_side(self, windows: float, colour: bool) -> int:
        return math.isqrt(int(cell_bytes(windows) / (1.5 if colour else 1))) & ~1

    def plan(self, situation: Situation) -> list[Program]:
        expected, window, target = situation.expected, carrier(situation), self.target
        programs = [Program(window) for _ in range(self.windows)]
        if target is None:
            side = self._chip_side(self.windows, True)
            step = step_near(1.4 * max(self.box.width, self.box.height) / side + 0.5)
            programs[0].cells = CellProbe(*rectangle(expected.position, side, side, step), colour=True)
            return programs
        widen = (WIDEN * (2 if not target.is_spot and self._missed > LOST_FRAMES and self._frame % 2 else 1)) if self._missed else 1
        step = step_near(target.zoom * widen)
        places = [(expected.position, step)]
        if self._missed or (self._stale > STALE_FRAMES and self._frame % CHALLENGE_EVERY == 0):
            costs = self._costs(target, situation, 2)
            if self._missed < LOST_FRAMES or self._frame % 3 == 1:
                costs[self.spots.near(expected.position, 10 * step) & (self.spots.all["step"] == target.peak_step)] = np.inf
            else:
                places = []
            if self._suspect and self._frame - self._suspect[0] <= SUSPECT_FRAMES:
                places = [(self._suspect[1].position, step_near(abs(self._suspect[1].outline.size) * self._suspect[1].scene.zoom / 18)), *places][: self.windows]
            for _ in range(self.windows - len(places)):
                if costs.min(initial=np.inf) < np.inf:
                    spot = self.spots.all[costs.argmin()]
                    own_step = step_near(spot["step"] / target.peak_step * target.clear_zoom * max(widen, WIDEN))
                    places.append((complex(spot["position"]) + 2 * self.spots.shift, own_step))
                    costs[self.spots.near(spot["position"], 10 * own_step)] = np.inf
            places = places or [(expected.position, step)]
        side = self._chip_side(self.windows / len(places), target.wants_colour)
        for program, (place, step) in zip(programs, places, strict=False):
            program.cells = CellProbe(*rectangle(place, side, side, step), colour=target.wants_colour)

        step, turn = target.peak_step, self._frame if self._stale > 2 else 0
        near = 8 * step + 40 + 2 * self._missed
        centre = (expected.position + self._shifted_at) / 2 if self._missed else expected.position
        if self._clear_frame >= 0 and not self._missed and self._stale > STALE_FRAMES and turn % 2:
            centre = self._clear_at
        for program, reach in zip(programs, (near * (1, 0.6)[turn // 2 % 2], 3 * near + 4 * self._stale), strict=False):
            scale = 1.0
            if program is not programs[0] and self._stale > STALE_FRAMES and (not target.is_spot or self._stale > PATIENCE):
                scale = SCALES[turn // 2 % len(SCALES)]
            if self._stale > TILE_FRAMES and program is not programs[0] and turn % 3:
                self._tile += 1
                reach = max(self.width, self.height) / 5
                centre = complex((self._tile % 3 + 0.5) * self.width / 3, (self._tile // 3 % 3 + 0.5) * self.height / 3)
            own_step = step_near(step * scale)
            squares = min(int(2 * reach / own_step), MAX_PEAK_COLUMNS)
            program.peaks = probe = PeakProbe(*rectangle(centre, squares, squares, own_step), floor=8)
            if self._response:
                low, high = BANDS[turn % 2]
                probe.floor, probe.ceiling = int(low * abs(self._response) * target.is_spot), int(min(high * abs(self._response), 2047))
                if self._stale < PATIENCE or turn % 5:
                    probe.bright, probe.dark = self._response > 0, self._response < 0
        return programs

    def _costs(self, target: Target, situation: Situation, ahead: int = 0) -> np.ndarray:
        spots, expected = self.spots.all, situation.expected
        here = expected.position - ahead * situation.frame_s * expected.velocity
        distance = np.minimum(abs(spots["position"] - here), abs(spots["position"] - self._shifted_at))
        reach = min(expected.sigma, 30) + 10 + target.span / 2 + self._stale
        costs = 2 * np.log1p((distance / reach) ** 2)
        if self._response:
            spread = RESPONSE_SPREAD * (1 + self._stale / 25)
            costs += (np.log(abs(spots["response"] / self._response)) / spread) ** 2 + 6 * (spots["response"] * self._response < 0)
        else:
            costs += 3
        strength = abs(spots["response"])
        rivals = (abs(spots["position"][:, None] - spots["position"]) < CROWD + 2 * target.span) & (strength > 0.6 * strength[:, None])
        costs += CROWD_COST * np.log(rivals.sum(axis=1))
        costs += FLICKER_COST * (spots["sightings"] < 2) * (self._missed > 2) + REFUSAL_COST * np.minimum(spots["refusals"], 4)
        costs -= EVIDENCE_COST * spots["evidence"]
        costs += BESIDE_COST * np.minimum(spots["beside"], 4) + np.maximum(8 - 0.5 * (self._frame - spots["refused"]), 0)
        return np.where(self._frame - spots["seen"] <= (2 if ahead and self._missed > 2 else 0), costs, np.inf)

    def observe(self, report: Report, program: Program, age: int, situation: Situation) -> Measurement | None:
        if report.frame != self._frame:
            self._frame, self._peaks, self._chips = report.frame, [], []
            self.dbg, self._expected = "", situation.expected.position
        if report.kind is Kind.PEAKS:
            self._peaks.append(decode_peaks(report.body, program.peaks))
            if len(self._peaks) < sum(bool(each.peaks.step) for each in situation.programs):
                return None
            self.spots.update(report.frame, self._peaks)
            self._shifted_at += self.spots.shift
            return None
        chip = decode_cells(report.body, program.cells)
        if not chip.values.size:
            return Measurement()
        if self.target is None:
            self.target, position = Target.first_seen(chip, situation.expected.position, self.box)
            if self.target.clear:
                self._clear_frame = self._frame
            return self._hold(self.target, position, 1.0)
        self._chips.append(chip)
        if len(self._chips) < sum(bool(each.cells.step) for each in situation.programs):
            return None
        return self._decide(self.target, situation)

    def _hold(self, target: Target, position: complex, confidence: float, sigma: float = 0.0) -> Measurement:
        leapt = self._missed > LOST_FRAMES or abs(position - self._expected) > LEAP + target.span / 2
        self._held_frame, self._held_at, self._shifted_at = self._frame, position, position
        size, sigma = target.size, sigma or 0.5 * target.zoom
        return Measurement(position, size.real, size.imag, confidence, sigma, target.orientation_deg, target.elongation, leapt=leapt, identified=True)

    def _remoteness(self, target: Target, position: complex, situation: Situation) -> float:
        distance = min(abs(position - place) for place in (situation.expected.position, self._held_at, self._shifted_at))
        return TAIL * math.log1p((distance / (30 + target.span + self._stale)) ** 2)

    def _search(self, target: Target, chip: Cells, situation: Situation) -> tuple[float, Look]:
        scene, expected = target.scene(chip), situation.expected
        similarity, shape = target.match(scene)
        rows, columns = np.arange(similarity.shape[0], dtype=np.float32)[:, None], np.arange(similarity.shape[1], dtype=np.float32)

        def squared_distance(position: complex) -> np.ndarray:
            index = scene.to_index(position)
            return (columns - index.real) ** 2 + (rows - index.imag) ** 2

        squared = squared_distance(expected.position) * (scene.zoom / (min(2 * expected.sigma, MAX_NEAR + 0.3 * target.span) + MIN_SIGMA + 0.25 * target.span)) ** 2
        hold = max(target.quality - HOLD_DROP, MIN_HOLD)
        regain = max(target.quality - min(REGAIN_DROP, REGAIN_BASE + REGAIN_SLOPE * (1 - target.quality)) - RELAX * max(self._missed - PATIENCE, 0), MIN_REGAIN, hold + 0.15)
        doubt = hold + (regain - hold) * np.maximum(squared / (squared + 2), min((self._missed - 1) / LOST_FRAMES, 1))
        spots = self.spots.all[self.spots.inside(chip)]
        suspicion = np.where(spots["beside"] > 2, BYSTANDER, REFUSED * np.minimum(spots["refusals"], 4) * bool(self._missed > 1))
        for position, extra in zip(spots["position"][suspicion > 0].tolist(), suspicion[suspicion > 0].tolist(), strict=True):
            doubt[squared_distance(position) < (2 + 1.5 * target.peak_step / scene.zoom) ** 2] += extra
        _, _, _, (x, y) = cv2.minMaxLoc(similarity - np.where(similarity > doubt, PULL, 1) * doubt)
        index = complex(x, y)
        if 0 < x < similarity.shape[1] - 1 and 0 < y < similarity.shape[0] - 1:
            index += complex(vertex(*similarity[y, x - 1 : x + 2].tolist()), vertex(*similarity[y - 1 : y + 2, x].tolist()))
        look = target.look(scene, index, float(similarity[y, x]), float(shape[y, x]))
        score = look.similarity - float(doubt[y, x]) - self._remoteness(target, look.position, situation)
        if target.is_spot and self._response and squared[y, x] > 2:
            peaked = self.spots.all["response"][self.spots.near(look.position, 2 + 2 * target.peak_step)] / self._response
            score -= UNPEAKED * (peaked.max(initial=0) < 0.45)
        return score, look

    def _recognise(self, target: Target, situation: Situation) -> tuple[float, Look | None]:
        best: tuple[float, Look | None] = -1.0, None
        costs = self._costs(target, situation)
        for chip in self._chips:
            seeds = np.flatnonzero(self.spots.inside(chip, 4 * chip.pitch) & (self._frame - self.spots.all["seen"] <= 4) & (self.spots.all["beside"] <= 2))
            seed = complex(self.spots.all["position"][seeds[costs[seeds].argmin()]]) if len(seeds) else None
            if self._suspect and chip is self._chips[0] and self._frame - self._suspect[0] <= SUSPECT_FRAMES:
                seed = self._suspect[1].position
            if seed is not None and (look := target.recognise(chip, seed, self._stale)):
                score = look.similarity - RECOGNISE - self._remoteness(target, look.position, situation)
                best = max(best, (score, look), key=lambda each: each[0])
        return best

    def _decide(self, target: Target, situation: Situation) -> Measurement:
        score, look = max((self._search(target, chip, situation) for chip in self._chips), key=lambda found: found[0])
        spots = self.spots.all
        self.dbg += f"S {look.similarity:.2f} sc {score:.2f} q {target.quality:.2f} cl {target.clear:.1f} c {target.contrast:.0f} r {self._response:.0f} n {len(self._chips)} d {look.position - situation.expected.position:.0f}" + " O" * bool(look.outline)
        if self._clear_frame >= 0 and (score < 0 or (self._stale > STALE_FRAMES and not look.outline)):
            rival_score, rival = self._recognise(target, situation)
            self.dbg += f" R {rival_score:.2f}" + (f" at {rival.position:.0f} {rival.outline.size*rival.scene.zoom:.0f} p{rival.outline.prominence:.0f}" if rival else "")
            if rival and rival.outline.prominence > 12 and rival_score > -SUSPECT and not target.is_spot and score < 0:
                self._suspect = self._frame, rival
                self._belief = max(self._belief + rival_score + BELIEF_DROP, 0)
                if self._belief > 0.6:
                    rival_score = 0.0
            if rival and rival_score >= 0:
                self._suspect, self._belief = None, 0.0
                target.adopt(rival)
                score, look = rival_score, rival
        own = self.spots.near(look.position, target.span / 2 + 1.5 * target.peak_step)
        if score < 0 and look.outline and look.outline.prominence > LONE and self._remoteness(target, look.position, situation) < TAIL * 1.2:
            vouched = own & self.spots.current & (spots["beside"] <= 2)
            spots["evidence"][vouched] = np.maximum(spots["evidence"][vouched] + look.similarity - (target.quality - EVIDENCE_DROP), 0)
            if (spots["evidence"][vouched] >= ENOUGH).any():
                score = 0.0
        if score >= 0 and len(self._chips) == 1:
            pass
        else:
            for chip in self._chips:
                refused = self.spots.inside(chip, 4 * chip.pitch) & ~(own & (score > -GUESS_MARGIN / 2)) & (spots["evidence"] == 0)
                spots["refused"][refused] = self._frame
                spots["refusals"][refused] += 1
                if self._missed <= 2 * LOST_FRAMES and self._steady:
                    spots["beside"][refused & ~self.spots.near(self._held_at, 2 * LEAP + target.span)] += 3
        if score >= 0:
            spots["evidence"], self._suspect = 0, None
            self._steady = situation.expected.sigma < STEADY
            target.learn(look)
            if look.outline and target.clear > 0.5:
                self._clear_frame, self._clear_at = self._frame, look.position
            if not self._stale or self._clear_frame < 0:
                spots["beside"][~own & self.spots.current] += 1
                spots["beside"][own] = spots["refusals"][own] = 0
                self._learn_response(spots["response"][own & self.spots.current])
            return self._hold(target, look.position, clamp(0.6 + 0.4 * look.similarity, 0, 1))
        if self._suspect and self._frame - self._suspect[0] <= SUSPECT_FRAMES:
            return Measurement(self._suspect[1].position, guessed=True)
        costs = self._costs(target, situation)
        if len(costs):
            best = costs.argmin()
            position = complex(spots["position"][best])
            self.dbg += f" cost {costs[best]:.1f}"
            alone = (costs < costs[best] + JUMP_MARGIN).sum() == 1
            if costs[best] < JUMP_COST and alone and self._response and self._stale <= 3 and not own[best]:
                return self._hold(target, position, 0.6, target.peak_step)
            if costs[best] < GUESS_COST:
                return Measurement(position, guessed=True)
        if score > -GUESS_MARGIN:
            return Measurement(look.position, guessed=True)
        return Measurement()

    def _learn_response(self, responses: np.ndarray) -> None:
        self._unpeaked = 0 if len(responses) else self._unpeaked + 1
        if len(responses):
            response = float(responses[abs(responses).argmax()])
            self._response += (0.3 if self._response * response > 0 else 1) * (response - self._response)
        elif self._unpeaked > 2:
            self._response = 0.0
