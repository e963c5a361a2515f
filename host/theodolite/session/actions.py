"""Carries out the operator's actions on targets."""

from collections.abc import Sequence

from theodolite.errors import InputError
from theodolite.session.events import Action
from theodolite.session.frame_times import FrameTimes
from theodolite.session.results import Tracked
from theodolite.tracking.tracker import Tracker


def act_on_targets(action: Action, tracker: Tracker, times: FrameTimes, latest: Tracked | None) -> None:
    """Raises `InputError` if the action cannot be done. Actions on other things are ignored."""
    latest_s = latest.time_s if latest else None
    if action.name == "pick":
        tracker.pick(action.target, action.values, latest_s if action.frame is None else times.time_of(action.frame))
        if action.target == 0:
            tracker.seek(True)
    elif action.name == "nudge":
        tracker.pick(action.target, _nudged_box(action, tracker, latest), latest_s)
    elif action.name == "release":
        _release(action.target, tracker)
    elif action.name == "search":
        tracker.seek(True)


def _release(target: int, tracker: Tracker) -> None:
    if target not in tracker.tracks:
        raise InputError(f"there is no target {target} to release")
    was_looking = tracker.finder
    tracker.release(target)
    if tracker.finder and not was_looking:  # it would take the same object again at once
        tracker.seek(False)


def _nudged_box(action: Action, tracker: Tracker, latest: Tracked | None) -> Sequence[float]:
    if latest is None or action.target not in tracker.tracks or len(action.values) != 2:
        raise InputError(f"target {action.target} cannot be nudged: pick it first")
    row = tracker.tracks[action.target].estimate(latest.frame, latest.time_s, action.target)
    right, down = action.values
    return row.x + right - row.width / 2, row.y + down - row.height / 2, row.width, row.height
