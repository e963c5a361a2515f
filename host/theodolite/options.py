"""The choices that a run offers. Light to import, for the command line."""

from dataclasses import dataclass
from os import PathLike

from theodolite.errors import InputError

CHOICES = {
    "method": ("auto", "gilbert", "gmm", "meanshift", "hog"),
    "engine": ("model", "rtl"),
    "predictor": ("kalman", "paper"),
}


@dataclass(frozen=True)
class Options:
    method: str = "auto"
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
