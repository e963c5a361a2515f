"""What the cell and peak probes report."""

import numpy as np
from numpy.typing import NDArray

from theodolite_hdl.protocol import registers
from theodolite_hdl.protocol.registers import GAIN_BITS, CellProbe, CellSource, PeakProbe, Probe, mean_gain, moved
from theodolite_hdl.protocol.reports import (
    CELL_SIDE,
    DIRECTIONS,
    GRADIENT_MANTISSA_BITS,
    MAX_PEAKS,
    PEAK_MARGIN,
    PLANE_WORDS,
    TAN_22_5,
    Grid,
    Peak,
)
from theodolite_sim.model.codes import encode
from theodolite_sim.model.features import Area, quantise
from theodolite_sim.model.window import View
from theodolite_sim.picture import Plane

Squares = NDArray[np.int16]


def locate(view: View, probe: Probe, max_columns: int) -> tuple[Grid, Area]:
    height, width = view.picture.luma.shape
    x = max(min(moved(probe.x, view.window.vx, view.age), width - probe.width), 0)
    y = max(min(moved(probe.y, view.window.vy, view.age), height - probe.height), 0)
    columns = min(min(probe.width, width) // probe.step, max_columns)
    rows = min(min(probe.height, height) // probe.step, registers.MAX_PROBE_ROWS)
    grid = Grid(x, y, columns, rows) if columns and rows else Grid(x, y)
    return grid, np.s_[y : y + grid.rows * probe.step, x : x + grid.columns * probe.step]


def square_sums(values: NDArray, side: int) -> NDArray[np.int32]:
    """Part squares at the right and the bottom count too."""
    if values.shape[0] % side or values.shape[1] % side:
        values = np.pad(values, [(0, -length % side) for length in values.shape])
    down = values[::side].astype(np.uint16)
    for n in range(1, side):
        np.add(down, values[n::side], out=down, casting="unsafe")
    sums = down[:, ::side].astype(np.int32)
    for n in range(1, side):
        sums += down[:, n::side]
    return sums


def means(plane: Plane, step: int) -> Squares:
    if step == 1:
        return plane.astype(np.int16)
    return (square_sums(plane, step) * mean_gain(step) + (1 << GAIN_BITS - 1) >> GAIN_BITS).astype(np.int16)


def gradient_sums(squares: Squares) -> NDArray[np.int64]:
    """For each cell, 8 directions clockwise from the right. Squares on the rim have no gradient."""
    gx, gy = squares[1:-1, 2:] - squares[1:-1, :-2], squares[2:, 1:-1] - squares[:-2, 1:-1]
    across, down = abs(gx), abs(gy)
    magnitude = np.minimum(np.maximum(across, down) + np.minimum(across, down) // 2, 255)
    rise, run = TAN_22_5
    x_sign, y_sign = np.sign(gx) * (across * run > down * rise), np.sign(gy) * (down * run > across * rise)
    direction = np.array([[5, 6, 7], [4, 0, 0], [3, 2, 1]])[y_sign + 1, x_sign + 1]
    rows, columns = (-(-length // CELL_SIDE) for length in gx.shape)
    cell = np.arange(len(gx))[:, None] // CELL_SIDE * columns + np.arange(gx.shape[1]) // CELL_SIDE
    bins = (cell * DIRECTIONS + direction).ravel()
    return np.bincount(bins, magnitude.ravel(), rows * columns * DIRECTIONS).astype(np.int64)


def cells(view: View, probe: CellProbe) -> bytes:
    grid, area = locate(view, probe, registers.MAX_CELL_COLUMNS)
    first = view.picture.luma[area]
    if probe.source == CellSource.WEIGHTS:
        first = view.table.take(quantise(view.picture, area, view.features))
    planes = [first, *(plane[area] for plane in (view.picture.chroma if probe.colour else ()))]
    body = grid.pack()
    for n, (plane, capacity) in enumerate(zip(planes, PLANE_WORDS, strict=False)):
        squares = means(plane, probe.step)
        if probe.source == CellSource.GRADIENTS:
            codes = encode(gradient_sums(squares), GRADIENT_MANTISSA_BITS)[:capacity]
        elif n:
            codes = (square_sums(squares, 2) >> 2).ravel()[:capacity]
        else:
            codes = (np.pad(squares, ((0, 0), (0, 1))) if grid.columns % 2 else squares).ravel()[: 2 * capacity]
        body += codes.astype(np.uint8).tobytes()
    return body


def peaks(view: View, probe: PeakProbe) -> bytes:
    grid, area = locate(view, probe, registers.MAX_PEAK_COLUMNS)
    if min(grid.columns, grid.rows) < 2 * PEAK_MARGIN:
        return grid.pack()
    # Rows are laid end to end, and places whose squares would wrap round are dropped below.
    squares, stride = means(view.picture.luma[area], probe.step).ravel(), grid.columns
    boxes = squares[:-stride] + squares[stride:]
    boxes = boxes[:-1] + boxes[1:]
    count = len(boxes) - 6 * (stride + 1)
    # One block for all of them: separate arrays of this size spend more time in page faults than in arithmetic.
    sums = np.empty((5, count), np.int16)
    for total, offset in zip(sums, (3 * stride + 3, 3 * stride, 3 * stride - 3, 3, 0), strict=True):
        np.add(boxes[3 * stride + 3 - offset :][:count], boxes[3 * stride + 3 + offset :][:count], out=total)
    pairs, centre = sums[:4], sums[4]
    bright = centre - pairs.max(axis=0) if probe.bright else np.zeros_like(centre)
    response = np.maximum(bright, pairs.min(axis=0) - centre) if probe.dark else bright

    def beside(offset: int) -> Squares:
        return response[stride + 1 + offset : len(response) - stride - 1 + offset]

    inner = beside(0)
    wanted = (inner > probe.floor) & (inner <= probe.ceiling)
    for back in (1, stride, stride - 1, stride + 1):  # a tie goes to the earlier of two neighbours
        wanted &= (inner > beside(-back)) & (inner >= beside(back))
    (places,) = wanted.nonzero()
    places = places[places % stride <= stride - 2 * PEAK_MARGIN]
    places = places[np.argsort(-inner[places], kind="stable")[:MAX_PEAKS]]
    fields = places % stride, places // stride, inner[places], bright[places + stride + 1] <= 0
    words = np.left_shift(fields, [[field.offset] for field in Peak.fields()]).sum(axis=0)
    return grid.pack() + words.astype("<u4").tobytes()
