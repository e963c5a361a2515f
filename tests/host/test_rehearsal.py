"""`simulate` with a team's own station, hardware and flight."""

import csv
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import tomlkit

from tests.host.rig import apart_deg, station
from theodolite.cli import _parser, main
from theodolite.commands.pointing import pointing_from
from theodolite.errors import InputError
from theodolite.mounts import Reading
from theodolite.mounts.pose import Pose
from theodolite.options import Options
from theodolite.run.rehearsal import hardware_for, rehearse
from theodolite.run.scenarios import make_scenario
from theodolite.run.simulation import Simulation
from theodolite.session.loop import Loop
from theodolite.sky.chart import angles
from theodolite.sky.flight_table import load_flight
from theodolite.station import checked_station
from theodolite_sim.range.head import Head, unit

SAMPLE = Path(__file__).parent / "stations" / "format-1.toml"
TIMES = np.arange(-1, 30, 0.05)


def climb(times):
    """8 g for 2 s, a coast to 1412 m at 18 s, and a fall."""
    burning, coasting = np.clip(times, 0, 2), np.maximum(times - 2, 0)
    return 9.80665 * (4 * burning**2 + 16 * coasting - coasting**2 / 2)


def table(path, header, times=TIMES, heights=None, row="{},{}"):
    heights = climb(times) if heights is None else heights
    path.write_text("\n".join([header, *map(row.format, times.round(3), heights.round(4), strict=True)]))
    return path


def simulate(tmp_path, *words, **stations):
    for name, values in stations.items():
        (tmp_path / name).write_text(tomlkit.dumps(values))
        words += (f"--{name}", str(tmp_path / name))
    assert main(["simulate", *words, "--out", str(tmp_path / "track.csv")]) == 0
    return list(csv.DictReader((tmp_path / "track.csv").read_text().splitlines()))


@pytest.mark.parametrize(
    ("header", "seconds", "metres", "row"),
    [
        ("# A flight\n# Time (s),Altitude (m)\n# Event LAUNCH occurred at t=0 seconds", 1, 1, "{},{}"),
        ("time(ms);altitude_ft", 0.001, 0.3048, "{};{}"),
        ("Time,Altitude\n(ms),(ft AGL)", 0.001, 0.3048, "{},{}"),
        ("time,altitude,height,altitude", 1, 1, "{},260,{},218"),
        ("PerfectFlite Pnut\n\nData: (Time, Altitude, Velocity)", 1, 0.3048, "{}, {}, 0"),
    ],
)
def test_a_flight_table_is_read_in_its_own_units(tmp_path, header, seconds, metres, row):
    flight = load_flight(table(tmp_path / "flight.csv", header, TIMES / seconds, (climb(TIMES) + 90) / metres, row))
    assert flight.acceleration_g == pytest.approx(8, rel=0.05) and flight.heights.max() == pytest.approx(1412, abs=1)
    assert flight.times[flight.heights.argmax()] == pytest.approx(18, abs=0.05)


def test_an_altimeters_noise_and_spikes_do_not_reach_the_flight(tmp_path):
    heights = climb(TIMES) + np.random.default_rng(0).normal(0, 1.5, len(TIMES))
    heights[[22, 23, 24, 400, -1]] += -15, -20, -15, 300, 9000
    flight = load_flight(table(tmp_path / "log.csv", "time,altitude", heights=heights))
    accelerations_g = np.diff(flight.heights[:800], 2) / flight.times[1] ** 2 / 9.80665
    assert flight.heights.max() == pytest.approx(1412, abs=4) and flight.acceleration_g == pytest.approx(8, rel=0.5)
    assert accelerations_g.min() > -3 and accelerations_g.max() < 10


@pytest.mark.parametrize(
    ("header", "scale", "message"),
    [("time,speed", 1, "no column headed altitude"), ("time,altitude", 0, "does not climb"), ("t,alt km", 1, "units")],
)
def test_a_table_that_is_no_flight_is_refused(tmp_path, header, scale, message):
    with pytest.raises(InputError, match=message):
        load_flight(table(tmp_path / "flight.csv", header, heights=scale * climb(TIMES)))


def test_the_launch_cue_takes_a_flight_table(tmp_path):
    path = table(tmp_path / "a,b.csv", "time,altitude")
    launch = pointing_from(_parser().parse_args(["run", "--station", str(SAMPLE), "--launch", f"{path},250"])).launch
    assert launch == pytest.approx((8, 250), rel=0.05)


def test_the_ranges_mount_is_set_down_as_the_actual_alignment_says():
    alignment = {"first_zero_deg": 100, "second_zero_deg": -7, "tilt_north_deg": 3, "tilt_east_deg": -2}
    actual = checked_station(station(alignment=alignment), "")
    hardware, pose = hardware_for(actual, actual), Pose(actual, 640, 480)
    pose.read(Reading(0, Head(hardware.mechanics, None, unit(40, 30), hardware.fitting).encoders))
    assert apart_deg(unit(*angles(pose.boresight(0))), unit(40, 30)) < 0.01


def test_simulate_flies_a_teams_own_rocket_with_its_own_station(tmp_path, capsys):
    values = station(camera={"field_deg": 16, "latency_s": 0.03}, site={"latitude_deg": -33, "longitude_deg": 151})
    flight = table(tmp_path / "flight.csv", "time,altitude")
    words = "rocket", "--fps", "30", "--seconds", "5", "--flight", str(flight)
    rows = simulate(tmp_path, *words, station=values, actual=values)
    last = {name: float(value) for name, value in rows[-1].items() if name.endswith("_deg")}
    assert len(rows) == 150 and last["true_elevation_deg"] > 20
    assert last["elevation_deg"] == pytest.approx(last["true_elevation_deg"], abs=0.1)
    assert last["true_boresight_elevation_deg"] == pytest.approx(last["true_elevation_deg"], abs=0.5)
    assert "reaches 1412 m after 18.0 s" in capsys.readouterr().err


def test_a_rehearsal_with_very_late_pictures_finds_that_and_launches_with_the_cue_armed():
    told, actual = (checked_station(station(camera={"latency_s": latency_s}), "") for latency_s in (0, 0.1))
    scenario, pointing = rehearse(partial(make_scenario, "rocket", 0), told, actual, 30)
    source = Simulation(scenario, Options(), pointing)
    session, armed = source.session, False
    for _ in Loop(source, session).outputs():
        if len(source.truths) / 30 > scenario.flight.launch_s:
            break
        armed = session.mount_loop.sky.launch_armed(session.tracker.followed)
    camera = session.mount_loop.pose.station.camera
    assert armed and camera.latency_s == pytest.approx(0.1, abs=0.01)
    assert camera.field_deg == pytest.approx(10, rel=0.03) and abs(camera.rotation_deg) < 1.5
