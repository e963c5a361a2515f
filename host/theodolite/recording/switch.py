"""Starts and stops a run's recording. A recording that fails never stops the run."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from theodolite.outputs.failures import Failures
from theodolite.outputs.files import new_recording
from theodolite.outputs.frame_view import FrameView
from theodolite.session.events import Action, Event
from theodolite.session.setup import Setup

if TYPE_CHECKING:
    from theodolite.recording.recorder import Recorder

NAME = "the recording"


class RecordingSwitch:
    def __init__(self, setup: Setup, failures: Failures, live: bool) -> None:
        self._setup, self._failures, self._live = setup, failures, live
        self._recorder: Recorder | None = None
        self._announced = False

    @property
    def path(self) -> Path | None:
        """None while nothing is being recorded."""
        return self._recorder.path if self._recorder else None

    def start(self, path: Path | None, whole: bool) -> None:
        """With no path, it makes up a new name. `whole` says that the session has had no event yet."""
        from theodolite.recording.recorder import Recorder  # slow to load

        with self._failures.ending(NAME, fatal=False):
            self._recorder = Recorder(path or new_recording(), self._setup, whole, self._live)
            self._announced = not path
            if self._announced:
                self._failures.notify(f"recording to {self._recorder.path}")

    def stop(self, cause: OSError | None = None) -> None:
        recorder, self._recorder = self._recorder, None
        if recorder:
            with self._failures.ending(NAME, cause, fatal=False):
                recorder.close()
                if self._announced and not cause:
                    self._failures.notify(f"the recording has ended, and is in {recorder.path}")

    def write(self, event: Event, views: Sequence[FrameView]) -> None:
        """Also obeys the operator's record button."""
        if isinstance(event, Action) and event.name == "record":
            if not any(event.values):
                self.stop()
            elif not self._recorder:
                self.start(None, whole=False)
        if self._recorder:
            try:
                self._recorder.write(event, views)
            except OSError as error:
                self.stop(error)
