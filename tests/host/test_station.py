import argparse
import json
from pathlib import Path

import pytest

from theodolite.commands.pointing import add_pointing, pointing_from
from theodolite.errors import InputError
from theodolite.session.core import Session
from theodolite.session.setup import Setup
from theodolite.sky.cues import load_cue
from theodolite.station import load_station
from theodolite_sim.range.flights import Satellite

SAMPLE = Path(__file__).parent / "stations" / "format-1.toml"
CUE = "time_s,azimuth_deg,elevation_deg\n0,359.5,10\n1.5,0.5,11.25\n"


def written(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "file.txt").write_bytes(text.encode(encoding))
    return path


def pointing(*words):
    add_pointing(parser := argparse.ArgumentParser())
    return pointing_from(parser.parse_args(map(str, words)))


def test_a_stored_station_opens_however_windows_saved_it(tmp_path):
    station = load_station(SAMPLE)
    assert station.mount.second.signed_steps_per_deg == -100 and station.landmarks[0].azimuth_deg == 42.5
    for encoding in ("utf-8-sig", "utf-16", "cp1252"):
        text = SAMPLE.read_text().replace("25 mm lens", "10°").replace("\n", "\r\n")
        assert load_station(written(tmp_path, text, encoding)) == station


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("field_deg", "feild_deg", "camera.feild_deg: is not a known key"),
        ("format = 1", "", "format: is missing"),
        ("format = 1", "format = 2", "format: should be 1; it is 2"),
        ("= 52.66", "= 152.66", "site.latitude_deg: should be less than or equal to 90; it is 152.66"),
        ("= 52.66", "= 52,66", "is not TOML: .*line 5"),
        ("= 0.015", "= nan", "camera.readout_s: should be a finite number"),
        ("reversed = true", 'reversed = "no"', "mount.second.reversed: should be a valid boolean"),
        ("[-5, 90]", "[90, -5]", "mount.second: travel_deg must be the lower"),
        ('"steppers"', '"servos"', "first.travel_deg goes past a servo's 40.0"),
        ('"steppers"', '"alpaca"', "needs an address"),
        ('"steppers"', '"alpaca"\naddress = "http://scope"', "must be HOST:PORT"),
        ("steps_per_deg = 100", "steps_per_deg = 1e4", "first.max_rate_deg_s needs more than 250000 steps"),
        ("readout_s = 0.015", "autofocus = true", "autofocus needs"),
    ],
)
def test_a_wrong_station_is_refused_by_name(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message) as caught:
        load_station(written(tmp_path, SAMPLE.read_text().replace(old, new, 1)))
    assert "\n" not in str(caught.value)


def test_a_spreadsheets_cue_is_the_same_cue(tmp_path):
    clean = load_cue(written(tmp_path, CUE))
    assert clean.model_dump() == {
        "in_utc": False,
        "times": [0, 1.5],
        "azimuths": [359.5, 0.5],
        "elevations": [10, 11.25],
    }
    saved = "Flight 3\r\n\r\nTime (s);Azimuth;Elevation\r\n0;359,5;10\r\n1,5;0,5;11,25\r\n;;\r\n"
    assert load_cue(written(tmp_path, saved, "utf-16")) == clean
    dated = load_cue(written(tmp_path, "time,az,el\n1970-01-02T00:00:00Z,1,2\n1970-01-02T01:00:01+01:00,2,3"))
    assert dated.in_utc and dated.times == [86400, 86401]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CUE.replace("1.5,", "0,"), "line 3: the time is not later"),
        (CUE.replace("1.5,", "#DIV/0!,"), "line 3: time_s is '#DIV/0!'"),
        (CUE.replace("11.25", "91"), "line 3: the elevation"),
        (CUE.replace("time_s", "frame"), "no column time_s or utc"),
        (CUE.rsplit("1.5", 1)[0], "at least two rows"),
    ],
)
def test_a_wrong_cue_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load_cue(written(tmp_path, text))


def test_a_tle_is_checked_and_survives_a_recording(tmp_path):
    one, two = Satellite(0, 1).elements
    path = written(tmp_path, f"ISS (ZARYA)  \r\n{one}  \r\n{two}\r\n\r\n", "utf-8-sig")
    setup = Setup(640, 480, pointing=pointing("--station", SAMPLE, "--cue", path, "--aligned"))
    values = json.loads(json.dumps(setup.to_json()))
    assert values["pointing"]["cue"] == {"tle": [one, two]} and Session(Setup.from_json(values)).tracker.finder
    for text, message in (
        (f"{one}\n{two.replace('51.6', '51.7')}", "line 2 fails its checksum"),
        (f"{' '.join(one.split())}\n{two}", "keep its spaces"),
        (f"{one}\n{two}\n" * 2, "of one satellite"),
    ):
        with pytest.raises(InputError, match=message):
            load_cue(written(tmp_path, text))


def test_the_options_that_move_a_mount_need_a_station():
    assert pointing() is None
    with pytest.raises(InputError, match="need a --station"):
        pointing("--engage")
    with pytest.raises(InputError, match="--launch needs"):
        pointing("--station", SAMPLE, "--launch", "20,0")
