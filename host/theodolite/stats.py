"""What a run cost, in link bytes and host time."""

from array import array

import numpy as np


class Stats:
    def __init__(self) -> None:
        self._report_bytes = self._most_report_bytes = self._command_bytes = 0
        self._step_ms = array("f")

    def add(self, report_bytes: int, command_bytes: int, step_s: float) -> None:
        self._report_bytes += report_bytes
        self._most_report_bytes = max(self._most_report_bytes, report_bytes)
        self._command_bytes += command_bytes
        self._step_ms.append(1e3 * step_s)

    def summary(self) -> dict[str, float]:
        frames = len(self._step_ms)
        median, worst = np.percentile(self._step_ms, [50, 99]).tolist()
        return {
            "frames": frames,
            "report_bytes_mean": self._report_bytes / frames,
            "report_bytes_max": self._most_report_bytes,
            "command_bytes_mean": self._command_bytes / frames,
            "host_step_ms_p50": median,
            "host_step_ms_p99": worst,
        }
