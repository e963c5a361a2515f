"""An open video theodolite. `theodolite.track` follows targets through a clip."""

from typing import TYPE_CHECKING, Any

from theodolite.errors import InputError

if TYPE_CHECKING:
    from theodolite.run.library import track

__all__ = ["InputError", "track"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `theodolite --help` does not wait for NumPy and FFmpeg.
    if name == "track":
        from theodolite.run.library import track

        return track
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
