import csv
import re
import shutil
from collections import Counter
from contextlib import contextmanager, nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tests.host.rig import Rig, apart_deg, station, still
from theodolite.calibration.fit import fit
from theodolite.calibration.north import align
from theodolite.calibration.routine import Log
from theodolite.cli import main
from theodolite.errors import InputError
from theodolite.motion import Sighting
from theodolite.mounts import Command
from theodolite.options import Options
from theodolite.run import live
from theodolite.run.simulation import Simulation
from theodolite.session.setup import Setup
from theodolite.sky.chart import angles
from theodolite.sky.geometry import Gimbal
from theodolite.station import Landmark, checked_station, load_station
from theodolite_sim.range.camera import Lens
from theodolite_sim.range.head import Fitting, Mechanics, bearing, unit
from theodolite_sim.range.marker import Marker

SAMPLE = Path(__file__).parent / "stations" / "format-1.toml"


class RangeCamera(Simulation):
    """Stands in for a board and its motors."""

    clock = write = None
    name, fps, counts, faults = "the range", 60.0, dict, Counter()

    def clock_reading(self):
        return 1e9, self.scenario.clock_us

    def setup(self, targets, options, unattended, pointing):
        return Setup(640, 480, options, targets, pointing=pointing)


def write_station(path, camera=""):
    text = re.sub(r"\[site\][^[]*", "", SAMPLE.read_text()).replace("readout_s = 0.015", camera)
    path.write_text(text.replace("[mount]", "[mount]\navoid_sun = false"))


def calibrate(monkeypatch, path, scenario, *words, command="calibrate", clock_us=0):
    scenario.clock_us, mount = clock_us, SimpleNamespace(readings=list, send=(sent := []).append)
    scenario.sent = sent

    @contextmanager
    def open_camera(args):
        yield RangeCamera(scenario, Options())

    monkeypatch.setattr(live, "open_camera", open_camera)
    monkeypatch.setattr(live, "open_mount", lambda *_: nullcontext(mount))
    return main([command, "--station", str(path), "--engage", "--box", ",".join(map(str, scenario.target)), *words])


def test_calibrate_finds_what_the_range_hides_and_keeps_the_files_comments(tmp_path, monkeypatch, capsys):
    path = tmp_path / "station.toml"
    write_station(path, "mirrored = true\nrotation_deg = 90")
    lens, mechanics = Lens(7.3, 112, mirrored=True, distortion=0.06), Mechanics(backlash_deg=0.08, delay_s=0.047)
    scenario = Marker(0, lens, mechanics, place=(40, 10), fitting=Fitting(base_deg=(0, 0, 25)))
    assert calibrate(monkeypatch, path, scenario, "--landmark", "40,10") == 0
    found = load_station(path)
    camera, mount = found.camera, found.mount
    assert camera.field_deg == pytest.approx(7.3, rel=0.003) and camera.distortion == pytest.approx(0.06, abs=0.005)
    assert camera.mirrored and camera.rotation_deg == pytest.approx(112, abs=0.1) and abs(camera.latency_s) < 0.004
    assert [axis.backlash_deg for axis in mount.axes] == pytest.approx([0.08, 0.08], abs=0.012)
    assert mount.delay_s == pytest.approx(0.047, abs=0.003)
    assert found.alignment.first_zero_deg == pytest.approx(-25, abs=0.02) and len(found.landmarks) == 1
    assert "# 25 mm lens" in path.read_text() and "camera.rotation_deg = 11" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "message"),
    [([], "give --console"), (["--console", "--add"], "--add needs"), (["--console", "--star", "25,0"], "not a place")],
)
def test_calibrate_refuses_before_it_opens_anything(tmp_path, capsys, words, message):
    path = shutil.copy(SAMPLE, tmp_path)
    assert main(["calibrate", "--station", str(path), *words]) == 1 and message in capsys.readouterr().err
    assert Path(path).read_text() == SAMPLE.read_text()


