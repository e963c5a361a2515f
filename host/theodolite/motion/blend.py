"""The paper's predictor: a linear and a quadratic extrapolation, blended."""

import math
from collections import deque

from theodolite.motion import Prediction

QUADRATIC = (3 / 5, -3 / 5, -4 / 5, 0.0, 9 / 5)  # least squares over five points, oldest first
ERROR_MEMORY = 0.8
GATE_SIGMAS = 6.0
START_ERROR, MIN_ERROR = 0.02, 0.001  # fields of view


class LinearQuadratic:
    """Each estimate is W x measurement + (1 - W) x prediction.

    The next is predicted as 2 e[k] - e[k-1] and as (9 e[k] - 4 e[k-2] - 3 e[k-3] + 3 e[k-4]) / 5, each weighted by
    the inverse of its running squared error. Those forms need even steps, so a gap is filled in a straight line.
    """

    def __init__(self, position: complex, sigma: float, field: float) -> None:
        self._field = field
        self._time_s: float | None = None
        self._step_s = math.inf
        self._estimates = deque([position], maxlen=len(QUADRATIC))
        self._errors = [sigma**2 + (START_ERROR * field) ** 2] * 2

    def _guesses(self) -> tuple[complex, complex]:
        estimates = self._estimates
        linear = 2 * estimates[-1] - estimates[-2] if len(estimates) > 1 else estimates[-1]
        if len(estimates) < len(QUADRATIC):
            return linear, linear
        return linear, sum((weight * estimate for weight, estimate in zip(QUADRATIC, estimates, strict=True)), 0j)

    def _steps(self, time_s: float) -> float:
        if self._time_s is None or time_s <= self._time_s:
            return 0.0
        return (time_s - self._time_s) / self._step_s if math.isfinite(self._step_s) else 1.0

    def predict(self, time_s: float) -> Prediction:
        (linear, quadratic), (linear_error, quadratic_error) = self._guesses(), self._errors
        following = (linear * quadratic_error + quadratic * linear_error) / (linear_error + quadratic_error)
        stride, steps = following - self._estimates[-1], self._steps(time_s)
        sigma = math.sqrt(min(self._errors)) * max(steps, 1)
        return Prediction(self._estimates[-1] + stride * steps, stride / self._step_s, sigma)

    def gate(self, time_s: float, sigma: float) -> float:
        return GATE_SIGMAS * math.hypot(self.predict(time_s).sigma, sigma)

    def correct(self, time_s: float, position: complex, sigma: float, confidence: float) -> bool:
        expected = self.predict(time_s).position
        if abs(position - expected) > self.gate(time_s, sigma):
            return False
        estimate, steps = expected + confidence * (position - expected), round(self._steps(time_s))
        if self._time_s is None or time_s <= self._time_s:
            self._estimates[-1] = estimate
        else:
            steps = max(steps, 1)
            if steps == 1:
                floor = (MIN_ERROR * self._field) ** 2
                self._errors = [
                    ERROR_MEMORY * error + (1 - ERROR_MEMORY) * (abs(position - guess) ** 2 + floor)
                    for error, guess in zip(self._errors, self._guesses(), strict=True)
                ]
            stride = (estimate - self._estimates[-1]) / steps
            self._estimates.extend([estimate - stride * back for back in reversed(range(min(steps, len(QUADRATIC))))])
            self._step_s = (time_s - self._time_s) / steps
        self._time_s = time_s
        return True

    def restart(self, time_s: float, position: complex, sigma: float) -> None:
        self._estimates = deque([position], maxlen=len(QUADRATIC))
        self._errors = [sigma**2 + (START_ERROR * self._field) ** 2] * 2
        self._time_s = time_s
