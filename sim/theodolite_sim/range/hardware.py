"""The camera and the mount as they really are, which need not be what the host is told."""

from dataclasses import dataclass, field

from theodolite_sim.range.camera import Lens
from theodolite_sim.range.head import Fitting, Mechanics


@dataclass(frozen=True)
class Hardware:
    lens: Lens
    mechanics: Mechanics = field(default_factory=Mechanics)
    fitting: Fitting = field(default_factory=Fitting)
    exposure_s: float = 0.002
    readout_s: float = 0.0  # from the first row to the last
    latency_s: float = 0.0  # from the end of the first row's exposure to the frame's timestamp
    reading_s: float = 0.0  # the least time between readings of the axes; with 0, each frame has one
