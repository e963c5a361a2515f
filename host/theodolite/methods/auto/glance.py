"""Follows a target that stands alone and unchanged by its outline, for a few frames between full looks."""

from theodolite.link.bodies import Cells
from theodolite.methods.auto.history import History
from theodolite.methods.auto.outline import outline
from theodolite.methods.auto.target import Look, Target, outline_reach, size_ratio

FRAMES = 4  # even, so that full looks meet each of the peak probes' alternating turns
MIN_CLEAR, MIN_PROMINENCE, MIN_SIMILARITY = 0.9, 10, 0.8
MAX_RESIZE, MAX_FADE = 1.25, 1.33
MAX_SURPRISE = 3.0  # pixels of the scene, besides a quarter of the target's size


class Glance:
    """It learns nothing, and leaves any change to a full look at the same frame."""

    def __init__(self, target: Target, history: History) -> None:
        self._target, self._history = target, history
        self._look: Look | None = None
        self.count = 0  # since the latest full look

    def allow_after(self, look: Look, alone: bool) -> None:
        """`look` was taken for the target. A mount needs the template's steadier position in every frame."""
        plain = look.outline and look.outline.prominence > MIN_PROMINENCE and look.similarity > MIN_SIMILARITY
        known = self._target.clear > MIN_CLEAR and not self._history.mounted
        self._look, self.count = look if plain and known and alone else None, 0

    def at(self, thumbnail: Cells) -> Look | None:
        """None if the frame needs a full look."""
        target, before, expected = self._target, self._look, self._history.expected
        if not (before and before.outline) or self._history.missed > 1 or self.count == FRAMES:
            return None
        size = target.size / target.zoom
        reach = outline_reach(size)
        part = thumbnail.about(expected, (reach + 1 + 1j) * target.zoom)
        if min(part.values.shape) < 2:
            return None
        scene = target.scene(part)
        index = scene.to_index(expected)
        found = outline(scene.detail, index, size + MAX_SURPRISE * (1 + 1j), reach)
        if not found or abs(found.centre - index) > MAX_SURPRISE + abs(size) / 4:
            return None
        resize, fade = size_ratio(found.size, before.outline.size), found.contrast / before.outline.contrast
        if not (1 / MAX_RESIZE < resize < MAX_RESIZE and 1 / MAX_FADE < fade < MAX_FADE):
            return None
        self.count += 1
        return Look(scene, scene.to_picture(found.centre), found.centre, before.similarity, found)
