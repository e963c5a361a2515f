"""What a run with a mount is told beforehand."""

from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from theodolite.sky import Pair
from theodolite.sky.cues import CueData
from theodolite.station import Station


class LaunchCue(NamedTuple):
    """How a rocket is expected to leave its pad."""

    acceleration_g: float
    distance_m: float


class Pointing(BaseModel):
    """It is validated once, when it is made. A recording holds it as JSON."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    station: Station
    cue: CueData | None = None
    launch: LaunchCue | None = None
    calibrating: bool = False  # the lens is not known yet, so the target is filtered in pixels and is not followed
    confirming: bool = False  # the mount is to be proved on a landmark, although it may follow nothing
    aligned: bool = False  # the station's alignment was made or confirmed in this power-up of the mount
    offsets_deg: Pair = (0.0, 0.0)  # added to the readings of this power-up
