"""The interacting multiple model (IMM) filter: several Kalman filters, mixed by how well each predicts."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from theodolite.motion import Prediction
from theodolite.motion.kalman import GATE_SIGMAS, MIN_CONFIDENCE, START_SPEED

# The square root of each filter's jerk density, in fields of view a second to the power 2.5.
PROCESS_NOISES = (0.012, 0.5, 12.0)
SWITCHES_S = 0.05  # how often a target is taken to change from one to another
START_ACCELERATION = 0.3  # fields of view a second squared
ACCELERATING_S = 2.0  # no acceleration is taken to last longer unseen


class _Belief(NamedTuple):
    """Position, velocity and acceleration, and the covariance that both axes share."""

    p: complex
    v: complex
    a: complex
    pp: float
    pv: float
    pa: float
    vv: float
    va: float
    aa: float

    def ahead(self, t: float, q: float) -> _Belief:
        p, v, a, pp, pv, pa, vv, va, aa = self
        pushed, h = min(t, ACCELERATING_S), t * t / 2
        pa_t, va_t, pv_t = pa + t * va + h * aa, va + t * aa, pv + t * vv + h * va
        return _Belief(
            p + v * t + a * pushed * (t - pushed / 2),
            v + a * pushed,
            a,
            pp + t * pv + h * pa + t * pv_t + h * pa_t + q * t**5 / 20,
            pv_t + t * pa_t + q * t**4 / 8,
            pa_t + q * t**3 / 6,
            vv + t * va + t * va_t + q * t**3 / 3,
            va_t + q * h,
            aa + q * t,
        )

    def given(self, innovation: complex, total: float) -> _Belief:
        p, v, a, pp, pv, pa, vv, va, aa = self
        kp, kv, ka = pp / total, pv / total, pa / total
        state = p + kp * innovation, v + kv * innovation, a + ka * innovation
        return _Belief(*state, pp - kp * pp, pv - kp * pv, pa - kp * pa, vv - kv * pv, va - kv * pa, aa - ka * pa)


def _mix(beliefs: Sequence[_Belief], weights: Sequence[float]) -> _Belief:
    """The one Gaussian with the mixture's mean and spread."""
    p = v = a = 0j
    for each, weight in zip(beliefs, weights, strict=True):
        p, v, a = p + weight * each.p, v + weight * each.v, a + weight * each.a
    pp = pv = pa = vv = va = aa = 0.0
    for each, weight in zip(beliefs, weights, strict=True):
        dp, dv, da = each.p - p, each.v - v, each.a - a
        half_p, half_v = dp.conjugate() / 2, dv.conjugate() / 2
        pp += weight * (each.pp + (half_p * dp).real)
        pv += weight * (each.pv + (half_p * dv).real)
        pa += weight * (each.pa + (half_p * da).real)
        vv += weight * (each.vv + (half_v * dv).real)
        va += weight * (each.va + (half_v * da).real)
        aa += weight * (each.aa + abs(da) ** 2 / 2)
    return _Belief(p, v, a, pp, pv, pa, vv, va, aa)


class ImmFilter:
    """A `MotionFilter`: interacting multiple models, each of constant acceleration driven by white jerk.

    The calmest smooths a satellite's pass; the liveliest takes over within a few frames of a rocket's burn-out.
    """

    def __init__(self, position: complex, sigma: float, field: float, velocity: complex = 0j) -> None:
        self._field, self._qs = field, [(noise * field) ** 2 for noise in PROCESS_NOISES]
        self._time_s: float | None = None
        self._begin(position, velocity, sigma, abs(velocity))

    def _begin(self, position: complex, velocity: complex, sigma: float, speed_doubt: float) -> None:
        vv, aa = (START_SPEED * self._field) ** 2 + speed_doubt**2, (START_ACCELERATION * self._field) ** 2
        belief = _Belief(position, velocity, 0j, sigma**2, 0, 0, vv, 0, aa)
        self._keep([belief] * len(PROCESS_NOISES), [1.0] * len(PROCESS_NOISES))

    def _keep(self, beliefs: list[_Belief], odds: list[float]) -> None:
        total = sum(odds)
        self._beliefs, self._weights = beliefs, [each / total for each in odds]
        self._mixed = _mix(beliefs, self._weights)
        self._q = math.prod(q**weight for weight, q in zip(self._weights, self._qs, strict=True))

    def _since(self, time_s: float) -> float:
        return 0.0 if self._time_s is None else max(time_s - self._time_s, 0.0)

    def predict(self, time_s: float) -> Prediction:
        ahead = self._mixed.ahead(self._since(time_s), self._q)
        return Prediction(ahead.p, ahead.v, math.sqrt(ahead.pp))

    def gate(self, time_s: float, sigma: float) -> float:
        return GATE_SIGMAS * math.sqrt(self._beliefs[-1].ahead(self._since(time_s), self._qs[-1]).pp + sigma**2)

    def correct(self, time_s: float, position: complex, sigma: float, confidence: float) -> bool:
        if abs(position - self.predict(time_s).position) > self.gate(time_s, sigma):
            return False
        t, noise = self._since(time_s), sigma**2 / max(confidence, MIN_CONFIDENCE)
        switch = min(SWITCHES_S * t, 1) / len(PROCESS_NOISES) + 1e-9
        beliefs, logs = [], []
        for own, q in enumerate(self._qs):
            shares = [weight * switch for weight in self._weights]
            shares[own] += self._weights[own] * max(1 - switch * len(PROCESS_NOISES), 0)
            prior = sum(shares)
            ahead = _mix(self._beliefs, [share / prior for share in shares]).ahead(t, q)
            innovation, total = position - ahead.p, ahead.pp + noise
            beliefs.append(ahead.given(innovation, total))
            logs.append(math.log(prior / total) - abs(innovation) ** 2 / (2 * total))
        self._keep(beliefs, [math.exp(each - max(logs)) for each in logs])
        self._time_s = time_s
        return True

    def widen(self, speed_sigma: float, acceleration_sigma: float) -> None:
        """Adds doubt that the measurements did not show."""
        wider = [
            each._replace(vv=each.vv + speed_sigma**2, aa=each.aa + acceleration_sigma**2) for each in self._beliefs
        ]
        self._keep(wider, self._weights)

    def restart(self, time_s: float, position: complex, sigma: float) -> None:
        expected, t = self.predict(time_s), self._since(time_s)
        self._begin(
            position, expected.velocity, sigma, abs(position - expected.position) / t if t else abs(expected.velocity)
        )
        self._time_s = time_s
