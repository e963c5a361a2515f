"""Opens a run's sinks, recording and console, and passes each of the loop's results to them."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, Self

from theodolite.console.replies import reply_to
from theodolite.link.preview import Preview
from theodolite.outputs import Destinations
from theodolite.outputs.claims import Claims
from theodolite.outputs.failures import Failures, say
from theodolite.outputs.files import check_destinations, unused
from theodolite.outputs.frame_view import FrameView
from theodolite.outputs.interrupts import Uninterrupted
from theodolite.outputs.rows import MoreColumns, rows_of
from theodolite.outputs.sink_set import SinkSet
from theodolite.outputs.sinks import CsvSink, StdoutSink, UdpSink, VideoSink
from theodolite.outputs.worker import quick_thread_switches
from theodolite.recording.switch import RecordingSwitch
from theodolite.run.hindsight import Hindsight
from theodolite.run.pictures import EnginePicture
from theodolite.session.core import Session
from theodolite.session.events import Action, Event
from theodolite.session.results import Output
from theodolite.session.stats import Stats
from theodolite_sim.picture import Picture

if TYPE_CHECKING:
    from theodolite.console.server import Console


class Outputs:
    """The loop's observer. However the run ends, the files hold all that was tracked.

    A `live` run cannot be repeated. It goes on when an output fails, and reports that again at its end.
    `truth` gives more columns for a frame and target, and `health` more counts for the console.
    """

    def __init__(
        self,
        destinations: Destinations,
        session: Session,
        picture: Callable[[], Picture] | None = None,
        *,
        live: bool = False,
        health: Callable[[], Mapping[str, Any]] = dict,
        truth: MoreColumns | None = None,
        inputs: Sequence[Path | None] = (),
        fps: float = 30.0,
        steerable: bool = True,
    ) -> None:
        self.actions: SimpleQueue[Action] = SimpleQueue()
        self.stats = Stats()
        self.console: Console | None = None
        self.session_is_current = True  # False once a replay shows rows that its session did not work out
        self._wanted, self._session, self._picture, self._truth = destinations, session, picture, truth
        self._live, self._health, self._inputs, self._fps, self._steerable = live, health, inputs, fps, steerable
        self._failures, self._hindsight = Failures(self.notify), Hindsight()
        self._recording = RecordingSwitch(session.setup, self._failures, live)
        self._preview: Preview | None = None

    def __enter__(self) -> Self:
        check_destinations(self._wanted, [Path(path) for path in self._inputs if path])
        self._stack = ExitStack()
        with ExitStack() as on_error:
            on_error.enter_context(self._stack)
            self._open(self._wanted, self._stack)
            on_error.pop_all()
        return self

    def _open(self, wanted: Destinations, stack: ExitStack) -> None:
        self._uninterrupted = Uninterrupted(stack)
        if self._live:
            stack.enter_context(quick_thread_switches())
        if wanted.console:
            from theodolite.console.server import Console  # slow to load

            self.console = Console(wanted.listen, self.actions if self._steerable else None, self._hindsight.carry)
            stack.callback(self.console.close)
        by_hand = wanted.console and self._steerable
        self._claims = claims = Claims(stack, self.notify, unique=self._live or by_hand)
        await_target = by_hand and not self._live and self._session.idle
        self._sinks = sinks = SinkSet(stack, self._failures, self._live, await_target)
        if wanted.video:
            sinks.add(str(wanted.video), VideoSink(wanted.video, claims.claim, self._fps, self._live))
        if wanted.udp:
            sinks.add("UDP", UdpSink(wanted.udp))
        if wanted.json:
            sinks.add("standard output", StdoutSink(self._live))
        stack.callback(self._recording.stop)
        if wanted.record or wanted.recording:
            self._recording.start(wanted.record, whole=True)
        out = wanted.out
        if self._recording.path and wanted.recording and not out:
            out = unused(self._recording.path.with_suffix(".csv"))
            self.notify(f"writing the track to {out}")
        if out:
            sinks.add(str(out), CsvSink(out, claims.claim))
        if wanted.stats:
            stack.callback(self._write_stats, wanted.stats)
        if self.console:
            say(f"the console is at {' or '.join(self.console.urls)}")

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, *_: object) -> None:
        if self.console and isinstance(error, Exception):  # the command line prints it, but the operator is at the page
            self.console.notify(str(error))
        if self._sinks.awaits_target:
            self.notify("no target was picked, so no track was written")
        self._stack.close()
        if kind in (None, KeyboardInterrupt):
            self._failures.raise_any()

    def __call__(self, event: Event, output: Output) -> None:
        with self._uninterrupted:  # so that the CSV and the recording end on the same frame
            setup, self._preview = self._session.setup, output.preview or self._preview
            picture = EnginePicture(self._picture()) if self._picture and output.frames else None
            views = [
                FrameView(
                    setup.width, setup.height, each, rows_of(each, setup, self._truth), picture, None, self._preview
                )
                for each in output.frames
            ]
            self._recording.write(event, views)
            for notice in output.notices:
                self.notify(notice)
            if isinstance(event, Action) and not output.notices:
                self._reply(event)
            self.show(views)

    def show(self, views: Sequence[FrameView], pictured: bool = True) -> None:
        """Unless they are `pictured`, the views stay out of the video and the console's picture."""
        for view in views:
            self._sinks.write(view, pictured)
            if self.console and self._steerable:
                self._hindsight.keep(view)
        if self.console:
            self.console.show(views, pictured, self._status)

    def notify(self, text: str) -> None:
        say(text)
        if self.console:
            self.console.notify(text)

    def _reply(self, action: Action) -> None:
        if self.console and (text := reply_to(action, self._session)):
            self.console.reply(text)

    def _status(self) -> dict[str, Any]:
        from theodolite.console.status import session_status

        if not self.session_is_current:
            return {}
        recording = self._recording.path and str(self._recording.path)
        return session_status(self._session, self._health()) | {"recording": recording}

    def _write_stats(self, path: Path) -> None:
        if self._sinks.began:
            with self._failures.ending(str(path), fatal=not self._live):
                path.write_text(json.dumps(self.stats.summary(), indent=2) + "\n")
