"""A telescope, with perhaps a focuser and a rotator, behind an ASCOM Alpaca server."""

import math
from concurrent.futures import ThreadPoolExecutor

from theodolite.errors import InputError
from theodolite.mounts import Optics, Pair, Ranges, Reading
from theodolite.mounts.alpaca_angles import Angles
from theodolite.mounts.alpaca_device import Device
from theodolite.station import Station


class Alpaca:
    """A `Driver`. Its readings say which rates the mount offers, and the limits choose among those."""

    def __init__(self, station: Station) -> None:
        self._mount = mount = station.mount
        self._telescope = telescope = Device(mount.address, "telescope", mount.device)
        self._focuser = Device(mount.address, "focuser", mount.focuser) if mount.focuser else None
        self._rotator = Device(mount.address, "rotator", mount.rotator) if mount.rotator else None
        for device in filter(None, (telescope, self._focuser, self._rotator)):
            device.put("Connected", Connected=True)
        if not all(telescope.get("CanMoveAxis", Axis=number) for number in range(2)):
            raise InputError("its driver cannot move an axis at a given rate")
        if telescope.get("AtPark"):
            raise InputError("it is parked; unpark it first")
        if self._focuser and not self._focuser.get("Absolute"):
            raise InputError("its focuser does not know its position")
        self._angles = Angles(station, telescope)
        self._offered = self._ranges(0, "first"), self._ranges(1, "second")
        self._focus_steps = self._focuser.get("MaxStep") if self._focuser else 0
        self._rates: list[float] | None = None  # until we take the mount over; NaN where one is not known
        self._stoppers = ThreadPoolExecutor(2)

    def _ranges(self, number: int, name: str) -> Ranges:
        axis = self._mount.axes[number]
        ranges = tuple((rate["Minimum"], rate["Maximum"]) for rate in self._telescope.get("AxisRates", Axis=number))
        if axis.max_rate_deg_s > (top := max((high for _, high in ranges), default=0)):
            raise InputError(f"mount.{name}.max_rate_deg_s is above the {top:g} that it offers")
        if axis.max_rate_deg_s < (least := min(low for low, _ in ranges)):
            raise InputError(f"mount.{name}.max_rate_deg_s is below the {least:g} that is the least it offers")
        for rate in axis.rates_deg_s:
            if not any(low <= rate <= high for low, high in ranges):
                raise InputError(f"it does not offer the {rate:g} in mount.{name}.rates_deg_s; leave that key out")
        return ranges

    def read(self) -> Reading | None:
        rates = self._rates and [0.0 if math.isnan(rate) else rate for rate in self._rates]
        if not (found := self._angles.read((rates[0], rates[1]) if rates else None)):
            return None
        focus = self._focuser.get("Position") / self._focus_steps if self._focuser else None
        rotation = self._rotator.get("Position") if self._rotator else None
        return Reading(*found, Optics(None, focus, rotation), self._offered)

    def drive(self, rates_deg_s: Pair) -> None:
        if (sent := self._rates) is None:
            sent = self._rates = [math.nan, math.nan]
        try:
            if math.isnan(sent[0]) and self._telescope.get("CanSetTracking"):
                self._telescope.put("Tracking", Tracking=False)  # or a rate of 0 would resume it
            for number, (axis, rate) in enumerate(zip(self._mount.axes, rates_deg_s, strict=True)):
                if rate != sent[number] and self._rates is sent:  # a stop may have come meanwhile
                    self._telescope.put("MoveAxis", Axis=number, Rate=axis.sign * rate or 0)
                    sent[number] = rate
        except OSError:
            sent[:] = math.nan, math.nan
            raise

    def adjust(self, optics: Optics) -> None:
        if self._focuser and optics.focus is not None:
            self._focuser.put("Move", Position=round(optics.focus * self._focus_steps))
        if self._rotator and optics.rotator_deg is not None:
            self._rotator.put("MoveAbsolute", Position=optics.rotator_deg)

    def stop(self) -> None:
        self._rates = None
        # Both at once, so that an axis that is slow to answer does not keep the other running.
        for stopping in [self._stoppers.submit(self._telescope.put, "MoveAxis", Axis=n, Rate=0) for n in range(2)]:
            stopping.result()

    def close(self) -> None:
        """The devices stay connected, as other programs may be using them."""
        self._stoppers.shutdown()
