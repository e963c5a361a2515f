"""Prepares a whole-frame search for the object in a template picture."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from theodolite.errors import InputError
from theodolite.link.bodies import decode_cells
from theodolite.methods.descriptor import CELLS_ACROSS, Descriptor, descriptor_shape, gradient_probe
from theodolite.methods.sweep import Sweep
from theodolite_hdl.protocol.registers import MAX_STEP, WINDOWS, CellProbe
from theodolite_hdl.protocol.reports import CELL_SIDE

MIN_SIDE = 8
MAX_SIDE = MAX_STEP * CELL_SIDE * (CELLS_ACROSS + 2)
MAX_TILES = 48  # 24 frames, and as many again for close looks, keep a search within a second at 60 frames/s

Planes = NDArray[np.uint8]  # Y, Cb and Cr
Template = list[list[list[int]]]  # the same, in a form that JSON can hold
ProbePicture = Callable[[Planes, CellProbe], bytes]


def sweep_for(template: Planes, width: int, height: int, probe: ProbePicture) -> Sweep:
    """`probe` gives the body of the cells report that the device would send for a picture."""
    _, down, across = template.shape
    if not (min(across, down) >= MIN_SIDE and across <= min(width, MAX_SIDE) and down <= min(height, MAX_SIDE)):
        limit = f"{min(width, MAX_SIDE)}x{min(height, MAX_SIDE)}"
        raise InputError(f"the template is {across}x{down}; it must be from {MIN_SIDE}x{MIN_SIDE} to {limit}")

    def describe(min_step: int, offset: complex = 0j) -> Descriptor:
        """`offset` is in cells."""
        columns, rows, step = descriptor_shape(across, down, min_step)
        rim = 2 * CELL_SIDE * step
        padded = np.pad(template, ((0, 0), (rim, rim), (rim, rim)), mode="edge")
        centre = complex(across / 2 + rim, down / 2 + rim)
        request = gradient_probe(centre - offset * CELL_SIDE * step, columns, rows, step, colour=True)
        cells = decode_cells(probe(padded, request), request)
        return Descriptor(cells.values, step, centre - cells.centre)

    fine = describe(1)
    if not fine.sums.any():
        raise InputError("the template is blank")
    for step in range(fine.step, MAX_STEP + 1):
        sweep = Sweep([describe(step, offset) for offset in (0, 0.5, 0.5j, 0.5 + 0.5j)], fine, width, height, WINDOWS)
        if sweep.tiles <= MAX_TILES:
            break
    sweep.size = complex(across, down)
    return sweep
