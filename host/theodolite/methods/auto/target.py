"""All that is known of the target's looks: size, contrast, shape and colours."""

import math
from typing import NamedTuple, Self

import numpy as np

from theodolite.link.bodies import Cells
from theodolite.methods.auto.appearance import Appearance
from theodolite.methods.auto.outline import Outline, object_in_box, outline, strongest, summit
from theodolite.methods.auto.palette import Palette
from theodolite.methods.auto.scene import Image, Scene
from theodolite.methods.probes import step_near
from theodolite.targets import Box

SPAN, MAX_SPAN = 20.0, 28.0
SPOT_SQUARES = 3.5
SPOT_SPAN = 11
RATE, MERGED_RATE, PATTERN_RATE = 0.12, 0.7, 0.6
GROW_RATE, SHRINK_RATE, GROWTH_RATE, CENTRE_RATE, SUMMIT_RATE = 0.3, 0.15, 0.15, 0.5, 0.3
MIN_RESIZE, MAX_RESIZE = 0.6, 2.5
CLEAR_RATE = 0.05
KEEP_DROP, SPOT_DROP = 0.1, 0.15
SIZE_DOUBT, CONTRAST_DOUBT, SPOT_DOUBT = 0.3, 0.1, 0.2
ALWAYS, PALETTE_SPAN, GROWTH_QUALITY = 0.7, 24, 0.7
CLEAR_COLOUR = 0.3
PROMINENT = 8
LONE, LONE_PROMINENCE = 0.35, 15
FADE, ANCHOR = 0.08, 0.5
LARGE_POWER = 0.5


class Look(NamedTuple):
    """Something in a scene that may be the target."""

    scene: Scene
    position: complex
    index: complex
    similarity: float
    outline: Outline | None


def _zoom(size: complex) -> float:
    return max(1.0, math.sqrt(size.real * size.imag) / SPAN, max(size.real, size.imag) / MAX_SPAN)


def _scene(chip: Cells, size: complex, contrast: float) -> Scene:
    return Scene(chip, _zoom(size), math.sqrt(size.real * size.imag), contrast)


def _own_scene(chip: Cells, position: complex, size: complex) -> Scene:
    """At the scale and the contrast of whatever is there."""
    scene = _scene(chip, size, 1.0)
    scene.contrast = strongest(scene.detail, scene.to_index(position), size / scene.zoom)
    return scene


