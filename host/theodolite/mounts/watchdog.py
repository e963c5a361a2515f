"""The process that holds a mount's connection, and stops the mount when the run falls silent or dies.

Its input is a station, then commands. Its output is readings, or a text that says why there will be no more.
"""

import json
import math
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress

from theodolite.errors import InputError, needing
from theodolite.mounts import SILENCE_S, Command, Driver, Optics, Refusal
from theodolite.station import Station

PATIENCE_S = 0.25  # which leaves as long again for the stop itself
GUARD_EVERY_S, READ_EVERY_S, ADJUST_EVERY_S = 0.01, 0.02, 0.1
RETRY_S = 1.0  # a mount that fails for longer ends the run
STOP_TRIES = 3
MAX_UNREAD = 1000


def connect(station: Station) -> Driver:
    if station.mount.driver == "visca":
        from theodolite.mounts.visca import Visca

        return Visca(station)
    with needing("mounts"):
        if station.mount.driver == "alpaca":
            from theodolite.mounts.alpaca import Alpaca

            return Alpaca(station)
        from theodolite.mounts.indi import Indi

        return Indi(station)


class Watchdog:
    """Reading, driving, adjusting the optics and stopping each have a thread, so a stalled call holds up no stop."""

    def __init__(self) -> None:
        self._latest = -PATIENCE_S, Command()
        self._news, self._ended = threading.Event(), False
        self._outgoing: queue.Queue[object] = queue.Queue(MAX_UNREAD)
        self._stopping = threading.Lock()
        self._moving, self._stops = False, 0
        self._rates: object = None  # those that the mount is known to have taken
        self._waiting_s = math.inf  # since when newer rates have waited for the mount to take them
        self._optics, self._fault = Optics(), ""
        self._address = ""

    def _listen(self) -> None:
        for line in sys.stdin:
            with suppress(ValueError):  # the run may die in the middle of a line
                (first, second), optics, engaged = json.loads(line)
                self._latest = time.monotonic(), Command((first, second), Optics(*optics), engaged)
                if not engaged:
                    self._fault = ""
                self._news.set()
        self.end()

    def _speak(self) -> None:
        while True:
            with suppress(OSError):
                print(json.dumps(self._outgoing.get()), flush=True)
            self._outgoing.task_done()

    def say(self, message: object) -> None:
        with suppress(queue.Full):
            self._outgoing.put_nowait(message)

    def _report(self, error: Exception) -> None:
        self.say(f"the mount at {self._address}: {error}")

    def end(self, *_: object) -> None:
        self._ended = True

    def _order(self) -> Command | None:
        """Returns the command to obey, or None if the mount should be still."""
        heard_s, command = self._latest
        fresh = time.monotonic() - heard_s < PATIENCE_S
        return command if command.engaged and fresh and not (self._fault or self._ended) else None

    def _read(self, driver: Driver) -> None:
        time.sleep(READ_EVERY_S)
        if reading := driver.read():
            self.say(reading._replace(fault=self._fault))

    def _drive(self, driver: Driver) -> None:
        self._news.wait(READ_EVERY_S)
        self._news.clear()
        with self._stopping:
            if not (command := self._order()) or command.rates_deg_s == self._rates:
                return
            self._moving, self._rates, stops = True, None, self._stops
            self._waiting_s = min(self._waiting_s, time.monotonic())
        try:
            driver.drive(command.rates_deg_s)
            self._rates, self._waiting_s = command.rates_deg_s, math.inf
        except Refusal as refusal:
            self._fault = str(refusal)
        finally:
            with self._stopping:
                if stops != self._stops:  # a stop overtook these rates, and the mount may have taken them after it
                    self._moving, self._rates = True, None

    def _adjust(self, driver: Driver) -> None:
        time.sleep(ADJUST_EVERY_S)
        if (command := self._order()) and command.optics != self._optics:
            driver.adjust(command.optics)
            self._optics = command.optics

    def _guard(self, driver: Driver, delay_s: float) -> None:
        time.sleep(GUARD_EVERY_S)
        # The limits vouch for a rate only so long, and the mount keeps its old rate until it takes a new one.
        if time.monotonic() - self._waiting_s > SILENCE_S + delay_s:
            self._fault = self._fault or "the mount does not take its commands"
        if not self._order():
            self._stop(driver)

    def _stop(self, driver: Driver) -> None:
        with self._stopping:
            for tries_left in reversed(range(STOP_TRIES)):
                try:
                    if self._moving:
                        self._stops += 1
                        driver.stop()
                    self._moving, self._rates, self._waiting_s = False, None, math.inf
                except OSError:
                    if not tries_left:
                        raise

    def _persist(self, work: Callable[..., None], *arguments: object) -> None:
        """Repeats a call until the end, so that one lost packet does not end a flight."""
        worked_s = time.monotonic()
        try:
            while not self._ended:
                try:
                    work(*arguments)
                    worked_s = time.monotonic()
                except OSError:
                    if time.monotonic() - worked_s > RETRY_S:
                        raise
        except (InputError, OSError) as error:
            self._report(error)  # at once, as stopping a mount that does not answer takes seconds
        finally:
            self.end()

    def _serve(self, driver: Driver, delay_s: float) -> None:
        driving, reading, adjusting = (
            threading.Thread(target=self._persist, args=[work, driver], daemon=True)
            for work in (self._drive, self._read, self._adjust)
        )
        for thread in (driving, reading, adjusting):
            thread.start()
        try:
            self._persist(self._guard, driver, delay_s)
            self._stop(driver)
        finally:
            driving.join()  # rates that were on their way need a stop of their own
            self._stop(driver)

    def run(self, station: Station) -> int:
        """Serves the run. The exit status is 0 only if the mount is confirmed stopped, or was never driven."""
        self._address = station.mount.address
        for work in (self._listen, self._speak):
            threading.Thread(target=work, daemon=True).start()
        try:
            with closing(connect(station)) as driver:
                self._serve(driver, station.mount.delay_s)
        except (InputError, OSError) as error:
            self._report(error)
        self._outgoing.join()
        return int(self._moving)


if __name__ == "__main__":
    watchdog = Watchdog()
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, watchdog.end)
    # An ordinary exit would wait for the thread that holds standard input.
    os._exit(watchdog.run(Station.model_validate_json(sys.stdin.readline())))
