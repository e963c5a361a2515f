"""The run's end of a mount whose connection is held by the watchdog process."""

import json
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress

from theodolite.errors import InputError
from theodolite.mounts import Command, Reading, reading_from_json
from theodolite.mounts.watchdog import connect
from theodolite.station import Station

CONNECT_S, CLOSE_S = 30.0, 3.0


class WatchedMount:
    """A `Mount`. The two processes swap lines of JSON, through threads, so neither ever waits for the other."""

    def __init__(self, station: Station, clock: Callable[[], float]) -> None:
        self._station, self._clock = station, clock
        self._engaged = False
        self._incoming: queue.SimpleQueue[list | str] = queue.SimpleQueue()
        self._outgoing: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        # In a session of its own, so that what kills or suspends this process's group leaves it to stop the mount.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "theodolite.mounts.watchdog"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self._outgoing.put(station.model_dump_json())
        for work in (self._listen, self._speak):
            threading.Thread(target=work, daemon=True).start()
        try:
            self._first = [self._reading(self._incoming.get(timeout=CONNECT_S))]
        except BaseException as error:
            self.close()
            if isinstance(error, queue.Empty):
                raise InputError(f"the mount at {station.mount.address} does not report its angles") from None
            raise

    def _listen(self) -> None:
        assert self.process.stdout
        with self.process.stdout as lines:
            for line in lines:
                self._incoming.put(json.loads(line))
        self._incoming.put("the mount's watchdog process has ended")

    def _speak(self) -> None:
        assert self.process.stdin
        with suppress(OSError), self.process.stdin as pipe:
            for line in iter(self._outgoing.get, None):
                print(line, file=pipe, flush=True)

    def _reading(self, message: list | str) -> Reading:
        if isinstance(message, str):
            raise InputError(message)
        return reading_from_json(*message)

    def send(self, command: Command) -> None:
        self._engaged |= command.engaged
        self._outgoing.put(json.dumps(command))

    def readings(self) -> list[Reading]:
        taken, self._first = self._first, []
        while not self._incoming.empty():
            taken.append(self._reading(self._incoming.get()))
        offset_s = self._clock() - time.monotonic() if taken else 0.0
        return [reading._replace(now_s=reading.now_s + offset_s) for reading in taken]

    def close(self) -> None:
        self._outgoing.put(None)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(CLOSE_S)
        if self.process.returncode != 0:
            self.process.kill()
            self.process.wait()
            if self._engaged:
                self._stop_it_ourselves()

    def _stop_it_ourselves(self) -> None:
        try:
            with closing(connect(self._station)) as driver:
                driver.stop()
        except (InputError, OSError) as error:
            address = self._station.mount.address
            raise InputError(f"the mount at {address} does not take a stop, and may still be moving") from error
