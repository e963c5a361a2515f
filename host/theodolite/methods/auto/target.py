"""All that is known of the target's looks: size, contrast, shape and colours. Sizes are width + i height."""

import math
from typing import NamedTuple, Self

from theodolite.link.bodies import Cells
from theodolite.methods.auto.appearance import Appearance
from theodolite.methods.auto.outline import Outline, object_in_box, outline, strongest, summit
from theodolite.methods.auto.palette import Palette
from theodolite.methods.auto.scene import Image, Scene
from theodolite.methods.box import Box
from theodolite.methods.probes import step_near

SCENE_SIZE, MAX_SCENE_SPAN = 20.0, 28.0  # a larger target is scaled down to this mean side, or this longer side
PEAK_SQUARES = 3.5  # the size, in a peak probe's squares, at which a thing responds best
SPOT_SPAN, SPECK_SIZE = 11, 7  # pixels; a spot has no shape to speak of
FAINT_SPAN = 5.7  # pixels, on the diagonal
COLOUR_SPAN, CLEAR_COLOUR_WEIGHT = 24, 0.3
SHAPED_POWER = 0.5  # a shape counts even at another contrast; a spot is little else than its contrast
TEXTURED_PROMINENCE, TEXTURED_SPAN = 14, 12

# How fast each thing is learned, a frame.
TEMPLATE_RATE, CLEAR_RATE, QUALITY_RATE, CONTRAST_RATE, SPOT_FADE_RATE = 0.12, 0.05, 0.08, 0.2, 0.08
GROW_RATE, SHRINK_RATE, SCALE_RATE, CENTRE_RATE, SUMMIT_RATE = 0.3, 0.15, 0.15, 0.5, 0.3
UNCLEAR_SLOWDOWN, ANCHOR = 0.6, 0.5
HASTE = 0.5  # more for a shape that changes fast, if there are clear views to come back to

MIN_RESIZE, MAX_RESIZE, SIZING_PROMINENCE, SCALING_SIMILARITY = 0.6, 2.5, 6, 0.7
MIN_STRETCH, MAX_STRETCH, SAME_SHAPE, RIGID_QUALITY = 1.1, 1.7, 0.6, 0.9
KEEP_DROP, MERGED_DROP = 0.1, 0.15  # below the usual similarity
SIZE_DOUBT, CONTRAST_DOUBT, SPOT_DOUBT, LONE_CREDIT, LONE_PROMINENCE = 0.3, 0.1, 0.2, 0.35, 15


class Look(NamedTuple):
    """Something in a scene that may be the target."""

    scene: Scene
    position: complex
    match: complex  # in the scene's pixels
    similarity: float
    outline: Outline | None


def _mean_side(size: complex) -> float:
    return math.sqrt(size.real * size.imag)


def _span(size: complex) -> float:
    return max(size.real, size.imag)


def _zoom(size: complex) -> float:
    return max(1.0, _mean_side(size) / SCENE_SIZE, _span(size) / MAX_SCENE_SPAN)


def size_ratio(one: complex, other: complex) -> float:
    """Padded, as a pixel more or less is no change."""
    return abs(one + 2 + 2j) / abs(other + 2 + 2j)


def outline_reach(size: complex) -> complex:
    return 0.9 * size + (5 + 5j)


def _own_scene(thumbnail: Cells, position: complex, size: complex) -> Scene:
    """At the scale and the contrast of whatever is there."""
    scene = Scene(thumbnail, _zoom(size), _mean_side(size))
    scene.contrast = strongest(scene.detail, scene.to_index(position), size / scene.zoom)
    return scene


