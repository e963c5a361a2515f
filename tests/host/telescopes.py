"""Stations for telescopes, and an operator who jogs one through the pointer and the watchdog."""

import time
from contextlib import closing, contextmanager

import pytest

from tests.host.mount_servers import wait_for
from tests.host.rig import station
from theodolite.mounts import Optics
from theodolite.mounts.opening import open_mount
from theodolite.mounts.watchdog import connect
from theodolite.session.mount_loop import MountLoop
from theodolite.sky.chart import nearest_turn
from theodolite.station import Station, checked_station
from theodolite.tracking.pointing import Pointing

SITE = {"latitude_deg": 48, "longitude_deg": 8, "sun_keep_out_deg": 0}


def telescope(mount, first=(), second=()):
    axis = {"max_rate_deg_s": 4, "travel_deg": [-180, 180]}
    optics = {"autofocus": True, "rotator": "clockwise"} if "focuser" in mount else {}
    return station(axis | dict(first), axis | dict(second), {"geometry": "equatorial"} | mount, optics, site=SITE)


def connected(values):
    return closing(connect(checked_station(values, "")))


def rates_between(before, after):
    moved = (nearest_turn(b - a, 0) for a, b in zip(before.axes_deg, after.axes_deg, strict=True))
    return [angle / (after.now_s - before.now_s) for angle in moved]


class Operator:
    def __init__(self, values, mount):
        self.loop, self.mount = MountLoop(Pointing(station=values), 640, 480), mount
        self.pointer = self.loop.pointer
        self.loop.set_utc(time.monotonic(), time.time())
        self.run(0.05)
        self.pointer.safety.engage()

    def run(self, seconds, rates=(0, 0), optics=None):
        """Returns the latest reading."""
        pointer, until_s = self.pointer, time.monotonic() + seconds
        while (now_s := time.monotonic()) < until_s:
            for reading in self.mount.readings():
                self.loop.read(reading)
            pointer.jog(now_s, *(rate / pointer.jog_deg_s for rate in rates))
            self.mount.send(self.loop.steer(now_s, None)._replace(optics=optics or Optics()))
            time.sleep(0.02)
        return pointer.pose.reading

    def reach(self, rates):
        """Jog until the mount is seen to move at these rates. A busy machine may spoil a measurement or two."""

        def measured():
            before, after = self.run(0.2, rates), self.run(0.5, rates)
            assert not self.pointer.safety.fault
            return after.now_s > before.now_s and rates_between(before, after)

        wait_for(lambda: measured() == pytest.approx(rates, rel=0.2, abs=0.005), 6)

    def work_optics(self):
        goal = Optics(None, round(self.pointer.pose.reading.optics.focus + 0.01, 3), 3.0)
        wait_for(lambda: self.run(0.1, (0.05, 0), goal).optics[1:] == pytest.approx(goal[1:], abs=1e-3))


@contextmanager
def operating(values):
    with open_mount(Station(**values), time.monotonic, None) as mount:
        yield Operator(values, mount)


def assert_at_rest(driver):
    time.sleep(0.2)
    before = wait_for(driver.read)
    time.sleep(0.3)
    assert wait_for(driver.read).axes_deg == pytest.approx(before.axes_deg, abs=0.01)


def exercise(values):
    """Jog both ways, work the optics, and stop."""
    with operating(values) as operator:
        operator.reach((1, -2))
        operator.reach((-2, 0.5))
        operator.work_optics()
    with connected(values) as driver:
        assert_at_rest(driver)
