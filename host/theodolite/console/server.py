"""Serves the page from a thread of its own. The loop only leaves things where that thread can find them.

A browser gets one update each time it asks, so a slow one sees fewer and nothing queues up for it.
"""

import asyncio
import errno
import json
import math
import socket
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.resources import files
from queue import SimpleQueue
from threading import Thread
from typing import Any

from aiohttp import WSMsgType, web
from pydantic import ValidationError

from theodolite.console.access import Access
from theodolite.console.pacing import TICK_S, Pacer
from theodolite.console.requests import Request
from theodolite.console.status import render
from theodolite.errors import InputError
from theodolite.outputs import CONSOLE_ADDRESS, Address
from theodolite.outputs.frame_view import FrameView
from theodolite.session.events import Action

SCRIPTS = "main.js", "headline.js", "link.js", "picture.js", "plots.js", "steering.js"
PAGE = {"": ("index.html", "text/html"), "style.css": ("style.css", "text/css")} | {
    name: (name, "text/javascript") for name in SCRIPTS
}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
UPDATE_S, HEARTBEAT_S = 0.04, 4.0
SILENCE_S, SILENT_FRAMES = 0.5, 3  # without a frame for the longer of these, what is shown is no longer live
PARTING_S = 1.0  # how long browsers are given to hang up at the end
DRAWING_SHARE = 0.25  # of the time
PLOT_POINTS, PLOT_STEP_S = 1200, 0.015
MAX_BROWSERS, MAX_WAITING_ACTIONS, MAX_REQUEST_BYTES = 16, 64, 1024


