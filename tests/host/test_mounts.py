import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from tests.host.mount_servers import ViscaCamera, free_port, serving, wait_for
from tests.host.rig import station
from theodolite.errors import InputError
from theodolite.mounts import SILENCE_S, Command, Optics
from theodolite.mounts.alpaca import offered
from theodolite.mounts.board import BoardMount
from theodolite.mounts.opening import open_mount
from theodolite.mounts.watchdog import connect
from theodolite.session.mount_loop import MountLoop
from theodolite.sky.chart import nearest_turn
from theodolite.station import Station, checked_station
from theodolite.tracking.pointing import Pointing
from theodolite_hdl.protocol.service import RAMP_HZ, Drive
from theodolite_sim.model.commits import Registers

STOPPED = "01010303"
SITE = {"latitude_deg": 48, "longitude_deg": 8, "sun_keep_out_deg": 0}


def visca(camera, **optics):
    axis = {"steps_per_deg": 16, "rates_deg_s": [1, 2, 5, 10]}
    return station(axis, axis, {"driver": "visca", "address": camera.address}, optics)


def telescope(mount, first=(), second=()):
    axis = {"max_rate_deg_s": 4, "travel_deg": [-180, 180]}
    optics = {"autofocus": True, "rotator": "clockwise"} if "focuser" in mount else {}
    return station(axis | dict(first), axis | dict(second), mount | {"geometry": "equatorial"}, optics, site=SITE)


def test_board_motors_are_unpowered_until_engaged_and_brake_in_time():
    sent, values = [], checked_station(station(second={"reversed": True}), "")
    mount = BoardMount(values.mount, sent.append)
    mount.send(Command())
    mount.send(Command((90, 10), engaged=True))
    mount.close()
    idle, moving, last = (Drive.unpack(Registers().stage(each)[0]) for each in sent)
    assert not idle.enable and moving.enable and last.enable and last.rates == (0, 0)
    assert [rate / 2**22 * 1e6 for rate in moving.rates] == pytest.approx([9000, -1000], rel=1e-3)
    assert moving.rates[0] * (moving.ramps[0] + 1) / RAMP_HZ == pytest.approx(90 / 400, rel=0.02)
    assert moving.rates[0] * (moving.brakes[0] + 1) / RAMP_HZ < 0.098
    with pytest.raises(InputError, match="needs a board"), open_mount(Station(**station()), time.monotonic, None):
        pass


@pytest.mark.parametrize("line", ["serial", "tcp", "udp"])
def test_visca_messages(line):
    camera = ViscaCamera(line)
    with closing(connect(checked_station(visca(camera, zoom_fields_deg=[2], autofocus=True), ""))) as driver:
        assert driver.read()[1:] == ((-10, 2), Optics(0.5, 0.5))
        driver.drive((5, -1.9))
        driver.drive((-10, 0.5))
        driver.adjust(Optics(1.0, 0.0))
        driver.stop()
        camera.busy = 1
        with pytest.raises(OSError, match="buffer full"):
            driver.stop()
    assert [message.hex() for _, message in camera.heard] == [
        "8101060103010202ff",
        "8101060104010103ff",
        "8101044704000000ff",
        "8101043803ff",
        "8101044801000000ff",
        "8101060101010303ff",
    ]


RUN = """
import json, signal, sys, time
from theodolite.mounts import Command
from theodolite.mounts.opening import open_mount
from theodolite.station import Station
signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background inherits it ignored
with open_mount(Station(**json.loads(sys.argv[1])), time.monotonic, None) as mount:
    while True:
        mount.send(Command((5, 0), engaged=True))
        time.sleep(0.02)
"""


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM, signal.SIGINT])
def test_the_mount_stops_however_its_run_ends_or_hangs(ending):
    camera = ViscaCamera("udp")
    command = [sys.executable, "-c", RUN, json.dumps(visca(camera))]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as run:
        try:
            wait_for(lambda: camera.drives)
            time.sleep(0.1)
            wait_for(lambda: camera.drives[-1][1] != STOPPED)
            os.killpg(run.pid, ending)
            ended_s = time.monotonic()
            wait_for(lambda: camera.drives[-1][1] == STOPPED, 5)
            assert camera.drives[-1][0] - ended_s < SILENCE_S
        finally:
            run.kill()


def drive_until_heard(mount, camera):
    wait_for(lambda: mount.send(Command((5, 0), engaged=True)) or (camera.drives and camera.drives[-1][1] != STOPPED))


def test_nothing_is_sent_until_engaged_and_a_refused_stop_is_repeated_after_an_exception():
    camera = ViscaCamera("tcp")
    with pytest.raises(ZeroDivisionError), open_mount(Station(**visca(camera)), lambda: 5.0, None) as mount:
        mount.send(Command())
        time.sleep(0.2)
        readings = mount.readings()
        assert not camera.heard and readings[-1].axes_deg == (-10, 2) and 0 < readings[-1].now_s <= 5
        drive_until_heard(mount, camera)
        camera.busy = 1
        raise ZeroDivisionError
    assert camera.drives[-1][1] == STOPPED


