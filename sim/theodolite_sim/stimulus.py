"""Seeded frames and commits that reach the device's corners. Benches and engine comparisons share them."""

import numpy as np
from numpy.random import Generator

from theodolite_hdl.protocol import registers
from theodolite_hdl.protocol.commands import CommandHeader, encode_commit
from theodolite_hdl.protocol.registers import (
    LEVELS,
    MAX_STEP,
    WINDOWS,
    CellProbe,
    Features,
    PeakProbe,
    Settings,
    Window,
)
from theodolite_sim.picture import Picture, Plane


def pick(rng: Generator, *choices: int | np.integer) -> int:
    return int(choices[rng.integers(len(choices))])


def random_plane(rng: Generator, width: int, height: int) -> Plane:
    """Noise, a flat field, a few levels in runs, or specks."""
    shape = height, width
    levels = rng.integers(0, LEVELS, 3, dtype=np.uint8)
    match rng.integers(5):
        case 0:
            return np.full(shape, pick(rng, 0, 255, levels[0]), np.uint8)
        case 1:
            return rng.choice(levels, shape)
        case 2:
            return np.where(rng.random(shape) < 0.03, levels[0], levels[1])
    return rng.integers(0, LEVELS, shape, dtype=np.uint8)


def random_picture(rng: Generator, width: int, height: int) -> Picture:
    luma, cb, cr = (random_plane(rng, width, height) for _ in range(3))
    return Picture(luma, lambda: (cb, cr))


def random_window(rng: Generator, width: int, height: int) -> Window:
    """Inside, on or past any edge; from no pixel through one to more than the frame."""

    def span(side: int) -> tuple[int, int]:
        size = pick(rng, 0, 1, side, side + 9, *rng.integers(1, side + 1, 6))
        return pick(rng, 0, side - size, -size, side, *rng.integers(-size // 2, side - size // 2 + 1, 8)), size

    (x, across), (y, down) = span(width), span(height)
    return Window(
        x=x,
        y=y,
        width=across,
        height=down,
        vx=pick(rng, 0, 0, *rng.integers(-40, 40, 3), rng.integers(-2048, 2048)),
        vy=pick(rng, 0, 0, *rng.integers(-40, 40, 3), rng.integers(-2048, 2048)),
        shear=pick(rng, 0, 0, rng.integers(-256, 256), rng.integers(-1024, 1024)),
        border=pick(rng, 0, 0, 1, 2, 3, rng.integers(min(width, 256))),
        plume=int(rng.integers(512)),
        project=int(rng.integers(4)),
        fix=rng.random() < 0.9,
        histograms=rng.random() < 0.7,
        sharpness=rng.random() < 0.3,
    )


def random_features(rng: Generator) -> Features:
    offsets, shifts, depths = (tuple(rng.integers(limit, size=3).tolist()) for limit in (160, 8, pick(rng, 4, 4, 16)))
    return Features(pick(rng, 0, 1), offsets, shifts, depths) if rng.random() < 0.7 else Features()


def random_probe(rng: Generator, width: int, height: int) -> tuple[int, int, int, int, int]:
    place = random_window(rng, width, height)
    step = pick(rng, 0, 1, 1, 1, 2, 2, 3, 5, rng.integers(MAX_STEP + 1))
    return place.x, place.y, place.width, place.height, step


def random_cell_probe(rng: Generator, width: int, height: int) -> CellProbe:
    return CellProbe(*random_probe(rng, width, height), source=pick(rng, 0, 1, 2, 2, 3), colour=pick(rng, 0, 1))


def random_peak_probe(rng: Generator, width: int, height: int) -> PeakProbe:
    floor, ceiling = pick(rng, 0, 0, rng.integers(400)), pick(rng, 2047, rng.integers(600))
    return PeakProbe(*random_probe(rng, width, height), floor, ceiling, pick(rng, 0, 1, 1), pick(rng, 0, 1, 1))


def random_commit(rng: Generator, frame: int, settings: Settings) -> bytes:
    writes = [(registers.SETTINGS_ADDRESS, settings.pack())]
    for window in range(WINDOWS):
        makers = random_window, random_cell_probe, random_peak_probe
        for record in (random_features(rng), *(make(rng, settings.width, settings.height) for make in makers)):
            writes.append((registers.window_address(window, type(record)), record.pack()))
        start = pick(rng, 0, rng.integers(LEVELS))
        writes.append((registers.table_address(window) + start, rng.bytes(int(rng.integers(1, LEVELS - start + 1)))))
    return encode_commit(CommandHeader(commit=int(rng.integers(256)), frame=frame & 0xFFFF), writes)
