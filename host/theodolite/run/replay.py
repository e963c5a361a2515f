"""`theodolite replay`: gives a recording's events to a new session."""

from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from theodolite.errors import InputError
from theodolite.media.table import Row
from theodolite.outputs import Destinations
from theodolite.outputs.failures import say
from theodolite.outputs.frame_view import FrameView
from theodolite.outputs.rows import rows_of
from theodolite.recording.format import decode_event
from theodolite.recording.reader import Entry, Recording
from theodolite.run.outputs import Outputs
from theodolite.run.sessions import open_session
from theodolite.session.core import Session
from theodolite.session.results import Output, Tracked
from theodolite.session.setup import Setup
from theodolite.tracking.track import Estimate

ESTIMATE_FIELDS = {field.name for field in fields(Estimate)}


def _as_recorded(rows: list[Row]) -> Tracked:
    frame, time_s = rows[0]["frame"], rows[0]["time_s"]
    estimates = []
    for row in rows:
        known: dict[str, Any] = {name: row[name] for name in ESTIMATE_FIELDS & row.keys() if row[name] is not None}
        estimates.append(replace(Estimate.unknown(frame, time_s, row["target"]), **known))
    return Tracked(frame, time_s, None, estimates, (), 0, [])


class Replay:
    """The device's reports answer the commands that were sent then. A session that would send others, as a later
    release's may, can make no sense of them. So the rows are worked out again only while they match the recorded ones.
    """

    def __init__(self, path: Path) -> None:
        self._recording = recording = Recording(path)
        self.matching = recording.whole
        try:
            self._session = open_session(Setup.from_json(recording.setup))
        except InputError:  # a setting or a method that this release does not have
            self._session = Session(Setup(recording.setup["width"], recording.setup["height"]))
            self._diverge(0)

    def to(self, destinations: Destinations) -> None:
        setup, preview, has_pictures = self._session.setup, None, False
        with Outputs(destinations, self._session, inputs=[self._recording.path], steerable=False) as outputs:
            for entry in self._recording.entries():
                output = self._handle(entry)
                outputs.session_is_current = self.matching
                if outputs.console:
                    for notice in output.notices:
                        outputs.console.notify(notice)
                preview, has_pictures = output.preview or preview, has_pictures or bool(entry.jpeg)
                for tracked, rows in zip(output.frames, entry.frames, strict=True):
                    for _ in outputs.console.pace(tracked.time_s) if outputs.console else ():
                        outputs.show([])
                    view = FrameView(setup.width, setup.height, tracked, rows, jpeg=entry.jpeg, preview=preview)
                    outputs.show([view], pictured=bool(entry.jpeg) or not has_pictures)

    def _handle(self, entry: Entry) -> Output:
        self.matching &= not entry.after_gap  # the session has missed events, and the reader has said so
        if self.matching:
            if output := self._work_out(entry):
                return output
            self._diverge(self._session.latest.frame if self._session.latest else 0)
        return Output(frames=[_as_recorded(rows) for rows in entry.frames])

    def _work_out(self, entry: Entry) -> Output | None:
        """Returns None unless the session gives the rows that were recorded."""
        event = decode_event(entry.topic, entry.data)
        if event is None:
            return None
        output = self._session.handle(event)
        del output.frames[len(entry.frames) :]  # the run may have stopped at a count of frames
        worked_out = [row for tracked in output.frames for row in rows_of(tracked, self._session.setup)]
        recorded = [row for rows in entry.frames for row in rows]
        if len(worked_out) != len(recorded):
            return None
        return (
            output if all(row.items() <= old.items() for row, old in zip(worked_out, recorded, strict=True)) else None
        )

    def _diverge(self, frame: int) -> None:
        self.matching = False
        say(
            f"{self._recording.path}: from frame {frame} on, this release or computer tracks otherwise than "
            f"{self._recording.release} did; the rows are the recorded ones, and the windows are not drawn"
        )
