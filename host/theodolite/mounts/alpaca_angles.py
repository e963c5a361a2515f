"""The angles of an Alpaca telescope's axes, from the coordinates that its driver reports."""

import math
import time
from contextlib import suppress
from datetime import UTC, datetime

from skyfield.api import load, position_of_radec

from theodolite.errors import InputError
from theodolite.mounts import Pair, Refusal
from theodolite.mounts.alpaca_device import Device
from theodolite.mounts.pier import SIDEREAL_DEG_S, Pier
from theodolite.sky.astronomy import equator
from theodolite.sky.chart import angles, direction
from theodolite.sky.refraction import FAR_M, Air
from theodolite.station import Station

ALTAZ, POLAR, GERMAN = range(3)  # AlignmentMode
KINDS = {ALTAZ: "an alt-az", POLAR: "a polar", GERMAN: "a German equatorial"}
EAST, WEST = range(2)  # SideOfPier
EQUINOXES = {2: 2451545.0, 3: 2469807.5, 4: 2433282.4235}  # EquatorialSystem: J2000, J2050 and B1950, as Julian dates
SLOW_ANSWER_S = 0.25  # an answer that took longer says too little about when the mount was there
FINE_DEG, COARSE_DEG = 0.001, 0.05  # the least and the greatest step in which a driver is expected to count
REPEAT_S, SETTLE_S = 0.5, 2.0


class Freshness:
    """Many drivers answer from a cache. A coordinate that stays the same while its axis is driven is an old one."""

    def __init__(self) -> None:
        self._values, self._due_deg = (math.nan, math.nan), [0.0, 0.0]
        self._asked_s = self._fresh_s = self._driven_s = 0.0

    def is_fresh(self, now_s: float, values: Pair, rates_deg_s: Pair) -> bool:
        """`rates_deg_s` say how fast the values should be changing."""
        if any(rates_deg_s):
            self._driven_s = now_s
        elif now_s - self._driven_s > SETTLE_S:  # any cache has caught up, so the axis really is where it was
            self._due_deg = [0.0, 0.0]
        elapsed_s, self._asked_s = now_s - self._asked_s, now_s
        self._due_deg = [due + rate * elapsed_s for due, rate in zip(self._due_deg, rates_deg_s, strict=True)]
        missing = [due * (new == old) for due, new, old in zip(self._due_deg, values, self._values, strict=True)]
        # A slow axis with a coarse encoder repeats itself honestly, and must not be taken for a silent one.
        if max(map(abs, missing)) > (COARSE_DEG if now_s - self._fresh_s > REPEAT_S else FINE_DEG):
            return False
        self._values, self._due_deg, self._fresh_s = values, missing, now_s
        return True


class Angles:
    def __init__(self, station: Station, telescope: Device) -> None:
        self._site, self._telescope, self._freshness = station.site, telescope, Freshness()
        self._altaz, mode = station.mount.geometry == "altaz", telescope.optional("AlignmentMode")
        if mode in KINDS and (mode == ALTAZ) != self._altaz:
            geometry = "equatorial" if self._altaz else "altaz"
            raise InputError(f'it is {KINDS[mode]} mount, so mount.geometry must be "{geometry}"')
        if self._altaz:
            return
        german = mode == GERMAN or (mode is None and telescope.optional("SideOfPier") in (EAST, WEST))
        self._pier = Pier(station.mount) if german else None
        self._epochs = None
        if equinox := EQUINOXES.get(telescope.optional("EquatorialSystem")):
            scale = load.timescale(builtin=True)
            self._epochs = scale.tt_jd(equinox), scale.from_datetime(datetime.now(UTC))
        self._refracts = False
        with suppress(Refusal):  # which is how a driver says that it does not know
            self._refracts = telescope.get("DoesRefraction")

    def read(self, rates_deg_s: Pair | None) -> tuple[float, Pair] | None:
        """Returns a time and the axes, or None for a stale answer. `rates_deg_s` are ours, if we are driving."""
        asked_s = time.monotonic()
        names = ("Azimuth", "Altitude") if self._altaz else ("RightAscension", "Declination")
        values = self._telescope.get(names[0]), self._telescope.get(names[1])
        answered_s = time.monotonic()
        if rates_deg_s and not self._altaz:
            rates_deg_s = SIDEREAL_DEG_S - rates_deg_s[0], rates_deg_s[1]
        taken_s = (asked_s + answered_s) / 2
        if answered_s - asked_s > SLOW_ANSWER_S or not self._freshness.is_fresh(taken_s, values, rates_deg_s or (0, 0)):
            return None
        return taken_s, values if self._altaz else self._equatorial(*values, taken_s)

    def _equatorial(self, hours: float, declination: float, taken_s: float) -> Pair:
        assert self._site
        sidereal = 15 * self._telescope.get("SiderealTime") - SIDEREAL_DEG_S * (time.monotonic() - taken_s)
        if self._epochs:
            theirs, today = self._epochs
            ascension, north, _ = position_of_radec(hours, declination, epoch=theirs).radec(epoch=today)
            hours, declination = float(ascension.hours), float(north.degrees)
        hour_angle = sidereal - 15 * hours
        if self._refracts:
            # The driver names the star that is seen. The tube points higher, to where the air has lifted it.
            to_sky = equator(self._site.latitude_deg)
            lifted = Air(self._site, FAR_M).apparent(*angles(to_sky(direction(hour_angle, declination))))
            hour_angle, declination = angles(to_sky.undo(lifted))
        if not self._pier:
            return hour_angle, declination
        if (side := self._telescope.optional("SideOfPier")) not in (EAST, WEST):
            raise OSError("it is a German mount, and its driver does not say which side of the pier the tube is on")
        return self._pier.axes(hour_angle, declination, side == WEST)
