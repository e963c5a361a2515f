"""Renders one target several times over, as the thumbnails of a flight would show it."""

import cmath
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from theodolite.methods.auto.views import Image, image_of, natural_step
from train import sprites
from train.backdrops import SIDE as BACKDROP_SIDE
from train.backdrops import Backdrop, mast, night_sky
from train.chance import Chance, Layer, cover, fill, oval, rod
from train.sprites import Sprite

SIDE = 56  # squares; training cuts thumbnails of every shape from the middle of these
FINE = 2  # canvas pixels to a square
CANVAS, MIDDLE = SIDE * FINE, SIDE / 2 * (1 + 1j)
SPECK = 5  # squares
VISIBLE, INVISIBLE = 3.5, 1.5  # the target's contrast over the noise

_GRID = np.add.outer(1j * np.arange(CANVAS), np.arange(CANVAS)).astype(np.complex64)


class Shot(NamedTuple):
    """A labelled thumbnail. The target's box is in squares."""

    image: Image
    centre: complex
    size: complex
    step: float = 1.0  # the side of a square, on a scale that all the shots of one target share
    shown: bool | None = True  # None where it is too faint to call
    exact: bool = True  # the box is tight
    is_empty: bool = False  # there is nothing but sky and cloud about the target
    is_distinct: bool = True  # its extent is plain to see, so a loose box about it can be tightened
    exhaust: complex = 0j  # from its nose to its tail, if it has a flame or a trail


@dataclass(frozen=True)
class Moment:
    """How the target and its surroundings look at one time. Lengths are in squares at a step of 1."""

    backdrop: Backdrop
    travel: complex  # of the target from where the rail, the smoke and the neighbours were placed
    length: float
    turn: complex
    squash: complex  # foreshortening across and along the sprite
    lighting: Layer
    stage: int = 0
    flame: float = 0.0  # lengths
    trail: float = 0.0  # opacity
    smoke: float = 0.0  # the size of the clouds about the pad, in lengths
    veil: float = 0.0  # the opacity of cloud or smoke in front
    exposure: float = 1.0


def thumbnail_of(rgb: Image) -> Image:
    """As the gateware sends it, with chroma at half the resolution."""
    luma, red, blue = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb))
    halves = [cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for plane in (blue, red)]
    return image_of(luma, np.array(halves))


def _blurred(layer: Layer, sigma: float) -> Layer:
    return cv2.GaussianBlur(layer, (0, 0), min(max(sigma, 0.3), 6))


def _warped(sprite: Sprite, at: complex, across: complex, along: complex) -> Layer:
    """The sprite on a whole canvas, with its x and y axes, one length long, laid along these vectors."""
    side = min(max(round(1.5 * sprites.SIDE / sprites.LENGTH * max(abs(across), abs(along))), 4), sprites.SIDE)
    small = cv2.resize(sprite.rgba, (side, side), interpolation=cv2.INTER_AREA)
    x, y = (axis * sprites.SIDE / sprites.LENGTH / side for axis in (across, along))
    origin = at - (x + y) * (side - 1) / 2 - (0.5 + 0.5j)
    return cv2.warpAffine(
        small, np.array([[x.real, y.real, origin.real], [x.imag, y.imag, origin.imag]]), (CANVAS,) * 2
    )


