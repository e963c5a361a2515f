"""The values that a window counts and classifies."""

import numpy as np

from theodolite_hdl.protocol.registers import Features
from theodolite_sim.picture import Picture, Plane

Area = tuple[slice, slice]


def texture(luma: Plane, area: Area) -> tuple[Plane, Plane]:
    """The middle and the deviation of each 3 x 3 block that ends in `area`; the pixel and 0 where there is none."""
    rows, columns = area
    middle, deviation = luma[area].copy(), np.zeros_like(luma[area])
    top, left = max(rows.start, 2), max(columns.start, 2)
    if top < rows.stop and left < columns.stop:
        pixels = luma[top - 2 : rows.stop, left - 2 : columns.stop].astype(np.int32)

        def block_sums(values: np.ndarray) -> np.ndarray:
            down = values[:-2] + values[1:-1] + values[2:]
            return down[:, :-2] + down[:, 1:-1] + down[:, 2:]

        whole = np.s_[top - rows.start :, left - columns.start :]
        middle[whole] = pixels[1:-1, 1:-1]
        deviation[whole] = np.minimum(np.sqrt(9 * block_sums(pixels**2) - block_sums(pixels) ** 2) // 4, 255)
    return middle, deviation


def quantise(picture: Picture, area: Area, features: Features) -> Plane:
    if features == Features():
        return picture.luma[area]
    planes = list(texture(picture.luma, area)) if features.texture else [picture.luma[area]]
    values = np.zeros_like(planes[0])
    for n, (offset, shift, depth) in enumerate(zip(features.offsets, features.shifts, features.depths, strict=True)):
        if depth:
            plane = planes[n] if n < len(planes) else picture.chroma[n - 1][area]
            levels = np.clip(np.arange(256) - offset >> shift, 0, (1 << depth) - 1).astype(np.uint8)
            values = values << np.uint8(depth) | levels.take(plane)
    return values
