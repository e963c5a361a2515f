"""Finders acquire a target that nobody has pointed out."""

from typing import Protocol

from theodolite.link.commander import Program
from theodolite.link.decoder import Report
from theodolite.motion import Sighting


class Finder(Protocol):
    """Uses the device's windows until it has `sightings` of a target of about `size`, oldest first."""

    sightings: list[Sighting]
    size: complex
    size_is_known: bool
    windows: int  # how many it may use, which changes as another target comes or goes

    def plan(self) -> list[Program]: ...

    def observe(self, report: Report, program: Program) -> None: ...
