"""Sends requests to the board, and waits for their answers.

Whatever waits is a generator of events, so that tracking and steering go on while it does. Waits that concern the
camera are on the device's clock; the host's only judges whether anything answers at all.
"""

from collections import Counter, deque
from collections.abc import Callable, Generator
from functools import partial

from theodolite.board.clock import Clock
from theodolite.board.port import Port
from theodolite.errors import InputError
from theodolite.link.decoder import Decoder, Report
from theodolite.link.parser import Parser
from theodolite.session.events import Event, Received, Tick
from theodolite_hdl.protocol.commands import encode
from theodolite_hdl.protocol.reports import Kind
from theodolite_hdl.protocol.service import VERSION, Operation, Reply, Request

type Steps[T] = Generator[Event, None, T]

MIN_PATIENCE_S, MAX_PATIENCE_S, PATIENCE_TRIPS = 0.1, 1.0, 20
BUSY_S = 0.1  # on the device's clock, after which an answer is not merely queued
NOISY_S = 5.0  # if bytes keep coming, but no frames
BATCH_BYTES, BATCH_S = 1024, 0.005
TRIES, MAX_BACKOFF, SILENT_BACKOFF = 6, 16, 4  # a backlog deserves more patience than silence


class Silence(InputError):
    """The port is there, but no gateware of ours answers."""


def finish[T](steps: Steps[T]) -> T:
    """Run steps whose events nobody needs."""
    while True:
        try:
            next(steps)
        except StopIteration as stop:
            return stop.value


class Link:
    reply: Reply  # the latest

    def __init__(self, port: Port) -> None:
        self.port, self.clock = port, Clock()
        self.passing = False  # bytes are passed on as events
        self.sent_bytes = 0
        self.faults: Counter[str] = Counter()
        self.statuses: deque[Report] = deque(maxlen=64)
        self.round_trips: deque[float] = deque(maxlen=15)
        self._parser, self._decoder = Parser(), Decoder((Kind.STATUS, Kind.REPLY, Kind.PREVIEW))
        self._tag, self._backoff = 0, 1
        self._heard_s = 0.0

    @property
    def round_trip_s(self) -> float:
        return sorted(self.round_trips)[len(self.round_trips) // 2]

    def now(self) -> float:
        return self.clock.now(self.port.now())

    def write(self, data: bytes) -> None:
        """Every byte for the board goes through here, so that it is counted."""
        self.sent_bytes += len(data)
        self.port.write(data)

    def poll(self) -> Steps[list[Report]]:
        """Returns the answers that came. The middle of a bulk report is not worth an event for each packet."""
        endings, data = self._parser.endings, b""
        end_s = self.port.now() + BATCH_S
        while self._parser.endings == endings and len(data) < BATCH_BYTES and (more := self.port.read()):
            self._heard_s, data = self.port.now(), data + more
            self._parser.feed(more)
            if self._heard_s > end_s:
                break
        parsed = self._parser.take()
        reports = self._decoder.place(parsed)
        yield Received(self.now(), data, parsed=parsed) if data and self.passing else Tick(self.now())
        self.statuses += [report for report in reports if report.kind is Kind.STATUS]
        return [report for report in reports if report.kind is not Kind.STATUS]

    def start_passing(self) -> None:
        """Passes the bytes on as events from now on. A replay will parse only those, so the parser starts afresh."""
        self._parser.restart()
        self.passing = True

    def connect(self) -> Steps[None]:
        """Open the port and learn what is behind it."""
        self.passing = False
        for _ in range(2):  # once for each baud rate
            self.port.open()
            self.forget()
            if (yield from self._time_once()) or (yield from self._time_once()):
                return
        raise Silence(f"{self.port.name} does not answer: the board has no bitstream; run `theodolite flash`")

    def forget(self) -> None:
        """Forgets the device's counters, which may have begun again."""
        self._parser.restart()
        self._decoder.restart()
        self.clock.restart()
        self.statuses.clear()

    def _exchange(self, request: Request, match: Callable[[Report], bool]) -> Steps[Report | None]:
        self.write(encode(request.pack()))
        sent_s = self._heard_s = self.port.now()
        patience = PATIENCE_TRIPS * self.round_trip_s if self.round_trips else MAX_PATIENCE_S
        patience = min(max(patience, MIN_PATIENCE_S * min(self._backoff, SILENT_BACKOFF)), MAX_PATIENCE_S)
        newest, first_s = self.statuses[-1] if self.statuses else None, None
        while True:
            for report in (yield from self.poll()):
                if match(report):
                    self._backoff = 1
                    return report
            if self.statuses and self.statuses[-1] is not newest:
                newest, sent_s = self.statuses[-1], self.port.now()
                first_s = newest.time_s if first_s is None else first_s
                if abs(newest.time_s - first_s) > BUSY_S * self._backoff:
                    break
            if self.port.now() > min(self._heard_s + patience, sent_s + NOISY_S * patience):
                break
        self.faults["lost_requests"] += 1
        self._backoff = min(2 * self._backoff, MAX_BACKOFF)
        return None

    def ask_once(self, operation: Operation, flags: int = 0, data: int = 0) -> Steps[Reply | None]:
        self._tag = (self._tag + 1) % 32
        request = Request(operation=operation, tag=self._tag, flags=flags, data=data)
        echo = request.pack()[1]
        report = yield from self._exchange(request, lambda report: report.kind is Kind.REPLY and report.body[1] == echo)
        if report is None:
            return None
        if report.body[0] != VERSION:
            versions = f"speaks protocol {report.body[0]} and this host {VERSION}"
            raise InputError(f"the bitstream on {self.port.name} {versions}; run `theodolite flash`")
        self.reply = Reply.unpack(report.body)
        return self.reply

    def persist[T](self, attempt: Callable[[], Steps[T | None]]) -> Steps[T]:
        for _ in range(TRIES):
            if (result := (yield from attempt())) is not None:
                return result
        raise Silence(f"{self.port.name} has stopped answering")

    def ask(self, operation: Operation, flags: int = 0, data: int = 0) -> Steps[Reply]:
        return self.persist(partial(self.ask_once, operation, flags, data))

    def page_once(self, number: int) -> Steps[bytes | None]:
        request = Request(operation=Operation.PAGE, flags=number)
        report = yield from self._exchange(
            request, lambda report: report.kind is Kind.PREVIEW and report.body[0] == number
        )
        return report and report.body[1:]

    def _time_once(self) -> Steps[Reply | None]:
        sent_s = self.port.now()
        if reply := (yield from self.ask_once(Operation.CLOCK)):
            self.round_trips.append(self._heard_s - sent_s)
            self.clock.observe(reply.data, reply.pulse, sent_s, self._heard_s)
        return reply

    def time(self) -> Steps[float]:
        yield from self.persist(self._time_once)
        return self.clock.time_s

    def wait(self, seconds: float, until: Callable[[], object] = lambda: False) -> Steps[bool]:
        """Returns whether `until` came true in time. `reply` is fresh at each call of it."""
        end_s = (yield from self.time()) + seconds
        while not until():
            if self.clock.time_s >= end_s:
                return False
            yield from self.time()
        return True