class Target:
    """`clear` is how often, lately, it has had an outline; `quality` is its usual similarity."""

    def __init__(self, thumbnail: Cells, position: complex, size: complex, clear: bool, compact: bool) -> None:
        scene = _own_scene(thumbnail, position, size)
        self.size, self.contrast, self.clear = size, scene.contrast, float(clear)
        self.quality = 0.85 if compact else 0.75
        self.orientation_deg, self.elongation = 0.0, 1.0
        self._compact, self._has_stood_clear = compact, False
        self._clear_size, self._clear_contrast = size, scene.contrast
        self._appearance = Appearance(scene, scene.to_index(position), size / scene.zoom)
        self._colour = thumbnail.chroma is not None and bool(abs(thumbnail.chroma.astype(int) - 128).max() > 4)
        self._palette = Palette()
        self._palette.learn(thumbnail if self._colour else thumbnail._replace(chroma=None), position, size)

    @classmethod
    def first_seen(cls, thumbnail: Cells, centre: complex, box: Box) -> tuple[Self, complex]:
        """The target that the user meant, and its position: the one thing in a loose box, or else the whole box."""
        size = complex(box.width, box.height)
        for share in (1, 0.3):  # of the box: a finer background gets between a small thing and clutter
            scene = Scene(thumbnail, thumbnail.pitch, share * min(_span(size), 30 * thumbnail.pitch))
            seed, found = object_in_box(scene.detail, scene.to_index(centre), size / scene.zoom, box.from_point)
            if found:
                break
        if found and not box.from_point and found.prominence < TEXTURED_PROMINENCE:
            part = found.size * scene.zoom
            # A sizeable piece of a busy box is only the boldest part of a textured thing.
            if _span(part) > TEXTURED_SPAN and max(part.real / box.width, part.imag / box.height) < 0.5:
                seed = found = None
        if found:
            centre, size = scene.to_picture(found.centre), found.size * scene.zoom
        elif seed is not None:
            centre, size = (
                scene.to_picture(seed),
                complex(*(min(side / 2, SPECK_SIZE * thumbnail.pitch) for side in (box.width, box.height))),
            )
        target = cls(thumbnail, centre, size, clear=bool(found), compact=seed is not None)
        if found:
            target.orientation_deg, target.elongation = found.orientation_deg, found.elongation
        return target, centre

    @property
    def span(self) -> float:
        return _span(self.size)

    @property
    def zoom(self) -> float:
        return _zoom(self.size)

    @property
    def _sure_size(self) -> complex:
        return self._clear_size if self._has_stood_clear else self.size

    @property
    def sure_zoom(self) -> float:
        return _zoom(self._sure_size)

    @property
    def peak_step(self) -> int:
        return step_near(math.sqrt(_span(self._sure_size) * _mean_side(self._sure_size)) / PEAK_SQUARES)

    @property
    def is_spot(self) -> bool:
        return self.span <= SPOT_SPAN and (self._compact or self._has_stood_clear)

    @property
    def is_new(self) -> bool:
        """It has an outline, but its template has yet to fit well."""
        return self.clear > 0.9 and not self._has_stood_clear

    @property
    def _uses_palette(self) -> bool:
        return not self.is_spot and (self.clear < 0.7 or self.span > COLOUR_SPAN)

    @property
    def wants_colour(self) -> bool:
        return self._colour and self._uses_palette

    def _palette_fits(self, scene: Scene) -> bool:
        return self._uses_palette and (scene.thumbnail.chroma is not None) == self._colour

    def _palette_weight(self, scene: Scene) -> float:
        return min(self._palette.weight, CLEAR_COLOUR_WEIGHT if self._has_stood_clear else 1) * self._palette_fits(
            scene
        )

    def scene(self, thumbnail: Cells) -> Scene:
        return Scene(thumbnail, self.zoom, _mean_side(self.size), self.contrast)

    def match(self, scene: Scene) -> tuple[Image, Image]:
        """The similarity at each pixel of the scene, and that of shape alone."""
        self._appearance.power = 1 if self.is_spot else SHAPED_POWER
        shape, weight = self._appearance.match(scene, ANCHOR * (self.clear < 0.9)), self._palette_weight(scene)
        if not weight:
            return shape, shape
        return (1 - weight) * shape + weight * self._palette.match(scene, self.size / scene.zoom), shape

    def look(self, scene: Scene, index: complex, similarity: float, shape: float) -> Look:
        """A match, with the credit of the older views and its outline."""
        similarity += (1 - self._palette_weight(scene)) * max(self._appearance.recall(scene, index) - shape, 0)
        size = self.size / scene.zoom
        found = outline(scene.detail, index, size, outline_reach(size))
        if not found and self.clear > 0.4:
            found = outline(scene.detail, index, size, 1.5 * size + (8 + 8j))
        if found:
            stretch = max((found.size.real + 2) / (size.real + 2), (found.size.imag + 2) / (size.imag + 2))
            # The same shape with a far longer outline has joined up with something.
            joined = stretch > min(MIN_STRETCH + 3 * (1 - self.quality), MAX_STRETCH) and similarity > SAME_SHAPE
            if joined or not MIN_RESIZE < size_ratio(found.size, size) < MAX_RESIZE:
                found = None
        position = scene.to_picture(found.centre if found and self.clear > 0.1 else index)
        return Look(scene, position, index, similarity, found)

    def recognise(self, thumbnail: Cells, seed: complex, time_away: float) -> Look | None:
        """Changes of size and contrast count for half once `time_away` is 1."""
        wide = Scene(thumbnail, thumbnail.pitch, 16 * thumbnail.pitch)
        _, found = object_in_box(wide.detail, wide.to_index(seed), 12 + 12j, from_point=True)
        if not found:
            return None
        position, size = wide.to_picture(found.centre), found.size * wide.zoom
        if not self._has_stood_clear and size_ratio(size, self.size) > MAX_STRETCH:
            return None  # the whole of something that the target is only the end of
        scene = _own_scene(thumbnail, position, size)
        index, fade = scene.to_index(position), scene.contrast / self._clear_contrast
        doubt = SIZE_DOUBT * abs(math.log(size_ratio(size, self._clear_size)))
        doubt += (CONTRAST_DOUBT + SPOT_DOUBT * (abs(size) < SPOT_SPAN)) * abs(math.log(fade))
        doubt /= 1 + time_away
        if self.is_spot or abs(size) < SPECK_SIZE:
            doubt += SPOT_DOUBT
        elif self._has_stood_clear and found.prominence > LONE_PROMINENCE and fade > 0.2:
            doubt -= LONE_CREDIT
        similarity = self._appearance.recognise(scene, index, size / scene.zoom) - doubt
        return Look(scene, position, index, similarity, found._replace(centre=index, size=size / scene.zoom))

    def adopt(self, look: Look) -> None:
        """Start afresh from a look that was recognised."""
        assert look.outline
        self.size, self.contrast, self.clear = look.outline.size * look.scene.zoom, look.scene.contrast, 1.0
        self._appearance.learn(look.scene, look.match, 1.0)

    def take_lean(self, look: Look) -> None:
        if look.outline:
            self.orientation_deg, self.elongation = look.outline.orientation_deg, look.outline.elongation

    def learn(self, look: Look, frames: int, mounted: bool) -> None:
        """As much as so many frames like this one would teach."""

        def over_frames(rate: float) -> float:
            return 1 - (1 - rate) ** frames if frames > 1 else rate

        scene, index, found = look.scene, look.match, look.outline
        size, pace = self.size / scene.zoom, 1.0
        self.clear += (over_frames(CLEAR_RATE) if found else CLEAR_RATE) * (bool(found) - self.clear)
        if self._palette_fits(scene):
            self._palette.learn(scene.thumbnail, look.position, self.size)
        if found and self.clear > 0.15 and (self.is_spot or found.prominence > SIZING_PROMINENCE):
            # A faint spot's outline would grow into the cloud behind it.
            blurred = mounted and self.is_spot and found.prominence < LONE_PROMINENCE and abs(found.size) > FAINT_SPAN
            index += CENTRE_RATE * (not blurred) * (found.centre - index)
            rate = GROW_RATE * min(1.4 * abs(size) / abs(found.size), 1) if abs(found.size) > abs(size) else SHRINK_RATE
            if blurred:
                rate = SHRINK_RATE * (abs(found.size) < abs(size))
            self.size += over_frames(rate) * (found.size * scene.zoom - self.size)
            self.take_lean(look)
        elif self.is_spot:
            # It is passing a pole or a twig, which must not be learned.
            if look.similarity < self.quality - MERGED_DROP:
                self.quality -= 0.002
                return
            index += SUMMIT_RATE * (summit(scene.detail, index, size) - index)
        elif self.quality > RIGID_QUALITY and self.clear > 0.55:  # something is crossing it
            return
        else:
            pace = UNCLEAR_SLOWDOWN
            if self.clear <= 0.4 and look.similarity > SCALING_SIMILARITY:
                self.size *= self._appearance.growth(scene, index) ** SCALE_RATE

        change = (found.contrast if found else strongest(scene.detail, index, size)) - self.contrast
        self.contrast += over_frames(pace * (SPOT_FADE_RATE if change < 0 and self.is_spot else CONTRAST_RATE)) * change
        haste = HASTE * (1 - min(look.similarity, 1)) * (self._has_stood_clear and not self.is_spot)
        self._appearance.learn(scene, index, over_frames(pace * (TEMPLATE_RATE + haste)))
        self._appearance.resize(self.size / self.zoom)
        stands_clear = bool(found) and self.clear > 0.5
        if stands_clear:
            self._clear_size, self._clear_contrast = self.size, self.contrast
        if (stands_clear or not self._has_stood_clear) and look.similarity >= self.quality - KEEP_DROP:
            self._appearance.keep()
            self._has_stood_clear |= stands_clear
        self.quality += over_frames(QUALITY_RATE * pace) * (look.similarity - self.quality)
        if mounted:  # a target that a mount follows goes on turning and receding
            self.quality = min(self.quality, RIGID_QUALITY)
