"""Against Debian's `indiserver`, with its simulators and with EQMod in simulation mode."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.host.mount_servers import free_port, wait_for
from tests.host.telescopes import SITE, assert_at_rest, connected, exercise, operating, rates_between, telescope
from theodolite.errors import InputError
from theodolite.mounts import Refusal, indi_programs
from theodolite.mounts.indi import COORDINATES, MODE, OFF, ON, PLACE, RATES, SIDE, STATE
from theodolite.mounts.indi_link import POLLING, Link
from theodolite.mounts.indi_programs import EQMOD, SIMULATOR
from theodolite.sky.chart import separation_deg

RELAY = Path(__file__).with_name("isolated.py")
DEVICES = {EQMOD: "EQMod Mount", SIMULATOR: "Telescope Simulator", "indi_lx200_OnStep": "LX200 OnStep"}


class Server:
    """An `indiserver`, and another client of it, such as a planetarium program."""

    def __init__(self, process, address, program):
        self.process, self.address, self.device = process, address, DEVICES[program]
        self.link = Link(address, self.device, lambda _: None)
        wait_for(lambda: self.link.has(self.device, "DRIVER_INFO"))

    def __getitem__(self, name):
        return self.link[self.device][name]

    def tell(self, *settings):
        wait_for(lambda: all(self.link.has(self.device, name) for name, _ in settings))
        self.link.tell(self.device, *settings)

    def switch_on(self, latitude):
        if self.device == DEVICES[EQMOD]:
            self.tell(("SIMULATION", {"ENABLE": "On"}))
        self.tell(("CONNECTION", {"CONNECT": "On"}))
        self.tell((PLACE, {"LAT": latitude, "LONG": 8, "ELEV": 0}))
        wait_for(lambda: self[PLACE].getfloatvalue("LAT") == latitude)

    def station(self, latitude=48, top=0.5, **keys):
        first, second = ({"max_rate_deg_s": top, "travel_deg": travel} for travel in ([0, 180], [-30, 210]))
        second["travel_deg"] = [-30, 210] if latitude > 0 else [-210, 30]
        mount = {"driver": "indi", "address": self.address, "device": self.device, "delay_s": 0.05} | keys
        return telescope(mount, first, second) | {"site": SITE | {"latitude_deg": latitude}}

    def settings(self):
        numbers = [self[name].getfloatvalue(member) for name in (RATES, POLLING) for member in self[name]]
        return dict(self[MODE]), [round(number, 3) for number in numbers]


@pytest.fixture
def serve(tmp_path):
    @contextmanager
    def serving(*programs):
        if not all(map(shutil.which, ("indiserver", *programs))):
            pytest.skip("needs Debian's indi-bin and indi-eqmod")
        isolate = []
        if len(socket.if_nameindex()) > 1:
            if not (shutil.which("unshare") and shutil.which("ip")) or subprocess.call(["unshare", "-rn", "true"]):
                pytest.skip("indiserver listens on every address, and `unshare -rn` is not allowed here")
            isolate = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        with socket.create_server(("127.0.0.1", 0)) as door:
            port, address = str(free_port()), f"127.0.0.1:{door.getsockname()[1]}"
            command = [
                *isolate,
                sys.executable,
                "-I",
                RELAY,
                str(door.fileno()),
                port,
            ]
            command += ["indiserver", "-p", port, "-u", tmp_path / "socket", *programs]
            options = {"stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL, "pass_fds": [door.fileno()]}
            with subprocess.Popen(command, env=os.environ | {"HOME": str(tmp_path)}, **options) as process:
                try:
                    server = Server(process, address, programs[0])
                    try:
                        yield server
                    finally:
                        server.link.shutdown()
                finally:
                    process.kill()

    return serving


def reach(driver, rates):
    """A busy machine may spoil a measurement or two."""

    def measured():
        time.sleep(0.1)
        before = wait_for(driver.read)
        time.sleep(0.3)
        return rates_between(before, wait_for(driver.read))

    driver.drive(rates)
    wait_for(lambda: measured() == pytest.approx(rates, rel=0.2, abs=0.005), 5)


@pytest.mark.parametrize(
    ("program", "latitude", "swapped"),
    [
        (EQMOD, 48, False),
        pytest.param(EQMOD, -33, False, marks=pytest.mark.slow),
        pytest.param(EQMOD, 48, True, marks=pytest.mark.slow),
        pytest.param(EQMOD, -33, True, marks=pytest.mark.slow),
        pytest.param(SIMULATOR, 48, False, marks=pytest.mark.slow),
        pytest.param(SIMULATOR, -33, False, marks=pytest.mark.slow),
    ],
)
def test_each_axis_starts_changes_rests_and_reverses_on_both_sides_of_the_pier(serve, program, latitude, swapped):
    with serve(program) as server:
        server.switch_on(latitude)
        if swapped:
            server.tell(("REVERSEDEC", {"ENABLE": "On"}))
        found, sides = server.settings(), set()
        with connected(server.station(latitude)) as driver:
            # It starts at the pole, with its counterweight down.
            assert wait_for(driver.read).axes_deg == pytest.approx((90, 90 if latitude > 0 else -90), abs=0.1)
            for rates in ((0.25, 0.1), (0.5, 0.05), (0, -0.5), (-0.4, -0.5), (-0.2, 0), (0, 0)):
                reach(driver, rates)
                sides.add(server[SIDE]["PIER_WEST"])
            reach(driver, (0.5, 0.5))
            driver.stop()
            assert_at_rest(driver)
        assert sides == {"On", "Off"}
        wait_for(lambda: server.settings() == found and server[STATE]["TRACK_OFF"] == "On", 5)


def test_eqmod_refusals_are_heard_though_its_state_stays_ok(serve):
    with serve(EQMOD) as server:
        server.switch_on(48)
        with pytest.raises(InputError, match=r"above the 0\.53 "):
            connected(server.station(top=1))
        with pytest.raises(InputError, match="other hemisphere"):
            connected(server.station(-33))
        with connected(server.station()) as driver:
            # An EQ6's timer makes 2 degrees a second, which its motor divides by a whole number.
            fastest = [high for _, high in sorted(wait_for(driver.read).offered[0])[-3:]]
            assert fastest == pytest.approx([2 / 6, 2 / 5, 2 / 4], rel=1e-3)
            driver.drive((0.5, 0.5))
            with pytest.raises(Refusal, match="Can not change rate while motor is running"):
                driver.drive((1, 0.5))
            assert server[RATES].state == "Ok"
            driver.drive((0.5, 0.5))
            server.tell(OFF)
            wait_for(lambda: server[STATE].state == "Idle")
            with pytest.raises(Refusal, match="turned tracking off"):
                driver.drive((0.4, 0.5))


@pytest.mark.slow
def test_a_resting_eqmod_axis_creeps_to_and_fro(serve, monkeypatch):
    monkeypatch.setattr(indi_programs, "CREEP_S", 0.3)
    with serve(EQMOD) as server:
        server.switch_on(48)
        with connected(server.station()) as driver:
            for way in ("Ok", "Busy", "Ok"):
                wait_for(lambda w=way: driver.drive((0.3, 0)) or server["DESTATUS"]["DEForward"] == w, 5)


def test_a_driver_that_is_not_known_to_obey_is_refused_before_it_is_connected(serve):
    with serve("indi_lx200_OnStep") as server:
        # With no port to try, not even a mistake in the product could make the driver look for a mount.
        server.tell(("DEVICE_AUTO_SEARCH", {"INDI_DISABLED": "On"}), ("DEVICE_PORT", {"PORT": os.devnull}))
        with pytest.raises(InputError, match="indi_lx200_OnStep is not known to obey"):
            connected(server.station())


def test_a_frozen_server_gives_no_readings_though_a_still_mount_does(serve):
    with serve(SIMULATOR) as server:
        server.switch_on(48)
        server.tell((POLLING, {"PERIOD_MS": 50}), (MODE, {"TRACK_SOLAR": "On"}), ON, (MODE, {"TRACK_SIDEREAL": "On"}))
        with connected(server.station()) as driver:
            for _ in range(2):  # as it follows the stars, its coordinates hardly change, and so are hardly sent
                wait_for(driver.read, 5)
            assert server[COORDINATES].state == "Ok"
            server.process.send_signal(signal.SIGSTOP)
            try:
                assert driver.read() is None
            finally:
                server.process.send_signal(signal.SIGCONT)
            wait_for(driver.read, 5)


@pytest.mark.slow
def test_a_run_ends_with_its_cause_if_the_server_freezes_and_the_stop_is_waiting_when_it_thaws(serve):
    with serve(EQMOD) as server:
        server.switch_on(48)
        try:
            with pytest.raises(InputError, match="may still be moving"), operating(server.station()) as operator:
                operator.reach((0.5, 0.25))
                server.process.send_signal(signal.SIGSTOP)
                wait_for(lambda: operator.run(0.05, (0.5, 0.25)) and operator.pointer.safety.fault, 3)
                operator.run(20)
        finally:
            server.process.send_signal(signal.SIGCONT)
        assert "does not report its angles" in operator.pointer.safety.fault
        with connected(server.station()) as driver:
            assert_at_rest(driver)


@pytest.mark.slow
def test_eqmod_follows_a_cue_over_the_pole(serve, monkeypatch):
    with serve(EQMOD) as server:
        server.switch_on(48)
        with operating(server.station()) as operator:
            pointer, start_s = operator.pointer, time.monotonic()

            def path(time_s):
                elapsed_s = time_s - start_s
                return pointer.pose.gimbal.rotation(90.3 + 0.1 * elapsed_s, 89.6 + 0.2 * elapsed_s)(0j)

            monkeypatch.setattr("theodolite.control.pointer.aim", lambda *_: path)
            reading = operator.run(6)
            assert not pointer.safety.fault and reading.axes_deg[1] > 90.5
            assert separation_deg(pointer.pose.gimbal.rotation(*reading.axes_deg)(0j), path(reading.now_s)) < 0.03


def test_the_simulators_through_the_pointer_and_the_watchdog(serve):
    with serve(SIMULATOR, "indi_simulator_focus", "indi_simulator_rotator") as server:
        values = server.station(top=4, focuser="Focuser Simulator", rotator="Rotator Simulator")
        exercise(values)
