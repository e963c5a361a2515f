"""Counts a run's link bytes and host time."""

from collections import Counter

import numpy as np


class Stats:
    """Step times are kept to three figures, so memory stays flat."""

    def __init__(self) -> None:
        self._frames = self._report_bytes = self._most_report_bytes = self._command_bytes = 0
        self._frame_bytes, self._frame_s = 0, 0.0  # since the last frame was finished
        self._step_ms: Counter[float] = Counter()

    def add(self, report_bytes: int, command_bytes: int, step_s: float, frames: int) -> None:
        """Counts one step of the host, which finished so many `frames`."""
        self._report_bytes += report_bytes
        self._command_bytes += command_bytes
        self._frame_bytes += report_bytes
        self._frame_s += step_s
        if frames:
            self._frames += frames
            self._most_report_bytes = max(self._most_report_bytes, self._frame_bytes // frames)
            self._step_ms[float(f"{1e3 * self._frame_s / frames:.3g}")] += frames
            self._frame_bytes, self._frame_s = 0, 0.0

    def summary(self) -> dict[str, float]:
        if not self._frames:
            return {"frames": 0}
        times, weights = np.transpose(list(self._step_ms.items()))
        median, worst = np.percentile(times, [50, 99], weights=weights, method="inverted_cdf").tolist()
        return {
            "frames": self._frames,
            "report_bytes_mean": self._report_bytes / self._frames,
            "report_bytes_max": self._most_report_bytes,
            "command_bytes_mean": self._command_bytes / self._frames,
            "host_step_ms_p50": median,
            "host_step_ms_p99": worst,
        }
