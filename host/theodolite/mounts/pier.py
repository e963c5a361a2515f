"""From the sky angles that a German equatorial mount reports to the angles of its two axes."""

from theodolite.errors import InputError
from theodolite.sky import Pair
from theodolite.sky.chart import nearest_turn
from theodolite.station import MountSettings

SIDEREAL_DEG_S = 360 / 86164.0905
NEAR_POLE_DEG, AT_POLE_DEG = 85.0, 89.99
OVERRUN_DEG = 1.0  # a mount may have come to rest this far past a limit
MAX_RAISE_DEG = 45.0  # of the counterweight shaft above the level


class Pier:
    """East of the pier, the axes read hour angle and declination. West of it, the tube has gone over the pole.

    On both sides the first axis reads 90 with the counterweight straight down, and 0 or 180 with its shaft level.
    """

    def __init__(self, mount: MountSettings) -> None:
        self._mount = mount
        self._first_deg: float | None = None

    def axes(self, hour_angle_deg: float, declination_deg: float, west: bool) -> Pair:
        if self._first_deg is not None and abs(declination_deg) > NEAR_POLE_DEG:
            # The side is reported apart from the angles, so it may be out of step with them while it changes.
            # The first axis cannot have jumped by half a turn.
            west = abs(nearest_turn(hour_angle_deg - self._first_deg, 0)) > 90
        elif abs(declination_deg) > AT_POLE_DEG:
            # This is where a mount starts, on neither side, and with its counterweight down.
            west = abs(nearest_turn(hour_angle_deg - 90, 0)) > 90
        angles = (hour_angle_deg + 180, 180 - declination_deg) if west else (hour_angle_deg, declination_deg)
        first, second = (
            nearest_turn(angle, sum(axis.travel_deg) / 2) for angle, axis in zip(angles, self._mount.axes, strict=True)
        )
        if self._first_deg is None:
            self._check_travel((first, second), west)
        self._first_deg = first
        return first, second

    def _check_travel(self, angles: Pair, west: bool) -> None:
        """Limits that were written as sky angles would steer the tube over the pole and into the pier."""
        low, high = self._mount.first.travel_deg
        if (raised := max(-low, high - 180)) > MAX_RAISE_DEG:
            raise InputError(
                f"mount.first.travel_deg would raise its counterweight {raised:.0f} degrees above the level; "
                "a German mount's first axis reads from 0 to 180 while the counterweight is down"
            )
        for name, angle, axis in zip(("first", "second"), angles, self._mount.axes, strict=True):
            if not axis.travel_deg[0] - OVERRUN_DEG <= angle <= axis.travel_deg[1] + OVERRUN_DEG:
                raise InputError(
                    f"its tube is {'west' if west else 'east'} of the pier, where its {name} axis reads {angle:.0f}, "
                    f"outside mount.{name}.travel_deg; a German mount's limits are angles of its axes, not of the sky"
                )
