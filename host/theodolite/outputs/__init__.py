"""Where a run's results go. This file is light to import, for the command line."""

from dataclasses import dataclass
from pathlib import Path

Address = tuple[str, int]

CONSOLE_ADDRESS = "127.0.0.1", 8470
RECORDINGS = Path("recordings")


@dataclass(frozen=True)
class Destinations:
    out: Path | None = None
    stats: Path | None = None
    video: Path | None = None
    json: bool = False
    udp: Address | None = None
    console: bool = False
    listen: Address | None = None
    record: Path | None = None
    recording: bool = False  # even without `record`, under a new name