def _listen(address: Address | None) -> socket.socket:
    host, port = address or CONSOLE_ADDRESS
    try:
        family = min(found[0] for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        return socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    except (OSError, UnicodeError) as error:
        if address is None and getattr(error, "errno", None) == errno.EADDRINUSE:
            return socket.create_server((host, 0))
        raise InputError(f"the console cannot listen on {host}:{port}: {error}") from error


def _aged(at: float, text: str) -> tuple[float, str]:
    return round(time.monotonic() - at, 2), text


class Console:
    """Without a queue for `actions`, it only shows.

    `carry` brings a pick up to date from the picture that it was made on. It may be slow, so it gets its own thread.
    """

    def __init__(
        self,
        address: Address | None,
        actions: SimpleQueue[Action] | None,
        carry: Callable[[Action], Action] = lambda pick: pick,
    ) -> None:
        listener = _listen(address)
        self._access = Access((address or CONSOLE_ADDRESS)[0], *listener.getsockname()[:2])
        self.urls, self._actions = self._access.urls, actions
        self._view: FrameView | None = None
        self._status: dict[str, Any] = {}
        self._rows: list[dict[str, Any]] = []
        self._status_at, self._frame_at = -math.inf, time.monotonic()
        self._errors: deque[tuple[float, float, float, bool]] = deque(maxlen=PLOT_POINTS)
        self._notices: list[tuple[float, str]] = []
        self._reply: tuple[float, str] | None = None
        self.pacer = Pacer()
        self.pace = self.pacer.pace
        self._carry, self._carrying = carry, asyncio.Lock()
        self._waiting: set[asyncio.Task[None]] = set()

        self._drawn: tuple[FrameView | None, dict[str, Any] | None, bytes] = None, None, b""
        self._draw_at, self._drawing = 0.0, asyncio.Lock()
        self._browsers: set[web.WebSocketResponse] = set()
        self._loop, self._closing = asyncio.new_event_loop(), asyncio.Event()
        self._thread = Thread(target=self._loop.run_until_complete, args=[self._serve(listener)], daemon=True)
        self._thread.start()

    def show(self, views: Sequence[FrameView], pictured: bool, status: Callable[[], dict[str, Any]]) -> None:
        for view in views:
            self._rows, self._frame_at, row = view.rows, time.monotonic(), view.rows[0]
            if pictured:
                self._view = view
            if row["x"] is not None and (not self._errors or row["time_s"] - self._errors[-1][0] > PLOT_STEP_S):
                dx, dy = row["x"] - view.width / 2, view.height / 2 - row["y"]
                self._errors.append((row["time_s"], round(dx, 2), round(dy, 2), row["locked"]))
        if time.monotonic() - self._status_at > UPDATE_S:
            self._status, self._status_at = status(), time.monotonic()

    def notify(self, text: str) -> None:
        self._notices = [*self._notices[-2:], (time.monotonic(), text)]

    def reply(self, text: str) -> None:
        """Unlike a notice, a reply is shown only for a moment, and the next one replaces it."""
        self._reply = time.monotonic(), text

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()
        self._loop.close()

    async def _serve(self, listener: socket.socket) -> None:
        app = web.Application()
        app.router.add_get("/{path:.*}", self._answer)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2)
        await runner.setup()
        await web.SockSite(runner, listener).start()
        await self._closing.wait()
        with suppress(TimeoutError):
            async with asyncio.timeout(PARTING_S):
                await asyncio.gather(*self._waiting)
                while self._browsers:
                    await asyncio.sleep(TICK_S)
        await runner.cleanup()

    async def _answer(self, request: web.Request) -> web.StreamResponse:
        name, headers = request.path[len(self._access.prefix) :], request.headers
        if refusal := self._access.refusal(
            request.path, headers.get("Host", ""), headers.get("Origin"), name == "link"
        ):
            raise web.HTTPForbidden(text=refusal)
        if name == "link":
            return await self._converse(request)
        if name not in PAGE:
            raise web.HTTPNotFound
        file, kind = PAGE[name]
        body = (files(__package__) / "page" / file).read_bytes()
        return web.Response(body=body, content_type=kind, charset="utf-8", headers=HEADERS)

    async def _converse(self, request: web.Request) -> web.StreamResponse:
        if len(self._browsers) >= MAX_BROWSERS:
            raise web.HTTPServiceUnavailable(text=f"the console has {MAX_BROWSERS} browsers already")
        browser = web.WebSocketResponse(heartbeat=HEARTBEAT_S, max_msg_size=MAX_REQUEST_BYTES, compress=False)
        await browser.prepare(request)
        self._browsers.add(browser)
        wanted, jogging = asyncio.Event(), False
        # Updates have a task of their own, so that a stop never waits behind a picture.
        updates = asyncio.create_task(self._update(browser, wanted))
        ending = asyncio.create_task(self._announce_end(browser))
        try:
            async for message in browser:
                try:
                    asked = Request.model_validate_json(message.data if message.type is WSMsgType.TEXT else "")
                except ValidationError as error:
                    self.notify(f"refused: {error.errors()[0]['msg']}")
                    continue
                if asked.name == "next":
                    wanted.set()
                    self.pacer.watched = True
                else:
                    self._act(asked)
                    jogging = any(asked.values) if asked.name == "jog" else jogging
        finally:
            self._browsers.discard(browser)
            updates.cancel()
            ending.cancel()
            if jogging:
                self._act(Request(name="jog", values=(0, 0)))
        return browser

    async def _announce_end(self, browser: web.WebSocketResponse) -> None:
        """Tells the page that the run is over, in the only message that is text, and leaves it to hang up.

        Closing the socket from here while the page is sending would reset the connection. The browser would then lose
        the reason for the close, and raise the alarm for a lost link.
        """
        await self._closing.wait()
        with suppress(ConnectionError):
            await browser.send_json({"notices": [text for _, text in self._notices]})

    def _act(self, asked: Request) -> None:
        if asked.name == "pause":
            self.pacer.pause(bool(asked.values[0]))
        elif self._actions and asked.name != "next":
            halts = asked.name == "stop" or (asked.name == "jog" and not any(asked.values))
            if not halts and self._actions.qsize() + len(self._waiting) >= MAX_WAITING_ACTIONS:
                return
            action = Action(0.0, asked.name, asked.values, asked.target, asked.frame)
            if asked.name == "pick" or (self._waiting and asked.name in ("nudge", "release", "search")):
                self._waiting.add(task := asyncio.create_task(self._act_in_turn(self._actions, action)))
                task.add_done_callback(self._waiting.discard)
            else:
                self._actions.put(action)

    async def _act_in_turn(self, actions: SimpleQueue[Action], action: Action) -> None:
        """Queues an action on a target behind any pick that is still being brought up to date.

        A stop never waits here.
        """
        async with self._carrying:
            actions.put(await asyncio.to_thread(self._carry, action) if action.name == "pick" else action)
            if action.name == "pick":
                self.pacer.picked()

    async def _update(self, browser: web.WebSocketResponse, wanted: asyncio.Event) -> None:
        """Sends updates to one browser. Each is a line of JSON, then a JPEG if there is a new one."""
        shown, plotted_s = None, -math.inf
        with suppress(ConnectionError):
            while await wanted.wait():
                wanted.clear()
                due = time.monotonic() + UPDATE_S
                await self._draw()
                view, about, jpeg = self._drawn
                errors = [point for point in self._errors.copy() if point[0] > plotted_s]
                update = self._status | {
                    "rows": self._rows,
                    "picture": about,
                    "errors": errors,
                    "notices": [_aged(*notice) for notice in self._notices],
                    "reply": self._reply and _aged(*self._reply),
                    "silent": self._silent,
                    "paused": self.pacer.paused,
                    "steerable": self._actions is not None,
                }
                await browser.send_bytes(json.dumps(update).encode() + b"\n" + (jpeg if view is not shown else b""))
                shown, plotted_s = view, errors[-1][0] if errors else plotted_s
                await asyncio.sleep(due - time.monotonic())

    @property
    def _silent(self) -> bool:
        rate = self._status.get("health", {}).get("frames_a_second") or math.inf
        return time.monotonic() - max(self._frame_at, self.pacer.held_at) > max(SILENCE_S, SILENT_FRAMES / rate)

    async def _draw(self) -> None:
        """Draws the latest frame, once for all browsers."""
        async with self._drawing:
            view, start = self._view, time.monotonic()
            if view and view is not self._drawn[0] and start >= self._draw_at:
                self._drawn = view, *await asyncio.to_thread(render, view)
                self._draw_at = start + (time.monotonic() - start) / DRAWING_SHARE
