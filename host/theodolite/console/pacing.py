"""Holds a clip, a simulation or a replay to real time, and pauses it. A live camera waits for nobody."""

import math
import sys
import time
from collections.abc import Iterator

from theodolite.outputs.failures import say

TICK_S = 0.02
SCRIPT_PATIENCE_S = 30.0  # for a browser, when there is no terminal and so perhaps no person


class Pacer:
    """The loop's thread calls `pace`, and the server's thread the rest."""

    def __init__(self) -> None:
        self.paused: bool | None = None  # None for a source that cannot be
        self.watched = False  # a browser has opened the page
        self.held_at = -math.inf  # when the source was last kept waiting for the operator
        self._pick_resumes = False
        self._lead_s = -math.inf  # of the wall clock over the source's

    def pause(self, paused: bool) -> None:
        if self.paused is not None:
            self.paused, self._pick_resumes = paused, False

    def pause_until_pick(self) -> None:
        self.paused = self._pick_resumes = True

    def picked(self) -> None:
        if self._pick_resumes:
            self.pause(False)

    def pace(self, time_s: float) -> Iterator[None]:
        """Waits for a browser, for a pause to end, and until `time_s` is due. It yields now and then meanwhile."""
        if self.paused is None:
            self.paused = False
        if not self.watched:
            yield from self._await_browser()
        if self.paused:
            while self.paused:
                yield from self._hold()
            yield  # for the pick that ended the pause
        # A source that has fallen behind does not hurry to catch up.
        self._lead_s = max(self._lead_s, time.monotonic() - time_s - TICK_S)
        while (wait_s := self._lead_s + time_s - time.monotonic()) > 0:
            time.sleep(min(wait_s, TICK_S))
            if wait_s > TICK_S:
                yield

    def _await_browser(self) -> Iterator[None]:
        say("waiting for a browser to open the console")
        end = math.inf if sys.stderr.isatty() else time.monotonic() + SCRIPT_PATIENCE_S
        while not self.watched:
            if time.monotonic() >= end:
                say("no browser came, so the run goes on without one")
                self.watched = True
            else:
                yield from self._hold()

    def _hold(self) -> Iterator[None]:
        time.sleep(TICK_S)
        self.held_at = time.monotonic()
        yield
