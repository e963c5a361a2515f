"""Rendered clips of the things that make trackers let go. A shot's position is NaN while its target is out of sight."""

import cmath
import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator

from theodolite_sim.scenes import (
    FLAME,
    HEIGHT,
    ROCKET,
    SHAPES,
    WIDTH,
    Canvas,
    Colour,
    Outline,
    Shot,
    bounds,
    cloudy_sky,
    expose,
    paint,
    placed,
    plain_sky,
    rectangle,
    texture,
)

Trial = Callable[[Generator], Iterator[Shot]]

UNSEEN = complex(math.nan, math.nan)
AIRCRAFT = np.array([-0.5j, 0.07 - 0.12j, 0.5 + 0.08j, 0.07 + 0.12j, 0.05 + 0.36j, 0.2 + 0.48j])
AIRCRAFT = np.concatenate([AIRCRAFT, -AIRCRAFT[:0:-1].conj()]) - 0.07j
SMALL = 320, 240


def _shot(
    canvas: Canvas, rng: Generator, outline: Outline, position: complex, length: float, colour: Colour, lean: float = 0
) -> Shot:
    paint(canvas, corners := placed(outline, position, length, lean), colour)
    in_sight = 0 <= position.real <= canvas.shape[1] and 0 <= position.imag <= canvas.shape[0]
    return Shot(expose(canvas, rng), position if in_sight else UNSEEN, lean, bounds(corners))


def _wander(frame: int) -> complex:
    return complex(70 + 1.6 * frame, 120 + 35 * math.sin(frame / 18))


def steady(outline: Outline, length: float, colour: Colour) -> Trial:
    def shots(rng: Generator) -> Iterator[Shot]:
        sky = cloudy_sky(rng, *SMALL)
        for frame in range(100):
            yield _shot(sky.copy(), rng, outline, _wander(frame), length, colour, 60 + frame / 2)

    return shots


def jerking_camera(rng: Generator) -> Iterator[Shot]:
    sky, aim = cloudy_sky(rng, 440, 360), 60 + 60j
    for frame in range(100):
        if frame % 15 == 14:
            aim = 60 + 60j + cmath.rect(rng.uniform(15, 35), rng.uniform(0, math.tau))
        left, top = round(aim.real), round(aim.imag)
        canvas = sky[top : top + SMALL[1], left : left + SMALL[0]].copy()
        yield _shot(canvas, rng, AIRCRAFT, _wander(frame) + 60 + 60j - complex(left, top), 14, 40, 90)