class Target:
    def __init__(self, chip: Cells, position: complex, size: complex, clear: bool, compact: bool) -> None:
        self._compact = compact
        scene = _own_scene(chip, position, size)
        self.size, self.contrast, self.clear = size, scene.contrast, float(clear)
        self.quality = 0.85 if compact else 0.75
        self.orientation_deg, self.elongation = 0.0, 1.0
        self._clear_size, self._clear_contrast = size, scene.contrast
        self._appearance = Appearance(scene, scene.to_index(position), size / scene.zoom)
        self._colour = chip.chroma is not None and bool(abs(chip.chroma.astype(int) - 128).max(initial=0) > 4)
        self._palette = Palette()
        self._palette.learn(chip if self._colour else chip._replace(chroma=None), position, size)

    @classmethod
    def first_seen(cls, chip: Cells, centre: complex, box: Box) -> tuple[Self, complex]:
        size = complex(box.width, box.height)
        for share in (1, 0.3):
            scene = Scene(chip, chip.pitch, share * min(max(box.width, box.height), 30 * chip.pitch), 1.0)
            seed, found = object_in_box(scene.detail, scene.to_index(centre), size / scene.zoom, box.from_point)
            if found:
                break
        if found:
            centre, size = scene.to_picture(found.centre), found.size * scene.zoom
        elif seed is not None:
            centre, size = scene.to_picture(seed), complex(*(min(side / 2, 7 * chip.pitch) for side in (box.width, box.height)))
        return cls(chip, centre, size, bool(found), seed is not None), centre

    @property
    def zoom(self) -> float:
        return _zoom(self.size)

    @property
    def clear_zoom(self) -> float:
        return _zoom(self._clear_size if self._appearance.clear_views else self.size)

    @property
    def span(self) -> float:
        return max(self.size.real, self.size.imag)

    @property
    def peak_step(self) -> int:
        size = self._clear_size if self._appearance.clear_views else self.size
        return step_near(math.sqrt(max(size.real, size.imag) * math.sqrt(size.real * size.imag)) / SPOT_SQUARES)

    @property
    def is_spot(self) -> bool:
        return self.span <= SPOT_SPAN and (self._compact or self._appearance.clear_views)

    @property
    def _patterned(self) -> bool:
        return not self.is_spot and (self.clear < ALWAYS or self.span > PALETTE_SPAN)

    @property
    def wants_colour(self) -> bool:
        return self._colour and self._patterned

    def scene(self, chip: Cells) -> Scene:
        return _scene(chip, self.size, self.contrast)

    def _colour_weight(self, scene: Scene) -> float:
        return min(self._palette.weight, CLEAR_COLOUR if self._appearance.clear_views else 1) * (self._patterned and (scene.chip.chroma is not None) == self._colour)

    def match(self, scene: Scene) -> tuple[Image, Image]:
        self._appearance.power = 1 if self.is_spot else LARGE_POWER
        shape, weight = self._appearance.match(scene, ANCHOR * (self.clear < 0.9)), self._colour_weight(scene)
        if not weight:
            return shape, shape
        return (1 - weight) * shape + weight * self._palette.match(scene, self.size / scene.zoom), shape

    def look(self, scene: Scene, index: complex, similarity: float, shape: float) -> Look:
        similarity += (1 - self._colour_weight(scene)) * max(self._appearance.recall(scene, index) - shape, 0)
        size = self.size / scene.zoom
        found = outline(scene.detail, index, size)
        if not found and self.clear > 0.4:
            found = outline(scene.detail, index, size, 1.5 * size + (8 + 8j))
        if found and not MIN_RESIZE < abs(found.size + 2 + 2j) / abs(size + 2 + 2j) < MAX_RESIZE:
            found = None
        return Look(scene, scene.to_picture(found.centre if found and self.clear > 0.1 else index), index, similarity, found)

    def recognise(self, chip: Cells, seed: complex, stale: int) -> Look | None:
        wide = Scene(chip, chip.pitch, 16 * chip.pitch, 1.0)
        _, found = object_in_box(wide.detail, wide.to_index(seed), 12 + 12j, from_point=True)
        if not found:
            return None
        position, size = wide.to_picture(found.centre), found.size * wide.zoom
        scene = _own_scene(chip, position, size)
        index = scene.to_index(position)
        ease = 1 + stale / 50
        doubt = SIZE_DOUBT * abs(math.log(abs(size + 2 + 2j) / abs(self._clear_size + 2 + 2j))) / ease
        doubt += (CONTRAST_DOUBT + SPOT_DOUBT * (abs(size) < SPOT_SPAN)) * abs(math.log(scene.contrast / self._clear_contrast)) / ease
        doubt += SPOT_DOUBT if self.is_spot or abs(size) < 7 else -LONE * (found.prominence > LONE_PROMINENCE and scene.contrast > self._clear_contrast / 5)
        similarity = self._appearance.recognise(scene, index, size / scene.zoom) - doubt
        return Look(scene, position, index, similarity, found._replace(centre=index, size=size / scene.zoom))

    def adopt(self, look: Look) -> None:
        assert look.outline
        self.size, self.contrast, self.clear = look.outline.size * look.scene.zoom, look.scene.contrast, 1.0
        self._appearance.learn(look.scene, look.index, 1.0)

    def learn(self, look: Look) -> None:
        scene, index, found = look.scene, look.index, look.outline
        size, rate = self.size / scene.zoom, 1.0
        self.clear += CLEAR_RATE * (bool(found) - self.clear)
        if self._patterned and (scene.chip.chroma is not None) == self._colour:
            self._palette.learn(scene.chip, look.position, self.size)
        if found and self.clear > 0.15 and (self.is_spot or found.prominence > PROMINENT):
            index += CENTRE_RATE * (found.centre - index)
            self.size += (GROW_RATE if abs(found.size) > abs(size) else SHRINK_RATE) * (found.size * scene.zoom - self.size) * min(abs(size) / abs(found.size) * 1.4, 1)
            self.orientation_deg, self.elongation = found.orientation_deg, found.elongation
        elif self.is_spot:
            if look.similarity < self.quality - SPOT_DROP:
                self.quality -= 0.002
                return
            index += SUMMIT_RATE * (summit(scene.detail, index, size) - index)
        elif self.clear > 0.4:
            rate = MERGED_RATE
        else:
            rate = PATTERN_RATE
            if look.similarity > GROWTH_QUALITY:
                self.size *= self._appearance.growth(scene, index) ** GROWTH_RATE
        change = strongest(scene.detail, index, size) - self.contrast
        self.contrast += (FADE if change < 0 and self.is_spot else 0.2) * rate * change
        self._appearance.learn(scene, index, rate * RATE)
        self._appearance.resize(self.size / self.zoom)
        stands_clear = bool(found) and self.clear > 0.5
        if stands_clear:
            self._clear_size, self._clear_contrast = self.size, self.contrast
        if (stands_clear or not self._appearance.clear_views) and look.similarity >= self.quality - KEEP_DROP:
            self._appearance.keep()
            self._appearance.clear_views |= stands_clear
        self.quality += 0.08 * rate * (look.similarity - self.quality)
