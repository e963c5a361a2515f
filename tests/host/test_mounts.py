import json
import math
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest

from tests.host.mount_servers import ViscaCamera, wait_for
from tests.host.rig import station
from tests.host.telescopes import SITE, telescope
from theodolite.control.limits import Limits
from theodolite.control.steering import Steering
from theodolite.errors import InputError
from theodolite.mounts import SILENCE_S, Command, Optics, Reading
from theodolite.mounts.board import BoardMount
from theodolite.mounts.opening import open_mount
from theodolite.mounts.pier import Pier
from theodolite.mounts.pose import Pose
from theodolite.mounts.watchdog import connect
from theodolite.station import Station, checked_station
from theodolite_hdl.protocol.service import RAMP_HZ, Drive
from theodolite_sim.model.commits import Registers

STOPPED = "01010303"


def visca(camera, **optics):
    axis = {"steps_per_deg": 16, "rates_deg_s": [1, 2, 5, 10]}
    return station(axis, axis, {"driver": "visca", "address": camera.address}, optics)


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
        assert driver.read()[1:3] == ((-10, 2), Optics(0.5, 0.5))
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


@pytest.mark.parametrize(
    ("pan", "keys", "azimuth"),
    [
        ("00080a0508", {}, -170),  # a Sony BRC at its left end
        ("0f07050a08", {}, 170),
        ("00080a0508", {"pan_counts": "right"}, 170),
        ("00000d00", {}, 1),
        ("00000d00", {"pan_counts": "left"}, -1),
    ],
)
def test_a_visca_head_may_count_to_the_left_and_still_drives_to_the_right(pan, keys, azimuth):
    camera = ViscaCamera("tcp", pan)
    axis = {"steps_per_deg": 208, "rates_deg_s": [1, 2]}
    values = station(axis, axis, {"driver": "visca", "address": camera.address} | keys)
    with closing(connect(checked_station(values, ""))) as driver:
        assert driver.read().axes_deg[0] == pytest.approx(azimuth, abs=0.3)
        driver.drive((2, 0))
    assert camera.drives[0][1] == "02010203"


@pytest.mark.parametrize(
    ("latitude", "start", "goal"),
    [
        (48, (60, 30), (65, 36)),
        (48, (120, 150), (125, 144)),
        (-33, (60, -30), (65, -36)),
        (-33, (120, -150), (125, -144)),
        (48, (90, 85), (92, 96)),
        (48, (170, 150), (8, 30)),  # the target is past the meridian, and the counterweight must not rise
    ],
)
def test_a_german_mount_is_steered_to_its_target_on_either_side_of_the_pier(latitude, start, goal):
    second = {"travel_deg": [-30, 210] if latitude > 0 else [-210, 30]}
    values = telescope({"driver": "alpaca", "address": "127.0.0.1:1"}, {"travel_deg": [0, 180]}, second)
    values["site"] = SITE | {"latitude_deg": latitude}
    checked = checked_station(values, "")
    pose, pier, axes = Pose(checked, 640, 480), Pier(checked.mount), np.array(start, float)
    target, west = pose.gimbal.rotation(*goal)(0j), abs(start[1]) > 90
    for now_s in np.arange(0, 50, 0.1):
        over = abs(axes[1]) > 90
        sky = (axes[0] - 180, math.copysign(180, latitude) - axes[1]) if over else axes
        pose.read(Reading(now_s, pier.axes(*sky, west)))
        assert pose.reading.axes_deg == pytest.approx(axes) and 0 <= axes[0] <= 180
        west = over  # the side is reported one reading late
        rates = Limits(pose).apply(now_s, Steering(pose).rates(now_s, lambda _: target, 0.1))
        for path, rate in zip(pose.paths, rates, strict=True):
            path.command(now_s, rate, SILENCE_S)
        axes += 0.1 * np.array(rates)
    assert axes == pytest.approx(goal, abs=0.05)
