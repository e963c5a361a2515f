"""Words that confirm an operator's action, where nothing else on the page would show it at once."""

from theodolite.session.core import Session
from theodolite.session.events import Action


def reply_to(action: Action, session: Session) -> str | None:
    """`session` has carried the action out."""
    match action.name:
        case "pick" | "nudge":
            done = "picked" if action.name == "pick" else "nudged"
            return f"Target {action.target} is {done}."
        case "release":
            waiting = not session.tracker.seeking and 0 not in session.tracker.tracks
            return f"Target {action.target} is released." + " Pick a target, or press Search." * waiting
        case "search" if session.tracker.finder:
            return "Looking for a target."
        case "jog" if any(action.values) and session.mount_loop and not session.mount_loop.pointer.safety.engaged:
            return "The mount is not engaged, so it does not move."
    return None