def test_the_run_stops_the_mount_itself_if_the_watchdog_dies():
    camera = ViscaCamera("udp")
    with (
        pytest.raises(InputError, match="watchdog"),
        open_mount(Station(**visca(camera)), time.monotonic, None) as mount,
    ):
        drive_until_heard(mount, camera)
        mount.process.kill()
        wait_for(lambda: mount.readings() and False, 5)
    assert camera.drives[-1][1] == STOPPED


def test_a_mount_that_is_not_there_is_named():
    with socket.socket() as ours:  # bound, so that the port is nobody else's, but not listening
        ours.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{ours.getsockname()[1]}"
        values = Station(**telescope({"driver": "alpaca", "address": address}))
        with pytest.raises(InputError, match=f"{address}: no Alpaca server answers"):
            open_mount(values, time.monotonic, None).__enter__()


def test_a_rate_is_rounded_down_to_one_that_is_offered():
    ranges = [(0.1, 0.1), (0.5, 1.0), (3, 3)]
    assert [offered(rate, ranges) for rate in (0.05, 0.4, -0.7, 2, -9)] == [0, 0.1, -0.7, 1, -3]


def exercise(values):
    """Jog both ways through the pointer and the watchdog; work the optics; and stop."""
    loop = MountLoop(Pointing(station=values), 640, 480)
    pointer = loop.pointer
    loop.set_utc(time.monotonic(), time.time())
    with open_mount(Station(**values), time.monotonic, None) as mount:

        def run(seconds, jog=(0, 0), optics=None):
            until_s = time.monotonic() + seconds
            while (now_s := time.monotonic()) < until_s:
                for reading in mount.readings():
                    loop.read(reading)
                pointer.jog(now_s, *jog)
                mount.send(loop.steer(now_s, None)._replace(optics=optics or Optics()))
                time.sleep(0.02)
            return pointer.pose.reading

        def rates(jog):
            before, after = run(0.6, jog), run(1.2, jog)
            moved = (nearest_turn(b - a, 0) for a, b in zip(before.axes_deg, after.axes_deg, strict=True))
            return [angle / (after.now_s - before.now_s) for angle in moved]

        run(0.1)
        pointer.safety.engage()
        assert rates((0.1, -0.2)) == pytest.approx([1, -2], rel=0.3)
        assert rates((-0.2, 0.05)) == pytest.approx([-2, 0.5], rel=0.3)
        goal = Optics(None, round(pointer.pose.reading.optics.focus + 0.01, 3), 3.0)
        wait_for(lambda: run(0.2, (0.05, 0), goal).optics[1:] == pytest.approx(goal[1:], abs=1e-3))
        assert not pointer.safety.fault
    with closing(connect(loop.pose.station)) as driver:
        time.sleep(0.3)
        before = wait_for(driver.read)
        time.sleep(0.6)
        assert wait_for(driver.read).axes_deg == pytest.approx(before.axes_deg, abs=0.02)


def test_alpaca_against_its_simulator():
    from alpaca.telescope import Telescope

    port = free_port()
    program = shutil.which("alpaca-simulators", path=Path(sys.executable).parent)
    with serving([program, "--host", "127.0.0.1", "--port", str(port)], port) as address:
        mount = {"driver": "alpaca", "address": address, "focuser": "0", "rotator": "0", "delay_s": 0.05}
        values = telescope(mount, first={"reversed": True})  # its first axis counts right ascension
        with pytest.raises(InputError, match="parked"):
            connect(checked_station(values, ""))
        scope = Telescope(address, 0)
        scope.Unpark()
        scope.Tracking = True
        with pytest.raises(InputError, match="max_rate_deg_s is above the 10 "):
            connect(checked_station(telescope(mount, first={"max_rate_deg_s": 11}), ""))
        exercise(values)
        assert not scope.Tracking


def test_indi_against_its_simulator(request, tmp_path):
    if not shutil.which("indiserver"):
        pytest.skip("needs Debian's indi-bin")
    if len(socket.if_nameindex()) > 1 and "THEODOLITE_ISOLATED" not in os.environ:
        # indiserver listens on every address, so the test runs again in a network that has only loopback.
        if not (shutil.which("unshare") and shutil.which("ip")) or subprocess.call(["unshare", "-rn", "true"]):
            pytest.skip("indiserver listens on every address, and `unshare -rn` is not allowed here")
        again = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", request.node.nodeid]
        command = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *again]
        environment = os.environ | {"THEODOLITE_ISOLATED": "1"}
        done = subprocess.run(command, cwd=request.config.rootpath, env=environment, capture_output=True, text=True)
        assert "1 passed" in done.stdout, done.stdout
        return
    port, drivers = free_port(), [f"indi_simulator_{kind}" for kind in ("telescope", "focus", "rotator")]
    command = ["indiserver", "-p", str(port), "-u", str(tmp_path / "socket"), *drivers]
    with serving(command, port, env=os.environ | {"HOME": str(tmp_path)}) as address:
        names = {"device": "Telescope Simulator", "focuser": "Focuser Simulator", "rotator": "Rotator Simulator"}
        exercise(telescope({"driver": "indi", "address": address, "delay_s": 0.05} | names))
