"""Turns labelled thumbnails into the questions that the matcher is asked, with their answers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from theodolite.methods.auto.likeness import likeness, pattern_of
from theodolite.methods.auto.views import VIEW_SIDE, Image, View, marked, natural_step, view_of
from train.backdrops import Backdrop
from train.chance import Chance
from train.footage import RealClip
from train.scenes import MIDDLE, SIDE, Flight, Shot

LIKENESS_SCALE = 127
SAMPLE = np.dtype(
    [
        ("thumbnail", np.uint8, (SIDE, SIDE, 4)),
        ("likeness", np.int8, (4, SIDE, SIDE)),  # times `LIKENESS_SCALE`
        ("views", np.uint8, (2, VIEW_SIDE, VIEW_SIDE, 4)),  # the first and the latest
        ("view_sizes", np.float32, (2, 2)),
        ("box", np.float32, 4),  # the answer: centre and size, in squares
        ("shown", bool),
        ("exact", bool),
        ("real", bool),
    ]
)
Sample = tuple[
    Image, np.ndarray, list[Image], list[tuple[float, float]], tuple[float, float, float, float], bool, bool, bool
]
REACH = 22  # squares from a thumbnail's middle within which its target lies


def _sample(shot: Shot, image: Image, views: Sequence[tuple[Image, complex]], real: bool) -> Sample:
    box = shot.centre.real, shot.centre.imag, shot.size.real, shot.size.imag
    sizes = [(size.real, size.imag) for _, size in views]
    planes = np.rint(LIKENESS_SCALE * likeness(image, [pattern_of(*view) for view in views])).astype(np.int8)
    return image, planes, [view for view, _ in views], sizes, box, bool(shot.shown), shot.exact, real


def _roughly(shot: Shot, chance: Chance, error: float) -> tuple[complex, complex]:
    """The target's box, as a tracker or a hand might have put it."""
    miss, both = chance.jitter(error), chance.factor(1.5 * error)
    centre = shot.centre + complex(miss.real * (shot.size.real + 3), miss.imag * (shot.size.imag + 3))
    width, height = ((side + 1) * both * chance.factor(1.5 * error) - 1 for side in (shot.size.real, shot.size.imag))
    return centre, complex(max(width, 0.5), max(height, 0.5))


def _loosely(shot: Shot, chance: Chance) -> tuple[complex, complex]:
    """A box that a hand has drawn well clear of the target."""
    across, down = (chance.uniform(0, max(22 - side, 6)) for side in (shot.size.real, shot.size.imag))
    miss = complex(across * chance.gauss(0, 0.15), down * chance.gauss(0, 0.15))
    return shot.centre + miss, shot.size + complex(across, down)


def _slipped(view: View, exhaust: complex, chance: Chance) -> View:
    """The box has grown over the exhaust or the scenery, or has left the target for them."""
    reach = exhaust or chance.heading() * (abs(view.size) + 4) * 0.7
    if chance.happens(0.45):
        return view._replace(centre=view.centre + reach * chance.uniform(0.5, 1.2), size=view.size * chance.factor(0.2))
    reach *= chance.uniform(0.1, 0.6)
    growth = complex(abs(reach.real), abs(reach.imag)) * chance.uniform(0.5, 2) + abs(reach) * chance.random() * (
        1 + 1j
    )
    return view._replace(centre=view.centre + reach, size=view.size + growth)


def _match(first: Shot, latest: Shot, shot: Shot, chance: Chance, real: bool = False) -> Iterator[Sample]:
    """Where is the target that these two views show? The latest view's box is the rougher, so that drift is undone."""
    if first.shown and latest.shown is not None and shot.shown is not None:
        errors = (first, 0.02), (latest, chance.choice([0.02, 0.04, 0.08, 0.2]))
        seen = [View(each.image, *_roughly(each, chance, error), each.step) for each, error in errors]
        if first.is_distinct and first.step == shot.step == 1 and chance.happens(0.08):
            seen[0] = View(first.image, *_loosely(first, chance), first.step)
        if chance.happens(0.3 if latest.exhaust else 0.1):
            seen[1] = _slipped(seen[1], latest.exhaust, chance)
        views = [view.scaled(shot.step, seen[1].size * latest.step) for view in seen]
        yield _sample(shot, shot.image, views, real)


