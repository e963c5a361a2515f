"""The Kalman filter."""

import math

from theodolite.motion import Prediction

GATE_SIGMAS = 5.0
MIN_CONFIDENCE = 0.05
# The square root of q, in fields of view a second to the power 1.5.
MIN_PROCESS_NOISE, START_PROCESS_NOISE, MAX_PROCESS_NOISE = 0.01, 0.3, 30.0
START_SPEED = 0.5  # fields of view a second
RISE, FALL = 0.5, 0.93  # how fast the process noise follows innovations that are too large, or too small


class Kalman:
    """Constant velocity, driven by white acceleration of spectral density q. For each axis:

        predict   x = F x,  P = F P F' + Q         F = [1 dt; 0 1],  Q = q [dt^3/3 dt^2/2; dt^2/2 dt]
        correct   K = P H' / (H P H' + R),  x += K (z - H x),  P -= K H P     H = [1 0],  R = sigma^2 / confidence

    Both axes see the same noise, so they share P. Targets range from airliners to swifts, so q follows the size of
    the innovations.
    """

    def __init__(self, position: complex, sigma: float, field: float) -> None:
        self.position, self.velocity = position, 0j
        self.covariance = sigma**2, 0.0, (START_SPEED * field) ** 2  # position, cross, velocity
        self.q = (START_PROCESS_NOISE * field) ** 2
        self._field = field
        self._time_s: float | None = None

    def _ahead(self, time_s: float) -> tuple[complex, float, float, float]:
        dt = 0.0 if self._time_s is None else max(time_s - self._time_s, 0.0)
        pp, pv, vv = self.covariance
        return (
            self.position + self.velocity * dt,
            pp + dt * (2 * pv + dt * (vv + self.q * dt / 3)),
            pv + dt * (vv + self.q * dt / 2),
            vv + self.q * dt,
        )

    def predict(self, time_s: float) -> Prediction:
        position, pp, _, _ = self._ahead(time_s)
        return Prediction(position, self.velocity, math.sqrt(pp))

    def gate(self, time_s: float, sigma: float) -> float:
        return GATE_SIGMAS * math.sqrt(self._ahead(time_s)[1] + sigma**2)

    def correct(self, time_s: float, position: complex, sigma: float, confidence: float) -> bool:
        expected, pp, pv, vv = self._ahead(time_s)
        innovation = position - expected
        inside = abs(innovation) <= self.gate(time_s, sigma)
        normalised = min(abs(innovation) ** 2 / (2 * (pp + sigma**2)), GATE_SIGMAS**2)
        growth = max(1 + RISE * confidence * (normalised - 1), FALL)
        self.q = min(
            max(self.q * growth, (MIN_PROCESS_NOISE * self._field) ** 2), (MAX_PROCESS_NOISE * self._field) ** 2
        )
        if inside:
            total = pp + sigma**2 / max(confidence, MIN_CONFIDENCE)
            self.position = expected + innovation * (pp / total)
            self.velocity += innovation * (pv / total)
            self.covariance = pp - pp * pp / total, pv - pp * pv / total, vv - pv * pv / total
            self._time_s = time_s
        return inside

    def restart(self, time_s: float, position: complex, sigma: float) -> None:
        self.position, self._time_s = position, time_s
        self.covariance = sigma**2, 0.0, (START_SPEED * self._field) ** 2
