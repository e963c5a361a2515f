"""`theodolite triangulate`, on the range's rocket."""

import csv
import json
from functools import cache

import numpy as np
import pytest
from skyfield.api import wgs84

from theodolite.cli import main
from theodolite.media.table import utc_text
from theodolite.triangulation.places import geodetic, on_earth, seen_from
from theodolite_sim.range.flights import Rocket

PLACES = [(0, -300, 0), (-400, 100, 5), (350, 250, -3)]
EPOCH = 1_900_000_000
STATION = """format = 1
site = {{latitude_deg = {}, longitude_deg = {}, height_m = {}}}
camera = {{field_deg = 10}}
[mount]
driver = "alpaca"
address = "127.0.0.1:11111"
first = {{max_rate_deg_s = 9, max_acceleration_deg_s2 = 9, travel_deg = [-200, 200]}}
second = {{max_rate_deg_s = 9, max_acceleration_deg_s2 = 9, travel_deg = [0, 90]}}
"""


@cache
def flight(seed=0):
    rocket, times = Rocket(seed), np.arange(0, 24, 0.002)
    return times, np.array([rocket.position(time) for time in times])


def true_path(times, seed=0):
    return np.column_stack([np.interp(times, flight(seed)[0], axis) for axis in flight(seed)[1].T])


def peaks(seed=0):
    times, path = flight(seed)
    return path[:, 2].max(), np.linalg.norm(np.gradient(path, times, axis=0), axis=1).max()


def station(
    folder, number, seed=0, times=None, late_s=0.0, utc=False, turn=(0, 0), lost=(0, 0), false=(0, 0), site=None
):
    """The arguments for a station with 0.005 degrees of noise."""
    times = np.arange(0, 22, 1 / 60) if times is None else times
    offsets = true_path(times, seed) - PLACES[number] if site is None else (true_path(times) - site[0]) @ site[1].T
    east, north, up = offsets.T
    angles = np.degrees([np.arctan2(east, north), np.arctan2(up, np.hypot(east, north))]).T + turn
    angles += np.random.default_rng([seed, number]).normal(0, 0.005, angles.shape)
    locked = (times < lost[0]) | (times >= lost[1])
    angles[~locked | ((times >= false[0]) & (times < false[1]))] += 1.5
    path = folder / f"station {number}.csv"
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["time_s", "locked", "azimuth_deg", "elevation_deg", "utc"])
        for time, held, (azimuth, elevation) in zip(times, locked, angles, strict=True):
            stamp = utc_text(EPOCH + time) if utc else ""
            writer.writerow([f"{time - late_s:.6f}", int(held), f"{azimuth % 360:.6f}", f"{elevation:.6f}", stamp])
    return ["--station", str(path), ",".join(map(str, PLACES[number]))]


@pytest.fixture
def triangulate(tmp_path, capsys):
    def run(*stations, more=()):
        out = tmp_path / "path.csv"
        assert (
            main(["triangulate", *(word for each in stations for word in each), "--json", "--out", str(out), *more])
            == 0
        )
        return json.loads(capsys.readouterr().out), np.genfromtxt(out, delimiter=",", names=True)

    return run


def assert_right(summary, seed=0):
    apogee, speed = peaks(seed)
    assert summary["apogee"]["m"] == pytest.approx(apogee, rel=0.001) and summary["apogee"]["seen"]
    assert summary["top_speed"]["m_s"] == pytest.approx(speed, rel=0.01)
    assert abs(summary["top_speed"]["m_s"] - speed) < 2 * summary["top_speed"]["sigma_m_s"] < 0.03 * speed


def test_two_stations_give_the_path_and_its_peaks(tmp_path, triangulate):
    summary, path = triangulate(station(tmp_path, 0), station(tmp_path, 1), more=["--alignment", "0"])
    assert_right(summary)
    errors = np.column_stack([path["east_m"], path["north_m"], path["up_m"]]) - true_path(path["time_s"])
    assert len(path) == 22 * 60 and np.sqrt((errors**2).mean()) < 0.15
    assert (abs(errors[:, 2]) < 3 * path["sigma_up_m"]).mean() > 0.95 and path["sigma_up_m"].max() < 1
    assert all(0.002 < each["residual_rms_deg"] < 0.008 and not each["clock_offset_s"] for each in summary["stations"])


@pytest.mark.parametrize("utc", [False, True])
def test_stations_may_start_at_other_times_and_run_at_other_rates(tmp_path, triangulate, utc):
    late = station(tmp_path, 1, times=np.arange(0.31, 23, 1 / 25), late_s=-7.7, utc=utc)
    summary, _ = triangulate(station(tmp_path, 0, utc=utc), late)
    assert_right(summary)
    assert summary["stations"][1]["clock_offset_s"] == pytest.approx(0 if utc else -7.7, abs=0.003)