class Flight:
    """One target, and all that stays the same from one of its thumbnails to the next."""

    def __init__(self, chance: Chance, backdrops: Sequence[Backdrop]) -> None:
        self._chance, self._backdrops = chance, backdrops
        makers: list[Callable[[Chance, int], Sprite]] = [sprites.rocket, sprites.textured(backdrops), sprites.light]
        makers += [sprites.aircraft, sprites.bird, sprites.drone, sprites.parachute]
        (make,), seed = chance.choices(makers, [50, 25, 13, 3, 2, 2, 5]), chance.random()
        self._is_rocket, self._is_light = make is sprites.rocket, make is sprites.light
        self._is_textured = make is makers[1]
        self._stages = [make(Chance(seed), stage) for stage in (0, 1)]
        self._is_night = chance.happens(0.7 if self._is_light else 0.06)
        self._is_small = self._is_light or chance.happens(0.25)  # the step is 1, so the lens's blur shows
        self._blur = chance.uniform(0.5, 1.8) if self._is_small else chance.spread(0.3, 1.0)
        self._noise = chance.spread(0.5, 4) if self._is_small else chance.spread(0.3, 2)
        self._zoom, self._place = chance.spread(0.6, 2.2), BACKDROP_SIDE / 2 * (1 + 1j) + chance.point(90)
        self._flame_colour = chance.choice([chance.near(255, 170, 90), chance.near(290, 270, 240)])
        self._smoke_colour = chance.choice([chance.colour(170, 255, 0), chance.colour(60, 230, 0.3)])
        self._flare, self._rail_seed = chance.spread(0.6, 4), chance.random()
        self._haze = chance.uniform(0.4, 0.85) * chance.happens(0.15)
        self._fading = chance.spread(6, 80) * chance.happens(0.35)  # canvas pixels over which a trail thins out
        self.is_on_pad = self._is_rocket and chance.happens(0.45)
        # A jet is as slim and as solid as its rocket, and is the easiest thing to take for it.
        self._has_jet = self._is_rocket and chance.happens(0.35)
        if self._has_jet:
            self._flare = chance.spread(0.7, 1.8)
            self._flame_colour = chance.choice([chance.near(250, 175, 125), chance.near(245, 235, 215)])
        self._has_caption = chance.happens(0.06)
        self.start = self._start()
        self._neighbours = [
            (chance.choice([make, chance.choice(makers)])(chance, 0), chance.heading() * chance.uniform(0.7, 2.5))
            for _ in range(chance.choice([0, 0, 0, 0, 1, 1, 2]))
        ]
        stars = round(chance.spread(20, 500)) if self._is_night and chance.happens(0.8) else 0
        self._stars = [(chance.point(90), min(12 / chance.uniform(0.01, 1), 900)) for _ in range(stars)]

    def _start(self) -> Moment:
        chance = self._chance
        upright = chance.happens(0.7 if self._is_rocket else 0.5) and not self._is_light
        moment = Moment(
            backdrop=night_sky(chance) if self._is_night else chance.choice(self._backdrops),
            travel=0j,
            length=1.0,
            turn=cmath.rect(1, chance.gauss(0, 0.12)) if upright else chance.heading(),
            squash=complex(1, chance.uniform(0.3, 1) if self._is_rocket and chance.happens(0.2) else 1),
            lighting=np.ones(3, np.float32) * (chance.spread(0.12, 2) if self._is_light and self._is_night else 1),
        )
        if self._is_light and not self._is_night and chance.happens(0.5):
            moment = replace(moment, lighting=moment.lighting * chance.uniform(0, 0.5))
        if self._is_rocket and chance.happens(0.2):  # in shadow, or lit by its own flame
            moment = replace(moment, lighting=chance.choice([chance.near(30, 30, 35), chance.near(130, 100, 70)]) / 100)
        filled = chance.spread(0.13, 0.9) if self._is_small else chance.factor(0.12)
        if self._is_light and chance.happens(0.7):
            filled = chance.uniform(0.1, 0.25)
        return self._with_exhaust(replace(moment, length=filled / natural_step(self._box(moment)[1])))

    def _with_exhaust(self, moment: Moment) -> Moment:
        chance = self._chance
        if not self._is_rocket:
            return replace(moment, trail=chance.uniform(0.3, 1) * chance.happens(0.4 if self._is_light else 0.05))
        return replace(
            moment,
            flame=chance.spread(0.6, 3) * chance.happens(0.8)
            if self._has_jet
            else chance.spread(0.15, 4) * chance.happens(0.6),
            trail=min(chance.uniform(0.2, 1.4), 1) * chance.happens(0.45),
            smoke=chance.uniform(0.3, 1.2) * chance.happens(0.35),
        )

    def later(self, moment: Moment, change: float) -> Moment:
        """`change` runs from 0, for the next frame, to 1, for another part of the flight."""
        chance = self._chance
        tumble = chance.choice([0.05, 0.15, 0.5, 1.5, 3])
        squash = complex(
            *(min(part * chance.factor(0.25 * change), 1.2) for part in (moment.squash.real, moment.squash.imag))
        )
        light = (
            chance.factor(0.5 * change + 0.15 * self._is_light) * chance.near(100, 100, 100, sigma=0.08 * change) / 100
        )
        moment = replace(
            moment,
            travel=moment.travel
            + chance.choice([-1j * moment.turn] * (1 + 2 * self._is_rocket) + [chance.heading()])
            * chance.spread(0.3, 15 + 40 * change),
            length=moment.length
            * chance.factor((0.03 + 0.15 * change) * chance.choice([1, 1, 1, 3]) * (1 + self._is_light)),
            turn=moment.turn * cmath.rect(1, chance.gauss(0, tumble * (0.05 + change))),
            squash=1 + 1j if self._is_light else squash,
            lighting=moment.lighting * light,
            stage=1 - moment.stage if chance.happens(0.03 + 0.4 * change) else moment.stage,
            exposure=chance.factor(0.03 + 0.2 * change),
            veil=chance.uniform(0.2, 0.9) * chance.happens(0.12),
        )
        if self._is_rocket and self._is_small and chance.happens(0.6 * change):  # it has dwindled to a speck
            moment = replace(moment, length=max(moment.length * chance.spread(0.15, 0.7), 1.5))
        if chance.happens(0.5 * change) and not self._is_night:
            moment = replace(moment, backdrop=chance.choice(self._backdrops))
        if chance.happens(
            (0.03 + 0.3 * change) * (self._is_rocket + self._has_jet)
        ):  # it turns to a silhouette, or catches the sun
            is_lit = moment.lighting.mean() > 0.5
            moment = replace(
                moment, lighting=chance.near(100, 100, 100) / 100 * (chance.spread(0.1, 0.4) if is_lit else 1)
            )
        return self._with_exhaust(moment) if chance.happens(0.08 + 0.7 * change) else moment

    def _axes(self, moment: Moment) -> tuple[complex, complex]:
        span = moment.length * moment.turn
        return span * moment.squash.real, 1j * span * moment.squash.imag

    def _box(self, moment: Moment) -> tuple[complex, complex]:
        """Its centre, from the sprite's middle, and its size."""
        hull, (across, along) = self._stages[moment.stage].hull, self._axes(moment)
        corners = hull.real * across + hull.imag * along
        low, high = complex(corners.real.min(), corners.imag.min()), complex(corners.real.max(), corners.imag.max())
        return (low + high) / 2, high - low

    def shoot(self, moment: Moment, centre: complex, step: float = 1.0, gone: bool = False) -> Shot:
        """With the target at `centre`. If it is `gone`, all else is there as if it were."""
        chance, scale = self._chance, FINE / step
        offset, size = self._box(moment)
        at, (across, along) = FINE * centre - scale * offset, (scale * axis for axis in self._axes(moment))
        pad = at - scale * moment.travel
        canvas = (scenery := self._scenery(moment, pad, scale)).copy()
        if not gone:
            self._exhaust(canvas, moment, at, along)
        # Where the body is too small to see, the head of its trail stands for it.
        behind = scenery if abs(size) / step < SPECK else canvas.copy()
        target = _warped(self._stages[moment.stage], at, across, along)
        if chance.happens(0.15):
            target = self._smeared(target, chance.choice([along / abs(along), chance.heading()]) * chance.uniform(1, 6))
        if not gone:
            self._lay(canvas, target, moment.lighting)
        if moment.veil and not self._is_small and chance.happens(0.5):  # a pole passes in front
            mast(canvas, chance, at + abs(along) * (chance.uniform(-0.5, 0.5) + 1.5j), 3 * abs(along), 1, 8)
        change = canvas - behind
        if moment.veil or (gone and chance.happens(0.3)):
            change *= 1 - self._veil(canvas, moment.veil or 1.0, at, abs(along))[..., None]
        if self._has_caption:
            words = np.zeros((CANVAS, CANVAS), np.uint8)
            cv2.putText(words, "Range 07 Cam", (round(pad.real - 60), round(pad.imag)), 0, 0.4 * scale, 110, 2)
            cover(canvas, words * np.float32(1 / 255), np.full(3, 255, np.float32))
        blur = max(self._blur / step, 0.3) * chance.factor(0.15)
        squares = self._squares(canvas, blur)
        if self._haze:
            squares, change = (
                squares + self._haze * (np.array(cv2.mean(squares)[:3], np.float32) - squares),
                change * (1 - self._haze),
            )
        contrast, noise = float(abs(self._squares(change, blur)).max()), max(self._noise / step, 1.2) / moment.exposure
        clutter = float(abs(squares - _blurred(squares, 1.5)).mean())
        shown = True if contrast > VISIBLE * (noise + clutter) else False if contrast < INVISIBLE * noise else None
        image = self._expose(squares * moment.exposure, step)
        is_empty = moment.backdrop.is_empty and not (self.is_on_pad or self._has_caption or self._stars)
        is_empty &= not (self._neighbours or moment.trail)
        return Shot(
            image,
            centre,
            size / step,
            step,
            shown,
            is_empty=is_empty,
            is_distinct=not self._is_textured,
            exhaust=along / FINE * bool(moment.flame or moment.trail),
        )

    def _scenery(self, moment: Moment, pad: complex, scale: float) -> Layer:
        zoom = self._zoom * scale / FINE
        origin = pad - zoom * self._place
        to_canvas = np.array([[zoom, 0, origin.real], [0, zoom, origin.imag]])
        canvas = cv2.warpAffine(moment.backdrop.rgb, to_canvas, (CANVAS,) * 2, borderMode=cv2.BORDER_REFLECT)
        canvas, length = canvas.astype(np.float32), scale * self.start.length
        if self._stars:
            stars = np.zeros((CANVAS, CANVAS), np.float32)
            for place, flux in self._stars:
                if 0 <= (star := pad + scale * place).real < CANVAS and 0 <= star.imag < CANVAS:
                    stars[int(star.imag), int(star.real)] += 3 * flux * scale**2
            canvas += _blurred(stars, 0.5 * scale)[..., None]
        if self.is_on_pad:
            rail = Chance(self._rail_seed)
            foot = pad + length * self.start.turn * complex(rail.choice([-1, 1]) * rail.uniform(0.02, 0.16), 0.55)
            mast(canvas, rail, foot, length * rail.uniform(0.8, 2.5), self.start.turn, 0.04 * length)
            fill(canvas, rod(foot - 0.3 * length, foot + 0.3 * length, 0.1 * length), rail.colour())
        for sprite, place in self._neighbours:
            across = length * self.start.turn * cmath.rect(0.5 + abs(place) / 4, place.real / 2)
            self._lay(
                canvas,
                _warped(sprite, pad + place * max(length, 8 * scale), across, 1j * across),
                np.ones(3, np.float32),
            )
        if moment.smoke:
            puffs, clouds = Chance(self._rail_seed), np.zeros((CANVAS, CANVAS), np.float32)
            for _ in range(7):
                place = pad + length * (0.6j + moment.smoke * complex(puffs.gauss(0, 0.7), puffs.gauss(-0.1, 0.3)))
                fill(clouds, oval(place, length * moment.smoke * puffs.uniform(0.3, 0.9) * (1 + 1j)), 1.0)
            self._billow(canvas, clouds, 0.06 * length, 1.0)
        return canvas

    def _billow(self, canvas: Layer, shape: Layer, softness: float, opacity: float) -> Layer:
        lumps = self._chance.noise(CANVAS, CANVAS, 10)
        density = opacity * np.clip(_blurred(shape, softness) * (1.3 + 0.3 * lumps), 0, 1)
        cover(canvas, density, self._smoke_colour * cv2.merge([1 + 0.06 * lumps] * 3))
        return density

    def _exhaust(self, canvas: Layer, moment: Moment, at: complex, along: complex) -> None:
        chance, tail = self._chance, at + along / 2
        girth = max(self._stages[moment.stage].girth * abs(along) * (0.7 if self._is_light else 1), 0.8)
        back = along / abs(along)
        if moment.trail:
            shape, start = np.zeros((CANVAS, CANVAS), np.float32), tail + along * moment.flame * 0.6
            end = start + back * cmath.rect(CANVAS * chance.uniform(0.3, 1), chance.gauss(0, 0.08))
            bend = start + (end - start) * 0.2
            fill(
                shape,
                rod(start, bend, girth, wide := girth + min(girth * self._flare, 14) * chance.choice([0.3, 1, 3])),
                1.0,
            )
            fill(shape, rod(bend, end, wide, wide * 1.5), 1.0)
            if self._fading:
                shape *= np.exp(-abs(_GRID - start) / self._fading, dtype=np.float32)
            self._billow(canvas, shape, 0.3 * min(girth, 6), moment.trail)
        if moment.flame:
            shape, reach = np.zeros((CANVAS, CANVAS), np.float32), along * moment.flame * chance.factor(0.15)
            fill(shape, rod(tail, tail + 0.35 * reach, 0.7 * girth, self._flare * girth), 1.0)
            fill(shape, rod(tail + 0.35 * reach, tail + reach, self._flare * girth, self._flare**2 * girth / 3), 1.0)
            glow = _blurred(shape, girth * self._flare) * chance.uniform(0, 1)
            core = _blurred(shape, 0.15 * girth)
            if self._has_jet:
                streaks = 1 + 0.12 * chance.noise(CANVAS, CANVAS, 4)[..., None]
                cover(canvas, core * chance.uniform(0.7, 1), self._flame_colour * streaks)
                glow, core = glow * 0.3, core * chance.uniform(0, 0.1)
            canvas += cv2.merge([glow + chance.uniform(1, 3) * core] * 3) * self._flame_colour
            np.minimum(canvas, 300, out=canvas)

    def _veil(self, canvas: Layer, opacity: float, at: complex, length: float) -> Layer:
        chance, shape = self._chance, np.zeros((CANVAS, CANVAS), np.float32)
        reach = max(length, 16) * chance.uniform(0.6, 3)
        fill(shape, oval(at + chance.jitter(reach / 3), reach * complex(1, chance.uniform(0.6, 1.5))), 1.0)
        return self._billow(canvas, shape, reach / 10, opacity)

    @staticmethod
    def _lay(canvas: Layer, rgba: Layer, lighting: Layer) -> None:
        left, top, width, height = cv2.boundingRect((rgba[..., 3] > 0).view(np.uint8))
        part, sprite = (layer[top : top + height, left : left + width] for layer in (canvas, rgba))
        part += sprite[..., :3] * lighting - part * sprite[..., 3:]

    @staticmethod
    def _smeared(layer: Layer, half_path: complex) -> Layer:
        side = 2 * math.ceil(abs(half_path)) + 1
        kernel, middle = np.zeros((side, side), np.float32), side // 2 * (1 + 1j)
        fill(kernel, rod(middle - half_path, middle + half_path, 0.5), 1.0)
        return cv2.filter2D(layer, -1, kernel / kernel.sum())

    @staticmethod
    def _squares(canvas: Layer, blur: float) -> Layer:
        return cv2.resize(_blurred(canvas, blur), (SIDE, SIDE), interpolation=cv2.INTER_AREA)

    def _expose(self, squares: Layer, step: float) -> Image:
        """Adds the sensor's noise and, where single pixels show, the halos and blocks of a video codec."""
        chance = self._chance
        if self._is_small and self._rail_seed < 0.3:
            squares = squares + 0.8 * (squares - _blurred(squares, 1.2))
        grain = self._noise / step * chance.noise(SIDE, SIDE)[..., None]
        rgb = cv2.convertScaleAbs(np.maximum(squares + grain, 0))
        if self._is_small and step < 1.5 and self._rail_seed % 0.1 < 0.05:
            rgb = cv2.imdecode(cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, chance.randint(55, 95)])[1], 1)
        return thumbnail_of(rgb)
