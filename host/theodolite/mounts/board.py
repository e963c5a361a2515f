"""Steppers and servos, which the gateware drives and counts."""

from collections.abc import Callable

from theodolite.link.decoder import Report
from theodolite.mounts import Command, Reading
from theodolite.station import BOARD_DRIVERS, Axis, MountSettings
from theodolite_hdl.protocol.commands import encode
from theodolite_hdl.protocol.service import MAX_RATE, RAMP_HZ, RATE_BITS, Axes, Drive

RATE_UNIT_S = (1 << RATE_BITS) / 1e6
BRAKING_S = 0.09  # the least time that the gateware leaves for braking, once the host has fallen silent
MAX_RAMP = 0xFFFF


def _ramp(axis: Axis, acceleration_deg_s2: float) -> int:
    return min(
        max(round(RAMP_HZ / abs(acceleration_deg_s2 * axis.signed_steps_per_deg * RATE_UNIT_S)) - 1, 0), MAX_RAMP
    )


def board_reading(mount: MountSettings, report: Report) -> Reading | None:
    if mount.driver not in BOARD_DRIVERS:
        return None
    first, second = Axes.unpack(report.body).positions
    return Reading(
        report.time_s, (first / mount.first.signed_steps_per_deg, second / mount.second.signed_steps_per_deg)
    )


class BoardMount:
    """A `Mount`. Its readings come among the board's reports, and its watchdog is in the gateware."""

    def __init__(self, mount: MountSettings, write: Callable[[bytes], object]) -> None:
        self._mount, self._write = mount, write
        self._powered = False  # it stays so after a stop: a stepper that is let go loses its place

    def send(self, command: Command) -> None:
        self._powered |= command.engaged
        axes = list(zip(self._mount.axes, command.rates_deg_s, strict=True))
        drive = Drive(
            enable=self._powered,
            servos=self._mount.driver == "servos",
            end_stops=self._mount.end_stops,
            rates=tuple(
                max(min(round(r * a.signed_steps_per_deg * RATE_UNIT_S), MAX_RATE), -MAX_RATE) for a, r in axes
            ),
            ramps=tuple(_ramp(axis, axis.max_acceleration_deg_s2) for axis, _ in axes),
            brakes=tuple(_ramp(axis, max(axis.max_acceleration_deg_s2, abs(r) / BRAKING_S)) for axis, r in axes),
        )
        self._write(encode(drive.pack()))

    def readings(self) -> list[Reading]:
        return []

    def close(self) -> None:
        self.send(Command())
