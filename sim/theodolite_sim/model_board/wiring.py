"""The wires between a sensor and the board."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from theodolite_sim.picture import Plane
from theodolite_sim.sensors import Timing


class Span(NamedTuple):
    vsync: int
    href: int
    clocks: int


@dataclass(frozen=True)
class Wiring:
    """Wires are named as on the module: D0 to D7, VSYNC, HREF, PCLK, XCLK, SCL, SDA, RESET and PWDN."""

    stuck: dict[str, int] = field(default_factory=dict)
    swapped: tuple[str, ...] = ()
    shorted: tuple[str, ...] = ()  # the low one wins

    def carry(self, **levels: int) -> list[int]:
        """What arrives on these wires."""
        if self.swapped and set(self.swapped) <= set(levels):
            levels |= dict(zip(self.swapped, [levels[name] for name in reversed(self.swapped)], strict=True))
        if self.shorted and set(self.shorted) <= set(levels):
            levels |= dict.fromkeys(self.shorted, min(levels[name] for name in self.shorted))
        return [self.stuck.get(name, level) for name, level in levels.items()]

    def spoils(self, *names: str) -> bool:
        return any(name in names for name in (*self.stuck, *self.swapped, *self.shorted))

    @cached_property
    def bytes_arriving(self) -> Plane:
        bits = [self.carry(**{f"D{line}": byte >> line & 1 for line in range(8)}) for byte in range(256)]
        return np.packbits(bits, axis=1, bitorder="little").ravel()

    def clock_hz(self, timing: Timing) -> float:
        if set(self.swapped) == {"PCLK", "HREF"}:
            return timing.active_lines / timing.frame_s
        return 0.0 if self.spoils("PCLK", "XCLK") else timing.pclk_hz

    def spans(self, timing: Timing) -> list[Span]:
        """VSYNC and HREF through a frame."""
        between, valid, clocks = timing.vsync_between_frames, timing.href_valid, timing.line_clocks
        blank = timing.frame_lines - timing.active_lines - timing.lines_before
        line = [(1 - between, valid, timing.line_bytes), (1 - between, 1 - valid, clocks - timing.line_bytes)]
        opening = [(between, 1 - valid, blank * clocks), (1 - between, 1 - valid, timing.lines_before * clocks)]
        sent = opening + line * timing.active_lines
        return [Span._make([*self.carry(VSYNC=vsync, HREF=href), clocks]) for vsync, href, clocks in sent if clocks]
