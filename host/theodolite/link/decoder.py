"""Turns the device's messages into reports, whose frame numbers and times do not wrap."""

from collections.abc import Iterable
from typing import NamedTuple

from theodolite.link.parser import LinkErrors, Message, Parsed, Parser
from theodolite_hdl.protocol.figures import fix_of_tallies
from theodolite_hdl.protocol.reports import Kind


class Report(NamedTuple):
    kind: Kind
    window: int
    frame: int  # unwrapped
    time_s: float  # on the device's clock, unwrapped
    commit: int
    damaged: bool
    body: bytes


class Unwrapper:
    """Extends a wrapping counter to the nearest value to the last."""

    def __init__(self, bits: int, start: int | None = None) -> None:
        self._range = 1 << bits
        self._last = start

    def near(self, value: int) -> int:
        if self._last is None:
            return value
        return self._last + (value - self._last + self._range // 2) % self._range - self._range // 2

    def __call__(self, value: int) -> int:
        self._last = self.near(value)
        return self._last


class Decoder:
    """Takes bytes in pieces of any size, from any point in the stream, and gives reports with their frames and times.

    A lean build's projections come out as the fix that they give.
    """

    def __init__(self, kinds: Iterable[Kind] = Kind) -> None:
        self._kinds, self._parser = frozenset(kinds), Parser()
        self.errors = LinkErrors()
        self.frame_offset = 0  # a report's `frame`, less the device's number for it
        self.restart()

    def restart(self, now_s: float = 0.0, clock_us: int | None = None, next_frame: int | None = None) -> None:
        """Times go on from `now_s`, when the device's clock read `clock_us`, and frames from `next_frame`."""
        self._parser.restart()
        self._frames, self._times = Unwrapper(16), Unwrapper(32, clock_us)
        self._origin_us = (clock_us or 0) - round(now_s * 1e6)
        self._next_frame = next_frame

    def feed(self, data: bytes) -> list[Report]:
        self._parser.feed(data)
        return self.place(self._parser.take())

    def place(self, parsed: Parsed) -> list[Report]:
        """Takes the place of `feed` when another `Parser` has been through the bytes already."""
        self.errors.add(parsed.errors)
        reports = (self._report(message) for message in parsed.messages if message.kind in self._kinds)
        return [report for report in reports if report]

    def _report(self, message: Message) -> Report | None:
        kind, window, number, stamp, body = message
        if kind is Kind.PROJECTIONS:
            kind, body = Kind.FIX, fix_of_tallies(body).pack()
        frame = self._frames(number)
        if self._next_frame is not None:
            if kind is Kind.STATUS:
                self.frame_offset, self._next_frame = self._next_frame - frame, None
            elif not kind.service:
                return None
        # A service report carries the latest frame's stamp, which is long past if the camera has stopped.
        time_s = ((self._times.near if kind.service else self._times)(stamp.timestamp) - self._origin_us) / 1e6
        return Report(kind, window, frame + self.frame_offset, time_s, stamp.commit, bool(stamp.damaged), body)
