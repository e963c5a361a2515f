"""The session. The same setup and events always give the same rows, command bytes and mount commands."""

import math
from functools import partial
from typing import TYPE_CHECKING

from theodolite.errors import InputError
from theodolite.link.decoder import Report
from theodolite.link.gatherer import Bundle
from theodolite.motion import Sighting
from theodolite.session.actions import act_on_targets
from theodolite.session.events import Action, Event, ExposureChanged, Notice, Received, Restart, Utc
from theodolite.session.exchange import Exchange
from theodolite.session.frame_times import FrameTimes
from theodolite.session.gauges import Gauges
from theodolite.session.results import Output, Tracked
from theodolite.session.setup import Setup
from theodolite.tracking.finders.choice import finder_for
from theodolite.tracking.finders.template import ProbePicture
from theodolite.tracking.track import Estimate
from theodolite.tracking.tracker import Tracker
from theodolite_hdl.protocol.commands import COMMAND_DELAY

if TYPE_CHECKING:
    from theodolite.session.mount_loop import MountLoop


def _mount_loop(setup: Setup) -> MountLoop | None:
    if setup.pointing is None:
        return None
    from theodolite.session.mount_loop import MountLoop  # slow to load, and a clip has no use for it

    return MountLoop(setup.pointing, setup.width, setup.height, setup.options.predictor)


class Session:
    """Hands each event to the link's bookkeeping, the tracker and the mount loop, in that order.

    `probe` is needed only if the setup has a template.
    """

    def __init__(self, setup: Setup, probe: ProbePicture | None = None) -> None:
        self.setup, self.mount_loop = setup, _mount_loop(setup)
        self.latest: Tracked | None = None
        self.exposure: ExposureChanged | None = None
        self._exchange, self._times, self._gauges = Exchange(setup), FrameTimes(setup.live), Gauges(setup)
        self._utc: Utc | None = None
        self.tracker = Tracker(
            setup.width,
            setup.height,
            setup.options,
            setup.credit - self._gauges.bytes_a_frame,
            partial(finder_for, setup.width, setup.height, setup.options.acquire, setup.template, probe),
            self.mount_loop.sky if self.mount_loop else None,
        )
        for target, place in enumerate(setup.targets):
            self.tracker.pick(target, place, None, waits=setup.live and not setup.features)  # it cannot search

    @property
    def idle(self) -> bool:
        """True while nothing is being followed or looked for."""
        return not (self.tracker.tracks or self.tracker.finder)

    def counts(self) -> dict[str, int]:
        """Returns the number of link faults of each kind so far."""
        return self._exchange.counts()

    def handle(self, event: Event) -> Output:
        output, early = Output(), None
        if self._exchange.committed < 0 and not self.setup.live:
            output.commands = self._commit(0, 0.0)
        match event:
            case Received():
                early = self._receive(event, output)
            case Action():
                try:
                    act_on_targets(event, self.tracker, self._times, self.latest)
                except InputError as error:
                    output.notices.append(str(error))
            case Restart():
                self._restart(event, output)
            case Utc():
                self._utc = event
            case ExposureChanged():
                self.exposure = event
            case Notice():
                output.notices.append(event.text)
        output.notices += self.tracker.notices
        self.tracker.notices.clear()
        output.page = self._exchange.wanted_page
        if self.mount_loop:
            self.mount_loop.handle(event, output, self.tracker.followed, early)
        return output

    def _restart(self, event: Restart, output: Output) -> None:
        output.frames += map(self._track, self._exchange.flush())
        self._exchange.restart(event, self.latest.frame + 1 if self.latest else 0)
        self._times.restart()
        if self.mount_loop:
            output.notices += self.mount_loop.restart(event)
            self.tracker.forget_motion(event.now_s)

    def _receive(self, event: Received, output: Output) -> Sighting | None:
        """Returns target 0's position in a frame that is not complete yet, if these bytes show it."""
        urgent, axes, output.preview = self._exchange.receive(event)
        if self.mount_loop:
            for report in axes + urgent:
                self.mount_loop.observe(report)
        output.frames += map(self._track, self._exchange.complete_frames(event.whole))
        newest, latest = self._exchange.newest_frame, self.latest
        if output.frames and newest is not None and latest:
            frame = max(latest.frame + COMMAND_DELAY, newest + 1)
            if frame > self._exchange.committed:
                output.commands += self._commit(frame, latest.time_s + (frame - latest.frame) * self.tracker.frame_s)
        return next(filter(None, map(self._early_position, reversed(urgent))), None) if self.mount_loop else None

    def _early_position(self, report: Report) -> Sighting | None:
        if self.latest and report.frame > self.latest.frame and (duty := self._exchange.duty(report)):
            position = self.tracker.early_position(report, duty)
            if position is not None:
                return Sighting(report.time_s, position)
        return None

    def _track(self, bundle: Bundle) -> Tracked:
        frame, time_s = bundle.opening.frame, bundle.opening.time_s
        if self.latest is None:
            self.tracker.begin(time_s)
        self._times.add(frame, time_s)
        self.tracker.frame_s = self._times.period_s
        if self.mount_loop:
            self.mount_loop.pose.frame_s = self._times.period_s
        used = []
        for report, duty in self._exchange.usable(bundle):
            self.tracker.observe(report, duty, self._exchange.age(report))
            used.append(report)
        rows = self.tracker.end_frame(frame, time_s)
        programs, age = self._exchange.finish(bundle), self._exchange.age(bundle.opening)
        utc_s = self._utc.at(time_s) if self._utc else None
        exposed = [self._utc.at(self._exposed_s(row)) for row in rows] if self._utc else ()
        self.latest = Tracked(frame, time_s, utc_s, rows, programs, age, used, bool(bundle.sound), exposed)
        return self.latest

    def _exposed_s(self, row: Estimate) -> float:
        """Returns the time that a row's position and angles are for."""
        if self.mount_loop:
            return self.mount_loop.pose.exposed_s(row.time_s, self.setup.height / 2 if math.isnan(row.y) else row.y)
        return row.time_s - (self.exposure.exposure_s / 2 if self.exposure else 0.0)

    def _commit(self, frame: int, time_s: float) -> bytes:
        duties = self.tracker.plan(time_s)
        programs = [duty.program(window) for window, duty in enumerate(duties)]
        focusing = bool(self.mount_loop and self.mount_loop.pointer.wants_sharpness)
        programs = self._gauges.add_to(programs, self.tracker, frame, time_s, focusing)
        return self._exchange.commit(frame, programs, duties, locked=bool(self.latest and self.latest.rows[0].locked))
