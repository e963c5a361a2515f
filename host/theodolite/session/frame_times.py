"""When recent frames were taken, and the frame period that this shows."""

from collections import deque

from theodolite.errors import InputError

REMEMBERED_FRAMES = 4096  # how far back a target can be picked


class FrameTimes:
    def __init__(self, live: bool) -> None:
        self.period_s = 0.0
        self._times: dict[int, float] = {}  # by frame
        # A camera's rate is steady, but for pauses; a clip's may vary from frame to frame.
        self._periods: deque[float] = deque(maxlen=2 if live else 1)
        self._previous: tuple[int, float] | None = None

    def add(self, frame: int, time_s: float) -> None:
        if self._previous:
            self._periods.append((time_s - self._previous[1]) / (frame - self._previous[0]))
            self.period_s = min(self._periods)
        self._times[frame], self._previous = time_s, (frame, time_s)
        if len(self._times) > REMEMBERED_FRAMES:
            del self._times[next(iter(self._times))]

    def restart(self) -> None:
        """The gap before the next frame says nothing of the period."""
        self._previous = None

    def time_of(self, frame: int) -> float:
        if frame not in self._times:
            raise InputError(f"frame {frame} is not one of the last {REMEMBERED_FRAMES}; pick again")
        return self._times[frame]
