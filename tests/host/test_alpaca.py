import shutil
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from tests.host.mount_servers import AlpacaMount, free_port, serving, wait_for
from tests.host.telescopes import SITE, connected, exercise, operating, telescope
from theodolite.errors import InputError
from theodolite.mounts import SILENCE_S, Command, Optics, Reading
from theodolite.mounts.alpaca_angles import Freshness
from theodolite.mounts.alpaca_device import Device
from theodolite.mounts.opening import open_mount
from theodolite.recording.format import decode_event, encode_event
from theodolite.station import Station


def served(server, first=(), second=(), **keys):
    first = {"travel_deg": [-10, 190]} | dict(first)
    return telescope({"driver": "alpaca", "address": server.address} | keys, first, second)


def test_against_the_simulator():
    port = free_port()
    program = shutil.which("alpaca-simulators", path=Path(sys.executable).parent)
    with serving([program, "--host", "127.0.0.1", "--port", str(port)], port) as address:
        mount = {"driver": "alpaca", "address": address, "focuser": "0", "rotator": "0", "delay_s": 0.05}
        values = telescope(mount, first={"reversed": True})  # its first axis counts right ascension
        with pytest.raises(InputError, match="parked"):
            connected(values)
        scope = Device(address, "telescope", "0")
        scope.put("Unpark")
        scope.put("SyncToCoordinates", RightAscension=(scope.get("SiderealTime") - 1) % 24, Declination=40)
        scope.put("Tracking", Tracking=True)
        with pytest.raises(InputError, match="max_rate_deg_s is above the 10 "):
            connected(telescope(mount, first={"max_rate_deg_s": 11}))
        with pytest.raises(InputError, match='geometry must be "equatorial"'):
            connected(telescope(mount | {"geometry": "altaz"}))
        exercise(values)
        assert not scope.get("Tracking")


@pytest.mark.parametrize("stalled", ["rightascension", "move", "moveaxis"])
def test_no_stalled_request_holds_up_the_stop(stalled):
    with AlpacaMount() as server:
        with open_mount(Station(**served(server, focuser="0", rotator="0")), time.monotonic, None) as mount:
            wait_for(lambda: mount.send(Command((1, 1), engaged=True)) or server.rates == [1, 1])
            server.stalls[stalled] = 1.0
            wait_for(lambda: mount.send(Command((2, 1), Optics(focus=0.5), True)) or not server.stalls)
            mount.send(Command())
            asked_s = time.monotonic()
            wait_for(lambda: server.rates == [0, 0])
            assert server.moves[-1][0] - asked_s < SILENCE_S
        if stalled == "moveaxis":  # the held-up rate took effect after the stop, and needed another
            assert 2 in [rate for *_, rate in server.moves]
        assert server.rates == [0, 0]


def test_a_rate_that_is_refused_or_not_taken_is_a_named_fault_and_the_run_goes_on():
    with AlpacaMount() as server, operating(served(server)) as operator:
        pointer = operator.pointer
        wait_for(lambda: operator.run(0.05, (1, 1)) and server.rates == [1, 1])
        server.refusing = True
        wait_for(lambda: operator.run(0.05, (0.9, 1)) and pointer.safety.fault)
        assert "refused MoveAxis: not at that rate" in pointer.safety.fault and not pointer.safety.engaged
        wait_for(lambda: not operator.run(0.05).fault and server.rates == [0, 0])
        server.refusing = False
        pointer.safety.engage()
        wait_for(lambda: operator.run(0.05, (1, 1)) and server.rates == [1, 1], 5)
        server.stalls["moveaxis"] = 1.5
        wait_for(lambda: operator.run(0.05, (0.9, 1)) and server.rates == [0, 0] and pointer.safety.fault, 5)
        assert "does not take its commands" in pointer.safety.fault


def test_the_pose_knows_the_rates_that_the_mount_offers():
    rates = [{"Minimum": low, "Maximum": high} for low, high in ((0.1, 0.1), (0.5, 1), (4, 4))]
    with AlpacaMount(axisrates=rates) as server:
        with pytest.raises(InputError, match=r"does not offer the 2 in mount\.first\.rates_deg_s"):
            connected(served(server, {"rates_deg_s": [0.5, 2]}))
        with operating(served(server)) as operator:
            for wanted, taken in (((2.2, -0.2), (1, -0.1)), ((0.7, 3), (0.7, 4))):
                wait_for(lambda w=wanted, t=taken: operator.run(0.05, w) and server.rates == pytest.approx(t), 5)
                believed = [path.motor(time.monotonic() + 0.1)[1] for path in operator.pointer.pose.paths]
                assert believed == pytest.approx(taken)
            reading = operator.pointer.pose.reading
            assert decode_event(*encode_event(reading)) == reading != Reading(*reading[:3])


