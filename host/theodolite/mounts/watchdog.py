"""The process that holds a mount's connection, and stops the mount when the run falls silent or dies.

Its input is a station, then commands. Its output is readings, or a text that says why there will be no more.
"""

import json
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress

from theodolite.errors import InputError, needing
from theodolite.mounts import Command, Driver, Optics
from theodolite.station import Station

PATIENCE_S = 0.25  # which leaves as long again for a call in progress, and for the stop itself
READ_EVERY_S, ADJUST_EVERY_S = 0.02, 0.1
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

            return Alpaca(station.mount)
        from theodolite.mounts.indi import Indi

        return Indi(station.mount)


class Watchdog:
    def __init__(self) -> None:
        self._latest = -PATIENCE_S, Command()
        self._news, self._ended = threading.Event(), False
        self._outgoing: queue.Queue[object] = queue.Queue(MAX_UNREAD)
        self._moving = False
        self._rates: object = None
        self._optics, self._adjusted_s = Optics(), 0.0
        self._failure: OSError | None = None

    def _listen(self) -> None:
        for line in sys.stdin:
            with suppress(ValueError):  # the run may die in the middle of a line
                (first, second), optics, engaged = json.loads(line)
                self._latest = time.monotonic(), Command((first, second), Optics(*optics), engaged)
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

    def end(self, *_: object) -> None:
        self._ended = True

    def _obey(self, driver: Driver) -> None:
        now_s, (heard_s, command) = time.monotonic(), self._latest
        if command.engaged and now_s - heard_s < PATIENCE_S:
            self._moving = True
            if command.rates_deg_s != self._rates:
                self._rates = None
                driver.drive(command.rates_deg_s)
                self._rates = command.rates_deg_s
            if command.optics != self._optics and now_s - self._adjusted_s > ADJUST_EVERY_S:
                driver.adjust(command.optics)
                self._optics, self._adjusted_s = command.optics, now_s
        else:
            self._stop(driver)

    def _stop(self, driver: Driver) -> None:
        for tries_left in reversed(range(STOP_TRIES)):
            try:
                if self._moving:
                    driver.stop()
                self._moving, self._rates = False, None
            except OSError:
                if not tries_left:
                    raise

    def _persist(self, work: Callable[[], None]) -> None:
        """Repeats a call that fails, so that one lost packet or one refusal does not end a flight."""
        worked_s = time.monotonic()
        while not self._ended:
            try:
                work()
                worked_s = time.monotonic()
            except OSError as error:
                if time.monotonic() - worked_s > RETRY_S:
                    self._failure = error
                    self.end()

    def _serve(self, driver: Driver) -> None:
        def read() -> None:
            time.sleep(READ_EVERY_S)
            if reading := driver.read():
                self.say(reading)

        def obey() -> None:
            self._news.wait(READ_EVERY_S)
            self._news.clear()
            self._obey(driver)

        threading.Thread(target=self._persist, args=[read], daemon=True).start()
        self._persist(obey)
        if self._failure:
            raise self._failure

    def run(self, station: Station) -> int:
        """Serves the run. The exit status is 0 only if the mount is confirmed stopped, or was never driven."""
        for work in (self._listen, self._speak):
            threading.Thread(target=work, daemon=True).start()
        try:
            with closing(connect(station)) as driver:
                try:
                    self._serve(driver)
                finally:
                    self._stop(driver)
        except (InputError, OSError) as error:
            self.say(f"the mount at {station.mount.address}: {error}")
        self._outgoing.join()
        return int(self._moving)


if __name__ == "__main__":
    watchdog = Watchdog()
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, watchdog.end)
    # An ordinary exit would wait for the thread that holds standard input.
    os._exit(watchdog.run(Station.model_validate_json(sys.stdin.readline())))
