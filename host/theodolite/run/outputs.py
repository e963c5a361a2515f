"""Opens a run's outputs, and is the loop's observer for all of them."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, Self

import av

from theodolite.errors import InputError
from theodolite.link.preview import Preview
from theodolite.media.table import ANGLES, COLUMNS, Row, rounded, utc_text
from theodolite.media.video_writer import VideoWriter
from theodolite.outputs import Destinations
from theodolite.outputs.files import check_outputs, new_recording, unused
from theodolite.outputs.frame_view import FrameView, Picture
from theodolite.outputs.interrupts import Uninterrupted
from theodolite.outputs.sinks import CsvSink, Sink, StdoutSink, UdpSink, VideoSink
from theodolite.session.core import Output, Session, Tracked
from theodolite.session.events import Action, Event
from theodolite.session.stats import Stats

if TYPE_CHECKING:
    from theodolite.console.server import Console
    from theodolite.recording.recorder import Recorder

LIVE_SWITCH_S = 0.0005  # Python's own 5 ms would let another thread hold up a mount command for that long
RECORDING = "the recording"


def say(text: str) -> None:
    with suppress(OSError):  # standard error may be on the full disk too
        print(f"theodolite: {text}", file=sys.stderr)


class Outputs:
    """However the run ends, the files hold all that was tracked.

    A `live` run cannot be repeated. It goes on when an output fails, reporting that again at its end, and it moves
    old files aside. `truth` gives more columns for a frame and target, and `health` more counts for the console.
    """

    def __init__(
        self,
        destinations: Destinations,
        session: Session,
        picture: Callable[[], Picture] | None = None,
        *,
        live: bool = False,
        health: Callable[[], Mapping[str, Any]] = dict,
        truth: Callable[[int, int], Mapping[str, float]] | None = None,
        inputs: Sequence[Path | None] = (),
        fps: float = 30.0,
        steerable: bool = True,
    ) -> None:
        self.actions: SimpleQueue[Action] = SimpleQueue()
        self.stats = Stats()
        self.console: Console | None = None
        self._wanted, self._session, self._picture, self._truth = destinations, session, picture, truth
        self._live, self._health, self._inputs, self._fps, self._steerable = live, health, inputs, fps, steerable
        self._columns = COLUMNS + (ANGLES if session.setup.pointing else ())
        self._sinks: dict[str, Sink] = {}
        self._recorder: Recorder | None = None
        self._preview: Preview | None = None
        self._failures: list[str] = []
        self._tracked = False

    def __enter__(self) -> Self:
        wanted = self._wanted
        files = [path for path in (wanted.out, wanted.stats, wanted.video, wanted.record) if path]
        check_outputs(files, [Path(path) for path in self._inputs if path])
        if wanted.record and wanted.record.exists():
            raise InputError(f"{wanted.record}: exists, and a recording never overwrites a file")
        with ExitStack() as stack:
            self._stack, self._uninterrupted = stack, Uninterrupted(stack)
            if self._live:
                stack.callback(sys.setswitchinterval, sys.getswitchinterval())
                sys.setswitchinterval(LIVE_SWITCH_S)
            self._open(wanted)
            self._stack = stack.pop_all()
        return self

    def _open(self, wanted: Destinations) -> None:
        setup = self._session.setup
        if wanted.console:
            from theodolite.console.server import Console

            self.console = Console(wanted.listen, self.actions if self._steerable else None)
            self._stack.callback(self.console.close)
        if wanted.video:
            writer = VideoWriter(wanted.video, setup.width, setup.height, self._fps)
            self._add(str(wanted.video), VideoSink(writer, self._make_way, self._live))
        if wanted.udp:
            self._add("UDP", UdpSink(wanted.udp))
        if wanted.json:
            self._add("standard output", StdoutSink(self._live))
        self._stack.callback(self._stop_recording)
        if wanted.record or wanted.recording:
            self._start_recording(wanted.record, whole=True)
        out = wanted.out
        if self._recorder and wanted.recording and not out:
            out = unused(self._recorder.path.with_suffix(".csv"))
            say(f"writing the track to {out}")
        if out:
            self._add(str(out), CsvSink(out, self._make_way))
        if wanted.stats:
            self._stack.callback(self._write_stats, wanted.stats)
        if self.console:
            say(f"the console is at {' or '.join(self.console.urls)}")

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._stack.close()
        if self._failures and kind in (None, KeyboardInterrupt):
            raise InputError("; ".join(self._failures))

    def __call__(self, event: Event, output: Output) -> None:
        with self._uninterrupted:  # so that the CSV and the recording end on the same frame
            self._observe(event, output)

    def _observe(self, event: Event, output: Output) -> None:
        self._preview = output.preview or self._preview
        setup, picture = self._session.setup, self._picture() if self._picture and output.frames else None
        views = [
            FrameView(setup.width, setup.height, tracked, self.rows(tracked), picture, preview=self._preview)
            for tracked in output.frames
        ]
        if isinstance(event, Action) and event.name == "record":
            if not any(event.values):
                self._stop_recording()
            elif not self._recorder:
                self._start_recording(None, whole=False)
        if self._recorder:
            try:
                self._recorder.write(event, views)
            except OSError as error:
                self._stop_recording(error)
        for notice in output.notices:
            self.notify(notice)
        self.show(views)

    def show(self, views: Sequence[FrameView], pictured: bool = True) -> None:
        """Unless they are `pictured`, views stay out of the video and the console's picture."""
        for view in views:
            self._tracked = True
            for name, sink in list(self._sinks.items()):
                if pictured or not isinstance(sink, VideoSink):
                    try:
                        sink.write(view)
                    except (OSError, av.FFmpegError) as error:
                        self._drop(name, error)
        if self.console:
            self.console.show(views, pictured, self._status)

    def notify(self, text: str) -> None:
        say(text)
        if self.console:
            self.console.notify(text)

    def rows(self, tracked: Tracked) -> list[Row]:
        utc = {}
        if tracked.utc_s is not None or self._session.setup.live:
            utc["utc"] = None if tracked.utc_s is None else utc_text(tracked.utc_s)
        return [
            rounded(
                {name: getattr(row, name) for name in self._columns}
                | dict(self._truth(row.frame, row.target) if self._truth else {})
                | utc
            )
            for row in tracked.rows
        ]

    def _status(self) -> dict[str, Any]:
        from theodolite.console.status import session_status

        recording = self._recorder and str(self._recorder.path)
        return session_status(self._session, self._health()) | {"recording": recording}

    def _add(self, name: str, sink: Sink) -> None:
        self._sinks[name] = sink
        self._stack.callback(self._drop, name)

    def _drop(self, name: str, cause: Exception | None = None) -> None:
        if sink := self._sinks.pop(name, None):
            with self._surviving(name, cause):
                sink.close()

    @contextmanager
    def _surviving(self, name: str, cause: Exception | None = None) -> Iterator[None]:
        """Reports `cause`, or else an error in the block, as the end of an output."""
        try:
            yield
        except (OSError, av.FFmpegError) as error:
            cause = cause or error
        if cause:
            failure = f"{name} is incomplete: {getattr(cause, 'strerror', None) or cause}"
            if not (self._live or name == RECORDING):
                raise InputError(failure) from cause
            self._failures.append(failure)
            self.notify(f"{failure}; tracking goes on")

    def _make_way(self, path: Path) -> None:
        if self._live and path.is_file() and not path.is_symlink() and path.stat().st_size:
            self.notify(f"the old {path} is now {path.rename(unused(path))}")

    def _start_recording(self, path: Path | None, whole: bool) -> None:
        from theodolite.recording.recorder import Recorder

        with self._surviving(RECORDING):
            self._recorder = Recorder(path or new_recording(), self._session.setup, whole, self._live)
            if not path:
                self.notify(f"recording to {self._recorder.path}")

    def _stop_recording(self, cause: OSError | None = None) -> None:
        recorder, self._recorder = self._recorder, None
        if recorder:
            with self._surviving(RECORDING, cause):
                recorder.close()

    def _write_stats(self, path: Path) -> None:
        if self._tracked:
            with self._surviving(str(path)):
                path.write_text(json.dumps(self.stats.summary(), indent=2) + "\n")