@pytest.mark.parametrize("told", [{"alignmentmode": 0}, {}])
def test_a_cached_position_is_not_taken_for_a_fresh_one(told):
    with AlpacaMount(cache_s=0.3, **told) as server:
        with connected(served(server, geometry="altaz" if told else "equatorial")) as driver:
            driver.drive((4, 0))
            first, asked, readings = wait_for(driver.read), 0, []
            while len(readings) < 2:
                asked += 1
                readings += filter(None, [driver.read()])
                time.sleep(0.01)
    assert asked > len(readings) and np.diff([each.axes_deg[0] for each in [first, *readings]]).min() > 0.01


def test_a_slow_axis_with_a_coarse_encoder_is_not_silent_but_a_frozen_cache_is():
    def fresh_times(value, rate):
        freshness = Freshness()
        return [t for t in np.arange(0, 20, 0.02) if freshness.is_fresh(t, (value(t), 0), (rate, 0))]

    assert np.diff([*fresh_times(lambda t: round(0.002 * t, 2), 0.002), 20]).max() < 0.6
    assert max(fresh_times(lambda t: min(t, 5), 1)) < 5.1


@pytest.mark.parametrize(
    ("told", "keys", "cause"),
    [
        ({}, {"geometry": "altaz"}, 'German equatorial mount, so mount.geometry must be "equatorial"'),
        ({"alignmentmode": 0}, {}, 'alt-az mount, so mount.geometry must be "altaz"'),
        ({"sideofpier": -1}, {}, "does not say which side of the pier"),
        ({"sideofpier": None}, {}, "does not say which side of the pier"),
        ({}, {"first": {"travel_deg": [-180, 180]}}, "would raise its counterweight 180 degrees"),
        ({}, {"second": {"travel_deg": [-30, 90]}}, "west of the pier, where its second axis reads 150"),
    ],
)
def test_a_mount_that_is_not_as_its_station_says_is_refused(told, keys, cause):
    with AlpacaMount((120, 150), **told) as server, pytest.raises((InputError, OSError), match=cause):
        with connected(served(server, **keys)) as driver:
            wait_for(driver.read)


@pytest.mark.parametrize("axes", [(60, 30), (120, 150), (120, -150)])
@pytest.mark.parametrize("mode", [2, None])
def test_a_german_mount_reads_the_angles_of_its_axes(axes, mode):
    with AlpacaMount(axes, alignmentmode=mode) as server, connected(served(server)) as driver:
        assert wait_for(driver.read).axes_deg == pytest.approx(axes, abs=0.005)


@pytest.mark.parametrize(("system", "equinox"), [(2, "J2000"), (3, "J2050"), (4, "B1950")])
def test_coordinates_of_another_equinox_are_brought_to_today(system, equinox):
    from astropy.coordinates import FK5, SkyCoord
    from astropy.time import Time

    today = SkyCoord(-15, 30, unit="deg", frame=FK5(equinox=equinox)).transform_to(
        FK5(equinox=Time(2000 + (time.time() - 946_728_000) / 31_557_600, format="jyear"))
    )
    with AlpacaMount(equatorialsystem=system) as server, connected(served(server)) as driver:
        # FK5 leaves out nutation, which is up to 0.005 degrees.
        assert wait_for(driver.read).axes_deg == pytest.approx(((45 - today.ra.deg) % 360, today.dec.deg), abs=0.01)


def test_the_tube_of_a_mount_that_allows_for_refraction_points_higher_than_it_says():
    declination = SITE["latitude_deg"] - 80  # 10 degrees up on the meridian, where tables give a lift of 5.3 minutes
    with AlpacaMount((0, declination), doesrefraction=True) as server, connected(served(server)) as driver:
        assert wait_for(driver.read).axes_deg == pytest.approx((0, declination + 5.3 / 60), abs=0.005)
