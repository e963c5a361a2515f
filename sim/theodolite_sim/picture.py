"""A frame as an engine takes it, and the interface that all engines share."""

from collections.abc import Callable
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Plane = NDArray[np.uint8]


class Picture:
    """Full-range Y, Cb and Cr planes of one size. Chroma is made only if a window asks for it; mono has none."""

    def __init__(self, luma: Plane, chroma: Callable[[], tuple[Plane, Plane]] | None = None) -> None:
        self.luma, self._chroma = luma, chroma

    @cached_property
    def chroma(self) -> tuple[Plane, Plane]:
        if self._chroma:
            return self._chroma()
        neutral = np.broadcast_to(np.uint8(128), self.luma.shape)
        return neutral, neutral


class Engine(Protocol):
    """A device without its hardware. Its link is never the bottleneck: the credit alone decides what is sent."""

    def send(self, commands: bytes) -> None:
        """Deliver bytes from the host. They come too late for the next frame, unless that is the first."""

    def expose(self, picture: Picture, timestamp: int) -> bytes:
        """Process a frame taken at `timestamp` microseconds, and return the bytes sent to the host."""
