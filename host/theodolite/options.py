"""The choices that a run offers. Light to import, for the command line."""

import math
from dataclasses import dataclass
from os import PathLike

from theodolite.errors import InputError

CHOICES = {
    "engine": ("model", "rtl"),
    "predictor": ("kalman", "paper"),
}


@dataclass(frozen=True)
class Options:
    method: str = "auto"  # one of `methods.METHODS`
    engine: str = "model"
    predictor: str = "kalman"
    plume: bool = False
    acquire: bool = False  # take the first object that enters and stays
    template: str | PathLike[str] | None = None  # or the first that looks like this picture
    fps: float = 30.0  # of a folder of images, which has no times of its own
    start: float = 0.0  # seconds into a clip
    end: float | None = None

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise InputError(f"no {name} is called {getattr(self, name)!r}; choose from {', '.join(choices)}")
        if not 0.001 <= self.fps <= 100_000:
            raise InputError(f"fps must be between 0.001 and 100000, not {self.fps:g}")


LEVELS = ("low", "high")
BYTE_ORDERS = ("yuyv", "uyvy")


@dataclass(frozen=True)
class CameraOptions:
    """The settings of a board's camera. One that is None is measured, or controlled automatically."""

    mode: str | None = None
    exposure_ms: float | None = None
    gain: float = 1.0
    mirror: bool = False
    flip: bool = False
    pattern: bool = False
    vsync: str | None = None  # its level between frames
    href: str | None = None  # its level on valid bytes
    byte_order: str | None = None

    def __post_init__(self) -> None:
        for name, value in (("exposure", self.exposure_ms), ("gain", self.gain)):
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"the {name} must be a number above 0, not {value:g}")
        if self.gain != 1 and self.exposure_ms is None:
            raise InputError("a fixed gain needs a fixed exposure too")


@dataclass(frozen=True)
class CameraChoice:
    """The camera of a live run: a webcam if one is named, and otherwise a board's."""

    webcam: str | None
    port: str | None
    options: CameraOptions
