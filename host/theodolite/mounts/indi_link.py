"""A connection to an INDI server, on which a batch of commands is either confirmed or refused."""

import asyncio
import logging
import re
import threading
import time
from collections.abc import Callable
from typing import Any

from indipyclient import IPyClient

from theodolite.errors import InputError
from theodolite.mounts import Refusal

CONNECT_S, ANSWER_S = 5.0, 1.0
POLLING, POLL_MS = "POLLING_PERIOD", 50
# EQMod leaves a property's state at Ok when it refuses a value, and only logs it. It warns of every rate of 0, which
# we send only on the way to another.
REFUSED = re.compile(r"(?:\[ERROR\]|\[WARNING\] Warning:)(?!.*limits: 0\.00x) *(.*)")

Setting = tuple[str, dict[str, Any]]  # a property's name, and values for its members


class Link(IPyClient):
    """`listener` is given the name of each of the telescope's properties as it arrives."""

    def __init__(self, address: str, telescope: str, listener: Callable[[str], None]) -> None:
        logging.getLogger("indipyclient").addHandler(logging.NullHandler())
        host, _, port = address.rpartition(":")
        super().__init__(host.strip("[]"), int(port))
        self._telescope, self._listener = telescope, listener
        self._echoed, self._pings, self._echoes = threading.Condition(), 0, 0
        self._sending = threading.Lock()
        self.poll_ms: object = POLL_MS
        self._refusal = ""  # the latest
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_until_complete, args=[self.asyncrun()], daemon=True).start()

    async def rxevent(self, event: Any) -> None:
        if event.devicename != self._telescope:
            return
        if refused := REFUSED.match(getattr(event, "message", "")):
            self._refusal = refused[1]
        if event.eventtype == "Set" and event.vectorname == POLLING:
            with self._echoed:
                self._echoes = min(self._echoes + 1, self._pings)  # another client may set it too
                self._echoed.notify_all()
        elif event.eventtype in ("Set", "Define"):
            self._listener(event.vectorname)

    def has(self, device: str, name: str) -> bool:
        return device in self and name in self[device] and self[device][name].enable

    def wait_until(self, done: Callable[[], bool], otherwise: str) -> None:
        deadline_s = time.monotonic() + CONNECT_S
        while not done():
            if time.monotonic() > deadline_s:
                raise InputError(otherwise)
            time.sleep(0.02)

    def vector(self, device: str, name: str) -> Any:
        if not (self.connected and self.has(device, name)):
            raise OSError(f"{device!r} has disconnected")
        return self[device][name]

    def setting(self, device: str, name: str) -> Setting:
        """Returns a property as it is now, to be put back later."""
        return name, dict(self.vector(device, name))

    def tell(self, device: str, *settings: Setting) -> None:
        async def send() -> None:
            for name, members in settings:
                await self.send_newVector(device, name, members=members)

        if not self.connected:
            raise OSError("the INDI server has gone")
        asyncio.run_coroutine_threadsafe(send(), self._loop).result(ANSWER_S)

    def settle(self, *settings: Setting) -> bool:
        """Sends these to the telescope, and returns whether its driver got through them in time.

        INDI has no acknowledgement. But a driver takes its messages in order, and always echoes its polling period.
        """
        with self._sending:  # so that the pings leave in the order of their numbers
            self._pings = ping = self._pings + 1
            self.tell(self._telescope, *settings, (POLLING, {"PERIOD_MS": self.poll_ms}))
        with self._echoed:
            return self._echoed.wait_for(lambda: self._echoes >= ping, ANSWER_S)

    def command(self, *settings: Setting) -> None:
        self._refusal = ""
        if not self.settle(*settings):
            raise OSError("its driver does not answer")
        alerts = [name for name, _ in settings if self.vector(self._telescope, name).state == "Alert"]
        if self._refusal or alerts:
            raise Refusal(f"the driver refused a command: {self._refusal or alerts[0]}")
