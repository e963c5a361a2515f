"""The INDI drivers that tests have shown to obey a custom tracking rate, and how each of them takes it.

Others accept such a rate, and then ignore it or read it in other units.
"""

import math
import time

from theodolite.mounts import Pair, Ranges
from theodolite.mounts.indi_link import Link
from theodolite.mounts.pier import SIDEREAL_DEG_S

CREEP_DEG_S, CREEP_S = 0.051 * SIDEREAL_DEG_S, 10.0  # EQMod refuses less than 0.05 times the sidereal rate
FINE_PERIOD = 24  # from here on, one of EQMod's speeds is within 2% of any that is asked for


class Simulator:
    """It takes any rate. `hemisphere` is 1 in the north and -1 in the south."""

    TOP_DEG_S = 4.55
    PROPERTIES: tuple[str, ...] = ()
    KEEPS_RATE = True  # through any change that is made while it is not tracking

    def __init__(self, link: Link, device: str, hemisphere: int) -> None:
        self._hemisphere = hemisphere
        self.offered: tuple[Ranges, Ranges] = (), ()

    def motor_rates(self, rates_deg_s: Pair, running: Pair | None) -> Pair:
        """Returns the rates as the driver counts them while it tracks. `running` are the last that were returned."""
        return rates_deg_s[0], self._hemisphere * rates_deg_s[1]

    def starting_signs(self) -> Pair:
        """Returns what the driver multiplies the rates by as it starts to track."""
        return 1, 1


class EqMod:
    """Sky-Watcher's motors step once in a whole number of timer ticks, so their higher speeds are far apart."""

    TOP_DEG_S = 0.53  # 128 times the sidereal rate; any faster, and a motor must stop for every change
    PROPERTIES = "STEPPERS", "REVERSEDEC", "TIME_LST"
    KEEPS_RATE = False

    def __init__(self, link: Link, device: str, hemisphere: int) -> None:
        self._link, self._device, self._hemisphere, self._turned_s = link, device, hemisphere, 0.0
        number = link.vector(device, "STEPPERS").getfloatvalue
        # The speed at one step a tick. The driver calls the timer's frequency StepsWorm.
        self._full_deg_s = [360 * number(f"{axis}StepsWorm") / number(f"{axis}Steps360") for axis in ("RA", "DE")]
        self.offered = self._ranges(self._full_deg_s[0]), self._ranges(self._full_deg_s[1])

    def _ranges(self, full_deg_s: float) -> Ranges:
        shortest = math.ceil(full_deg_s / self.TOP_DEG_S)
        *coarse, fine = (round(full_deg_s / ticks, 5) for ticks in range(shortest, max(shortest, FINE_PERIOD) + 1))
        return (CREEP_DEG_S, fine), *((speed, speed) for speed in coarse)

    def motor_rates(self, rates_deg_s: Pair, running: Pair | None) -> Pair:
        # It cannot rest one motor and steer the other, so a resting one creeps at 0.8 arcseconds a second.
        wanted, turn, rates = (self._hemisphere * rates_deg_s[0], -rates_deg_s[1]), 1, []
        if not all(wanted) and time.monotonic() - self._turned_s > CREEP_S:
            turn, self._turned_s = -1, time.monotonic()  # to and fro, so that it does not creep past a limit
        for rate, before, full_deg_s in zip(wanted, running or (1, 1), self._full_deg_s, strict=True):
            ticks = round(full_deg_s / max(abs(rate), CREEP_DEG_S))
            # The driver rounds the ticks down, so a little is added to be sure of the number.
            rates.append(math.copysign(full_deg_s / (ticks + 0.25), rate or turn * before))
        return rates[0], rates[1]

    def starting_signs(self) -> Pair:
        swapped = self._link.vector(self._device, "REVERSEDEC")["ENABLE"] == "On"
        return self._hemisphere, -self._hemisphere if swapped else self._hemisphere


EQMOD, SIMULATOR = "indi_eqmod_telescope", "indi_simulator_telescope"
PROGRAMS: dict[str, type[EqMod | Simulator]] = {EQMOD: EqMod, SIMULATOR: Simulator}