def test_losses_and_false_locks_do_not_bend_the_path(tmp_path, triangulate):
    summary, path = triangulate(station(tmp_path, 0, lost=(6, 7), false=(15, 15.1)), station(tmp_path, 1, lost=(9, 13)))
    assert_right(summary)
    assert not ((path["time_s"] > 9.1) & (path["time_s"] < 12.9)).any() and path["stations"][390] == 1
    assert abs(path["up_m"] - true_path(path["time_s"])[:, 2]).max() < 1.5


def test_a_third_station_covers_for_another_and_outvotes_it(tmp_path, triangulate):
    summary, path = triangulate(
        station(tmp_path, 0, false=(15, 19)), station(tmp_path, 1, lost=(9, 13)), station(tmp_path, 2)
    )
    assert_right(summary)
    assert len(path) == 22 * 60 and summary["stations"][0]["residual_rms_deg"] > 0.3


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_two_stations_on_the_virtual_range_find_the_apogee(tmp_path, triangulate, seed):
    stations = []
    for place in ("0,-300", "-400,100"):
        out = str(tmp_path / f"track {place}.csv")
        assert main(["simulate", "rocket", "--seed", str(seed), "--from", place, "--seconds", "19", "--out", out]) == 0
        stations.append(["--station", out, f"{place},0"])
    assert_right(triangulate(*stations)[0], seed)


def test_an_apogee_that_was_not_seen_is_not_claimed(tmp_path, capsys):
    assert main(["triangulate", *station(tmp_path, 0), *station(tmp_path, 1, lost=(9, 99))]) == 0
    apogee, speed, *_ = capsys.readouterr().out.splitlines()
    assert "or more" in apogee and "or more" not in speed


def test_the_uncertainties_cover_misaligned_stations(tmp_path, triangulate):
    scores, times = [], np.arange(0, 22, 1 / 15)
    for turns in np.random.default_rng(0).normal(0, 0.05, (12, 2, 2)):
        apogee = triangulate(*(station(tmp_path, n, 0, times, utc=True, turn=turns[n]) for n in (0, 1)))[0]["apogee"]
        scores.append((apogee["m"] - peaks()[0]) / apogee["sigma_m"])
    assert 0.4 < np.sqrt(np.mean(np.square(scores))) < 1.5


def test_sites_far_apart_allow_for_the_earths_curve(tmp_path, triangulate):
    sites = [(52.0, -1.0, 120.0), (52.02, -1.06, 180.0)]
    origin, stations = on_earth(*sites[0]), []
    for number, site in enumerate(sites):
        place = on_earth(*site)
        assert place.position == pytest.approx(wgs84.latlon(*site).itrs_xyz.m, abs=1e-3)
        position, axes = seen_from(origin, place)
        assert np.ravel(geodetic(origin, position[None])) == pytest.approx(site, abs=1e-6)
        (file := tmp_path / f"{number}.toml").write_text(STATION.format(*site))
        stations.append([*station(tmp_path, number, site=(position - (500, 500, 0), axes))[:2], str(file)])
    summary, path = triangulate(*stations)
    assert summary["apogee"]["m"] == pytest.approx(peaks()[0], abs=1)
    assert path["height_m"].max() == pytest.approx(summary["apogee"]["m"] + 120)


def test_a_track_saved_by_a_spreadsheet_gives_the_same(tmp_path, triangulate):
    stations = [station(tmp_path, number, times=np.arange(0, 5, 0.05), utc=True) for number in (0, 1)]
    clean, file = triangulate(*stations)[0], tmp_path / "station 1.csv"
    text = file.read_text().replace(",", ";").replace(".", ",").replace("azimuth_deg", "Azimuth (°)")
    for encoding in ("cp1252", "utf-16", "utf-8-sig"):
        file.write_text(f"Vol d'été;;;;\n\n{text};;;;\n", encoding, newline="\r\n")
        assert triangulate(*stations)[0] == clean


@pytest.mark.parametrize(
    ("place", "change", "cause"),
    [
        ("0,-300,0", ("", ""), "same place"),
        ("400,100,5", ("", ""), "miss each other"),
        ("1,2", ("", ""), "neither a station file nor"),
        ("absent.toml", ("", ""), "absent.toml: no such file"),
        ("-400,100,5", ("azimuth_deg", "bearing"), "has no azimuth_deg"),
        ("-400,100,5", ("\n0.050000,", "\n0.05x,"), "line 5: time_s is '0.05x'"),
        ("-400,100,5", ("\n0.050000,", '\n"0,05",'), "line 5: time_s is '0,05'"),
        ("-400,100,5", (",1,", ",0,"), "locked in fewer"),
    ],
)
def test_bad_input_is_named(tmp_path, capsys, place, change, cause):
    stations, file = station(tmp_path, 0, utc=True) + station(tmp_path, 1, utc=True)[:2], tmp_path / "station 1.csv"
    file.write_text(file.read_text().replace(*change))
    assert main(["triangulate", *stations, place]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