def test_a_backwards_axis_is_not_taken_for_a_mirror():
    rig, log = Rig(still(), fitting=Fitting(wiring=((-1, 0), (0, 1)))), Log()
    for way in (1, -1, -1, 1, 1j, -1j, -1j, 1j):
        for _ in range(30):
            rig.run(rig.frame_s, jog=(way.real / 6, way.imag / 6))
            row = rig.rows[-1][0]
            log.sightings.append(Sighting(row.time_s, complex(row.x, row.y)))
            log.readings.append(rig.pose.reading)
            log.commands.append((rig.time_s, rig.rates[-1]))
    with pytest.raises(InputError, match="first axis turns backwards"):
        fit(log, rig.pose.station, 640, 480, 0.002)


def test_an_alignment_holds_only_in_the_power_up_that_confirmed_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_station(path := tmp_path / "station.toml")

    def marker(**keywords):  # the file's landmark, seen by a mount that was powered facing elsewhere
        return Marker(0, Lens(10), Mechanics(), place=(42.5, 2), fitting=Fitting(zero_deg=(100, -30), **keywords))

    def angles_of_a_run(clock_us):
        scenario, out = marker(), tmp_path / f"{clock_us}.csv"
        words = "--frames", "5", "--out", str(out)
        assert calibrate(monkeypatch, path, scenario, *words, command="run", clock_us=clock_us) == 0
        *_, row = csv.DictReader(out.read_text().splitlines())
        assert (scenario.sent[0] == Command(engaged=True)) == bool(row["azimuth_deg"])  # its motors are kept powered
        return [float(row[name] or "nan") for name in ("azimuth_deg", "elevation_deg")]

    assert np.isnan(angles_of_a_run(1)).all() and "--confirm" in capsys.readouterr().err
    assert calibrate(monkeypatch, path, marker(), "--add", "--landmark", "1,2") == 1
    assert calibrate(monkeypatch, path, marker(wiring=((-1, 0), (0, 1))), "--confirm") == 1
    assert "backwards" in capsys.readouterr().err and not load_station(path).power_up
    assert calibrate(monkeypatch, path, marker(), "--confirm") == 0
    assert angles_of_a_run(2) == pytest.approx([42.5, 2], abs=0.05)
    assert np.isnan(angles_of_a_run(90_000_000)).all()
    backwards = marker(wiring=((-1, 0), (0, 1)))  # a plug is turned round, with the power still on
    assert calibrate(monkeypatch, path, backwards, "--frames", "75", command="run", clock_us=3) == 0
    assert "backwards" in capsys.readouterr().err and np.isnan(angles_of_a_run(4)).all()


def landmarks(base, places, second_zero=0.0):
    seen = [(bearing(base.T @ unit(*place)), place) for place in places]
    return [Landmark(axes_deg=[a, e - second_zero], azimuth_deg=az, elevation_deg=el) for (a, e), (az, el) in seen]


@pytest.mark.parametrize("places", [[(10, 5), (80, 60)], [(10, 2), (130, 1), (250, 4)]])
def test_two_or_more_landmarks_give_north_and_level(places):
    base = Rotation.from_rotvec([1.5, -2, 140], degrees=True).as_matrix()
    values = checked_station(station(), "")
    alignment, residual = align(values, landmarks(base, places, second_zero=3))
    assert residual < 0.001 and alignment.second_zero_deg == pytest.approx(3, abs=0.01)
    for first, second in np.random.default_rng(0).uniform([0, 0], [360, 80], (5, 2)):
        reported = angles(Gimbal(values, alignment).rotation(first, second - 3)(0j))
        assert apart_deg(unit(*reported), base @ unit(first, second)) < 0.01


def test_landmarks_that_disagree_are_refused():
    marks = landmarks(np.eye(3), [(10, 2), (130, 1), (250, 4)])
    with pytest.raises(InputError, match="landmarks disagree"):
        align(checked_station(station(), ""), [*marks[:2], marks[2].model_copy(update={"azimuth_deg": 240.0})])
