"""The pictures that the matcher is given. Training makes its samples with these same functions.

A thumbnail's pixels are called squares, since each is the mean of a square of the camera's pixels. Places are complex
numbers, x + iy, from a picture's top-left corner, and so are sizes: width + i height.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]  # rows, columns, then Y, Cb, Cr and the mark that shows what the user pointed at

VIEW_SIDE = 32
VIEW_CENTRE = 16.5 + 16.5j  # the middle of one of the network's cells
MEAN_SIDE, LONGEST_SIDE = 14, 26  # squares: a target is best seen at the finest step at which it is within both
NEUTRAL = 128  # the chroma of grey, and the mark where nothing was pointed at


def natural_step(size: complex) -> float:
    """The side of a square, in pixels, at which a target of this size is best seen."""
    return max(math.sqrt(size.real * size.imag) / MEAN_SIDE, max(size.real, size.imag) / LONGEST_SIDE)


def image_of(luma: NDArray[np.uint8], chroma: NDArray[np.uint8] | None) -> Image:
    """Joins a thumbnail's planes. Cb and Cr have half the resolution of the luma, whose sides must be even."""
    unmarked = np.full(luma.shape, NEUTRAL, np.uint8)
    if chroma is None:
        return cv2.merge([luma, unmarked, unmarked, unmarked])
    blue, red = (cv2.resize(plane, luma.shape[::-1], interpolation=cv2.INTER_NEAREST) for plane in chroma)
    return cv2.merge([luma, blue, red, unmarked])


def part_about(plane: np.ndarray, centre: complex, reach: complex) -> tuple[np.ndarray, complex]:
    """The part within `reach` of `centre`, and its corner."""
    low, high = centre - reach, centre + reach
    left, top = max(round(low.real), 0), max(round(low.imag), 0)
    return plane[top : max(round(high.imag), 0), left : max(round(high.real), 0)], complex(left, top)


def spot_contrast(image: Image, sigma: float, surround_sigma: float) -> NDArray[np.float32]:
    """How much brighter each spot of the luma is than its surround: a difference of Gaussians."""
    luma = image[..., 0].astype(np.float32)
    return cv2.GaussianBlur(luma, (0, 0), sigma) - cv2.GaussianBlur(luma, (0, 0), surround_sigma)


def view_of(image: Image, centre: complex, shrink: float = 1.0) -> Image:
    """The part of a thumbnail about `centre`, as it would look with squares `shrink` times as large."""
    if shrink > 1.2:  # sampling alone would miss fine detail, which the gateware averages
        rows, columns = image.shape[:2]
        across, down = max(round(columns / shrink), 1), max(round(rows / shrink), 1)
        image = cv2.resize(image, (across, down), interpolation=cv2.INTER_AREA)
        centre, shrink = complex(centre.real * across / columns, centre.imag * down / rows), shrink * across / columns
    origin = centre - shrink * (VIEW_CENTRE - (0.5 + 0.5j)) - (0.5 + 0.5j)
    to_source = np.array([[shrink, 0, origin.real], [0, shrink, origin.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, to_source, (VIEW_SIDE, VIEW_SIDE), flags=flags, borderMode=cv2.BORDER_REPLICATE)


class View(NamedTuple):
    """A thumbnail in which the target was seen, with the target's box in squares."""

    image: Image
    centre: complex
    size: complex
    step: float

    def scaled(self, step: float, present_size: complex) -> tuple[Image, complex]:
        """The view and its box, as a thumbnail of this step would show a target that is now so many pixels in size."""
        nearer = max(natural_step(self.size * self.step), 1) / max(natural_step(present_size), 1)
        shrink = max(nearer * step / self.step, 0.25)
        return view_of(self.image, self.centre, shrink), self.size / shrink


def marked(image: Image, centre: complex, size: complex) -> Image:
    """A copy that shows what the user pointed at: a box is marked above neutral and a click, of no size, below."""
    extent = size or 3 + 3j
    down, across = (
        np.clip(side / 2 + 0.5 - abs(np.arange(count) + 0.5 - middle), 0, 1)
        for count, middle, side in zip(
            image.shape, (centre.imag, centre.real), (extent.imag, extent.real), strict=False
        )
    )
    copy = image.copy()
    copy[..., 3] = NEUTRAL + (48 if size else -127) * np.outer(down, across)
    return copy