def exposure_steps(rng: Generator) -> Iterator[Shot]:
    for frame, shot in enumerate(steady(AIRCRAFT, 12, 60)(rng)):
        yield shot._replace(rgb=(shot.rgb * (1, 0.5, 1.15, 0.35, 0.8)[frame // 20]).clip(0, 255).astype(np.uint8))


def hot_pixels(rng: Generator) -> Iterator[Shot]:
    """Three of them lie on the target's path."""
    hot = [_wander(frame) for frame in (25, 50, 75)] + list(
        rng.uniform(0, SMALL[0], 60) + 1j * rng.uniform(0, SMALL[1], 60)
    )
    for frame in range(100):
        shot = _shot(plain_sky(40, *SMALL), rng, SHAPES["circle"], _wander(frame), 3, 130)
        shot.rgb[np.imag(hot).astype(int), np.real(hot).astype(int)] = 255
        yield shot


def crossing_bird(rng: Generator) -> Iterator[Shot]:
    sky = cloudy_sky(rng, *SMALL)
    for frame in range(100):
        canvas, beat = sky.copy(), 0.4 * math.sin(frame)
        wings = np.array([-0.5 + beat * 1j, -0.15j, 0.5 + beat * 1j, 0.2j])
        paint(canvas, placed(wings, _wander(50) + (frame - 50) * (-1.5 + 2j), 18), 25)
        yield _shot(canvas, rng, AIRCRAFT, _wander(frame), 16, 55, 90)


def white_rocket(rng: Generator) -> Iterator[Shot]:
    """It shrinks from 400 pixels to 10, at the tip of a wider and brighter trail."""
    sky, thin = plain_sky((70, 110, 185)), ROCKET.real * 0.45 + 1j * ROCKET.imag
    for frame in range(240):
        length, lean = 400 * (10 / 400) ** (frame / 239), 3 + frame / 12
        position, canvas = complex(290 + frame / 3, 245 - frame * 0.6), sky.copy()
        for back in np.geomspace(0.62, 40, 90):
            puff = placed(np.array([1j * back + 0.02 * back * rng.normal()]), position, length, lean)[0]
            if puff.imag < HEIGHT + 100:
                paint(
                    canvas,
                    placed(SHAPES["circle"], puff, length * (0.22 + 0.16 * (back - 0.5)) * rng.uniform(0.8, 1.2)),
                    255,
                    0.7,
                )
        yield _shot(canvas, rng, thin, position, length, 205, lean)


def sky_to_ground(rng: Generator) -> Iterator[Shot]:
    """One grey aircraft: dark against the sky, then bright against the ground."""
    scenery = plain_sky(200, *SMALL)
    scenery[120:] = 55 + 9 * texture(rng, SMALL[0], 120, 14)[..., None]
    for frame in range(110):
        yield _shot(scenery.copy(), rng, AIRCRAFT, complex(60 + 1.5 * frame, 55 + 1.2 * frame), 20, 125, 120)


def leaving(direction: complex) -> Trial:
    """Out over one edge, and back in 60 pixels along it."""

    def shots(rng: Generator) -> Iterator[Shot]:
        sky, centre = cloudy_sky(rng, *SMALL), complex(*SMALL) / 2
        edge = centre.real if direction.real else centre.imag
        for frame in range(110):
            out, along = edge + 50 - 2.5 * abs(frame - 55), 60 * min(max((frame - 42) / 26, 0), 1) - 30
            yield _shot(sky.copy(), rng, AIRCRAFT, centre + direction * complex(out, along), 14, 40, 90)

    return shots


def behind_cloud(rng: Generator) -> Iterator[Shot]:
    """A look-alike stays in view all the while."""
    sky = cloudy_sky(rng, *SMALL)
    paint(sky, placed(SHAPES["circle"], 150 + 185j, 7), 40)
    for frame in range(110):
        if 35 <= frame < 70:
            yield Shot(expose(sky, rng), UNSEEN, 0, (0, 0, 0, 0))
        else:
            yield _shot(sky.copy(), rng, SHAPES["circle"], _wander(frame), 7, 40)


def lift_off(rng: Generator) -> Iterator[Shot]:
    """It stands beside a rail before rough ground, and then gains 5 pixels a frame in every frame, up to 40."""
    scenery = cloudy_sky(rng, SMALL[0], 800)
    scenery[660:] = (110, 115, 80) * (1 + 0.15 * texture(rng, SMALL[0], 140, 14)[..., None])
    paint(scenery, placed(rectangle(40), 166 + 715j, 60), 70)
    position = 160 + 725j
    for frame in range(40):
        position -= 5j * min(max(frame - 19, 0), 8)
        canvas = scenery.copy()
        if frame > 18:
            paint(canvas, placed(FLAME, position, 30), (255, 240, 190))
        yield _shot(canvas, rng, ROCKET, position, 30, (90, 25, 30))


def among_stars(rng: Generator) -> Iterator[Shot]:
    """A satellite passes close by stars that are as bright as it is, and goes dark at frame 70."""
    sky = plain_sky(15, *SMALL)
    stars = rng.uniform(0, SMALL[0], 120) + 1j * rng.uniform(0, SMALL[1], 120)
    for star in [*stars[abs(stars - _wander(0)) > 12], *(_wander(frame) + 5j for frame in (20, 45, 76))]:
        paint(sky, placed(SHAPES["circle"], star, 2.2), rng.uniform(90, 255))
    for frame in range(110):
        if frame < 70:
            yield _shot(sky.copy(), rng, SHAPES["circle"], _wander(frame), 2.2, 170)
        else:
            yield Shot(expose(sky, rng), UNSEEN, 0, (0, 0, 0, 0))


def fast_speck(rng: Generator) -> Iterator[Shot]:
    """The case of Sun, Sun and Hou: 3 x 3 pixels, 70 pixels in 17 frames, against cloud, in the infrared."""
    sky = plain_sky(100, 160, 120) + 22 * texture(rng, 160, 120, 45)[..., None]
    for frame in range(18):
        position = 40.5 + 75.5j + frame / 17 * cmath.rect(70, -0.4)
        yield _shot(
            sky.copy(), rng, rectangle(1), position, 3, float(sky[int(position.imag), int(position.real), 0]) + 60
        )


def receding(rng: Generator) -> Iterator[Shot]:
    sky = cloudy_sky(rng)
    for frame in range(150):
        canvas, position, length = (
            sky.copy(),
            complex(200 + 1.5 * frame, 260 - frame / 2),
            110 * (14 / 110) ** (frame / 149),
        )
        yield _shot(canvas, rng, SHAPES["circle"], position, length, (200, 50, 40))


def entering(rng: Generator) -> Iterator[Shot]:
    """Over a skyline with lamps and hot pixels: a brief flash, a disc from frame 20, an aircraft from frame 40."""
    scenery = cloudy_sky(rng)
    scenery[400:] = 70 + 25 * texture(rng, WIDTH, HEIGHT - 400, 10)[..., None]
    scenery[rng.integers(HEIGHT, size=20), rng.integers(WIDTH, size=20)] = 255
    for frame in range(130):
        canvas = scenery.copy()
        if 12 <= frame < 15:
            paint(canvas, placed(SHAPES["circle"], 300 + 200j, 6), 255)
        paint(canvas, placed(SHAPES["circle"], entering_disc(frame), 14), 35)
        yield _shot(canvas, rng, AIRCRAFT, complex(WIDTH - 2 * (frame - 40), 280 - frame / 2), 44, 45, -80)


def entering_disc(frame: int) -> complex:
    return complex(2.5 * (frame - 20), 90 + frame / 3)


TRIALS: dict[str, Trial] = {
    "bright point": steady(SHAPES["circle"], 2.2, 255),
    "dark point": steady(SHAPES["circle"], 2.2, 0),
    "thin": steady(rectangle(14), 60, 245),
    "round": steady(SHAPES["circle"], 30, 50),
    "half the frame": steady(AIRCRAFT, 150, 50),
    "jerking camera": jerking_camera,
    "exposure steps": exposure_steps,
    "hot pixels": hot_pixels,
    "crossing bird": crossing_bird,
    "white rocket": white_rocket,
    "sky to ground": sky_to_ground,
    "behind cloud": behind_cloud,
    "among stars": among_stars,
    **{f"leaving {name}": leaving(way) for name, way in (("left", -1), ("right", 1), ("top", -1j), ("bottom", 1j))},
}
