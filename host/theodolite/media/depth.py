"""Maps the 16-bit pictures of thermal and astronomy cameras to 8 bits, without flattening a faint target."""

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from theodolite.media.frames import Plane

SCENE_LEVELS = 192  # the rest is headroom, for a target beyond the scene's range
NOISE_LEVELS = 2.0  # more gain than this shows nothing new
DETAIL_LEVELS = 32.0  # the most that is added to small things
BLOCK = 8
RELAXATION = 0.99  # a frame, once the scene's range has shrunk
SIGMA_PER_STEP = 0.886  # for Gaussian noise, over the mean difference between neighbours


def is_deep(decoded: av.VideoFrame) -> bool:
    """Deep video in Y, Cb and Cr was graded by its camera, and only needs rounding."""
    form = decoded.format
    return (form.is_rgb or form.name.startswith(("gray", "ya"))) and form.components[0].bits > 10


def deep_samples(decoded: av.VideoFrame) -> NDArray[np.uint16]:
    form = "rgb48le" if decoded.format.is_rgb else "gray16le"
    return np.asarray(decoded.to_ndarray(format=form), np.uint16)


def _noise(grey: NDArray[np.float32]) -> float:
    steps = np.sort(abs(np.diff(grey[:: max(len(grey) // 64, 1)])), axis=None)
    return SIGMA_PER_STEP * float(np.minimum(steps, steps[len(steps) * 9 // 10]).mean()) if steps.size else 0.0


def _background(grey: NDArray[np.float32]) -> NDArray[np.float32]:
    height, width = grey.shape
    blocks = cv2.resize(grey, (-(-width // BLOCK), -(-height // BLOCK)), interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.medianBlur(blocks, 5), (width, height), interpolation=cv2.INTER_LINEAR)


class ToneMap:
    """A straight line through the scene's range, which moves only when the scene leaves it.

    Where that range is so wide that the noise falls below a level, small things get extra gain.
    """

    def __init__(self) -> None:
        self._black: float | None = None
        self._step = 0.0  # counts to a level
        self._quantum = 0  # every count so far is a multiple of this

    def __call__(self, samples: NDArray[np.uint16]) -> Plane:
        stride = max(round((samples.shape[0] * samples.shape[1] / 20_000) ** 0.5), 1)
        sparse = samples[::stride, ::stride]
        if self._quantum != 1:
            self._quantum = int(np.gcd.reduce(sparse, axis=None, initial=self._quantum))
        if self._quantum in (256, 257) and sparse.min() < sparse.max() and not (samples % self._quantum).any():
            return (samples >> 8).astype(np.uint8)  # it began as 8 bits

        counts = samples.astype(np.float32)
        grey = counts if counts.ndim == 2 else cv2.cvtColor(counts, cv2.COLOR_RGB2GRAY)
        low, high = np.percentile(sparse, [0.2, 99.8]).tolist()
        finest = max(_noise(grey) / NOISE_LEVELS, float(np.gcd.reduce(sparse - sparse.min(), axis=None)), 1.0)
        black = self._follow(low, high, finest)
        levels = (counts - black) / self._step
        if self._step > 2 * finest:
            gain = (1 / (2 * finest) - 1 / self._step) / DETAIL_LEVELS
            detail = DETAIL_LEVELS * np.tanh((grey - _background(grey)) * gain)
            levels += detail if levels.ndim == 2 else detail[..., None]
        return np.clip(levels + 0.5, 0, 255).astype(np.uint8)

    def _follow(self, low: float, high: float, finest: float) -> float:
        """Returns the count that is black."""
        needed, middle = max((high - low) / SCENE_LEVELS, finest), (low + high) / 2
        level = 128 if self._black is None else (middle - self._black) / self._step
        self._step = (
            max(needed / 1.1, min(self._step, needed * 1.25), self._step * RELAXATION) if self._step else needed
        )
        room = max(112 - (high - low) / 2 / self._step, 0)
        self._black = middle - min(max(level, 128 - room), 128 + room) * self._step
        return self._black