def _pick(shot: Shot, chance: Chance, real: bool = False) -> Iterator[Sample]:
    """What did the user point at, with a click or a box? Where the target is not shown, the answer is nothing."""
    if shot.shown is None or not (shot.shown or shot.is_empty):
        return
    centre, size = _roughly(shot, chance, 0.05)
    if chance.happens(0.55) or natural_step(size) > 1.5:
        along = chance.point(chance.choice([0.15, 0.15, 0.4]))
        miss = chance.jitter(chance.choice([0.5, 1, 2, 3, 5] if shot.is_empty or real else [0.3, 0.7]))
        centre, size = shot.centre + complex(along.real * shot.size.real, along.imag * shot.size.imag) + miss, 0j
    elif (shot.is_distinct or shot.is_empty) and chance.happens(0.65):
        centre, size = _loosely(shot, chance)
    if abs(centre - MIDDLE) < 12:
        yield _sample(shot, marked(shot.image, centre, size), [(view_of(shot.image, centre), size)] * 2, real)


def rendered_samples(chance: Chance, backdrops: Sequence[Backdrop]) -> Iterator[Sample]:
    """Of one flight."""
    flight = Flight(chance, backdrops)

    def somewhere(reach: float = REACH) -> complex:
        return MIDDLE + chance.point(reach)

    start = flight.shoot(flight.start, somewhere(4))
    if not start.shown:
        return
    moment = flight.start if chance.happens(0.2) else flight.later(flight.start, chance.choice([0, 0.3, 0.6, 1]))
    one = flight.shoot(replace(moment, veil=0), somewhere(14))
    two = flight.shoot(flight.later(moment, chance.choice([0, 0, 0.1, 0.3])), somewhere(), chance.factor(0.1))
    far = flight.shoot(flight.later(moment, chance.choice([0, 0.3, 0.7])), somewhere(), chance.spread(0.8, 3.5))
    gone = flight.shoot(
        chance.choice([moment, flight.later(moment, 0.3)]), somewhere(12), chance.choice([1, far.step]), True
    )
    for first, latest, shot in (
        (start, one, two),
        (start, two, one),
        (start, one, far),
        (start, chance.choice([start, one]), gone),
        (start, *chance.choice([(start, one), (start, two), (two, far)])),
        chance.choice([(start, start, two), (two, one, start), (start, far, two), (start, two, far)]),
        # After a slip, the latest view shows only the scenery that the target has left.
        *([(start, gone, two), (start, gone, gone)] if chance.happens(0.15) else []),
    ):
        yield from _match(first, latest, shot, chance)
    if flight.is_on_pad:  # the pad looks the same a moment after the rocket has gone
        yield from _match(start, start, flight.shoot(flight.start, somewhere(10), gone=True), chance)
    yield from _pick(chance.choice([start, gone]) if gone.is_empty else start, chance)
    if chance.happens(0.8):  # a click comes before the size is known, so the step may be far from the best
        yield from _pick(flight.shoot(flight.start, somewhere(3), chance.spread(0.55, 4)), chance)


def real_samples(chance: Chance, clip: RealClip) -> Iterator[Sample]:
    """Of one stretch of a clip."""
    count = len(clip.frames)

    def shoot(frame: int, reach: float, coarser: float = 1.0, about: complex | None = None) -> Shot:
        step = max(round(clip.natural_step(now) * coarser), 1)
        return clip.shoot(frame, (clip.box(frame)[0] if about is None else about) + step * chance.point(reach), step)

    def after(frames: int) -> int:
        return min(max(now + chance.randint(-frames, frames), 0), count - 1)

    now = chance.randrange(count)
    first, latest = shoot(after(chance.choice([10, count])), 3), shoot(now, 10)
    for shot in (
        shoot(after(5), REACH),
        shoot(after(60), REACH, chance.spread(1, 4)),
        shoot(frame := after(60), 12, chance.choice([1, 1, 2, 3]), clip.decoy(frame, chance)),
    ):
        yield from _match(first, latest, shot, chance, real=True)
    if chance.happens(0.25):  # after a slip, the latest view shows a lamp or a branch
        decoy = clip.decoy(now, chance)
        slipped = shoot(now, 4, about=decoy)
        slipped = slipped._replace(centre=slipped.centre + (decoy - clip.box(now)[0]) / slipped.step)
        if abs(slipped.centre - MIDDLE) < REACH:
            yield from _match(first, slipped, shoot(after(5), 12, about=decoy), chance, real=True)
    if chance.happens(0.6):
        yield from _pick(shoot(now, 2, chance.choice([1, 1, 2, 3, 5])), chance, real=True)
    else:
        blank = shoot(now, 0, chance.choice([1, 2, 5]), complex(chance.uniform(0, 600), chance.uniform(0, 300)))
        if blank.is_empty and abs(blank.centre - MIDDLE) > SIDE / 2:
            yield from _pick(blank._replace(centre=MIDDLE, shown=False), chance, real=True)
