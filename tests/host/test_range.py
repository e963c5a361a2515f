import csv
import math
from dataclasses import replace
from queue import SimpleQueue

import numpy as np
import pytest

from tests.host.following import brightest
from tests.host.rig import apart_deg
from theodolite.cli import main
from theodolite.mounts import Optics, Reading
from theodolite.options import Options
from theodolite.run.scoring import Errors
from theodolite.run.simulation import Simulation
from theodolite.session.events import Action
from theodolite.session.loop import Loop
from theodolite.tracking.pointing import Pointing
from theodolite_sim.range.aircraft import AircraftPass
from theodolite_sim.range.camera import Lens
from theodolite_sim.range.flights import Rocket
from theodolite_sim.range.head import Head, Mechanics, bearing, unit
from theodolite_sim.range.marker import Marker
from theodolite_sim.range.rocket import RocketLaunch
from theodolite_sim.range.satellite import SatellitePass


def fly(source, seconds=None, observers=(), actions=None):
    Loop(source, source.session, observers, None, actions, seconds and round(60 * seconds)).run()
    return Errors(source.rows, source.truths, source.scenario.lens.field_deg).score()


def test_the_head_has_delay_inertia_a_top_rate_steps_and_backlash():
    head = Head(Mechanics(jitter_s=0), np.random.default_rng(0), unit(0, 0))
    head.command(0, (200, -1))
    head.run_until(0.02)
    assert head.encoders == (0, 0)
    head.run_until(0.12)
    assert head.encoders == pytest.approx((2, -0.1), abs=1e-9)
    assert bearing(head.attitude(0.12)[2]) == pytest.approx((1.99, -0.09), abs=1e-6)
    head.run_until(1)
    assert head.motors[0].rate == pytest.approx(90)


def test_the_rocket_flies_as_stated_and_smoke_hides_it_for_its_time():
    flight = Rocket(3)
    heights = [flight.position(flight.launch_s + t)[2] - Rocket.PAD[2] for t in (1.5, flight.apogee_s)]
    assert heights == pytest.approx([10 * 9.81 * 1.5**2, 1500], rel=0.06)
    scenario = RocketLaunch(3)
    visible = [scenario.shoot(flight.launch_s + t)[1].visible for t in (-0.01, 0.02, 0.15, 0.29, 0.35)]
    assert visible[0] == 1 and max(visible[1:4]) < 0.05 and visible[4] > 0.9


def test_simulate_follows_the_rocket_through_its_burn_and_writes_the_truth(tmp_path, capsys):
    out, plot = tmp_path / "track.csv", tmp_path / "errors.png"
    assert main(["simulate", "rocket", "--seed", "1", "--seconds", "4", "--out", str(out), "--plot", str(plot)]) == 0
    rows = list(csv.DictReader(out.read_text().splitlines()))
    burn = [math.hypot(float(row["true_x"]) - 320, float(row["true_y"]) - 240) for row in rows[66:156]]
    assert len(rows) == 240 and math.sqrt(np.mean(np.square(burn))) < 0.02 * 640
    assert float(rows[-1]["elevation_deg"]) == pytest.approx(float(rows[-1]["true_elevation_deg"]), abs=0.02)
    assert float(rows[-1]["azimuth_deg"]) == pytest.approx(float(rows[-1]["true_azimuth_deg"]), abs=0.04)
    assert capsys.readouterr().err.startswith("held") and plot.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "words", [["aircraft", "--from", "100,0"], ["rocket", "--from", "0,0"], ["rocket", "--seed=-1"]]
)
def test_simulate_refuses_what_it_cannot_do(words, capsys):
    assert main(["simulate", *words]) == 1 and len(capsys.readouterr().err.splitlines()) == 1


@pytest.mark.parametrize(("event", "cued"), [(None, False), ("smoke", True), ("person", True), ("click", True)])
def test_the_rocket_is_followed_off_its_pad(event, cued):
    scenario = RocketLaunch(4, event=event)
    pointing = {key: value for key, value in scenario.pointing().items() if cued or key != "launch"}
    source = Simulation(scenario, Options(), Pointing(**pointing))
    fly(source, scenario.flight.launch_s + 0.9)
    assert all(truth.in_picture for truth in source.truths) and all(row.locked for row in source.rows[-15:])
    assert source.truths[-1].off_boresight_deg < 0.2


def test_a_held_rocket_waits_for_a_click():
    source, actions = Simulation(RocketLaunch(0), Options(), hold=True), SimpleQueue()

    def click(event, output):
        if output.frames and output.frames[0].frame == 80:
            position = source.truths[-1].position
            actions.put(Action(0, "pick", (position.real + 2, position.imag - 3)))

    score = fly(source, 4.5, [click], actions)
    assert source.scenario.flight.launch_s == pytest.approx(3.4, abs=0.1) and score.held


@pytest.mark.slow
def test_the_rocket_is_held_to_its_parachute():
    score = fly(Simulation(RocketLaunch(2), Options()))
    assert score.held and score.off_boresight["flight"] < 0.005 and score.angle_error < 0.002


@pytest.mark.parametrize("seed", [12, 309])  # in the second, its nose comes out looking like the whole
def test_the_aircraft_is_found_again_after_its_cloud(seed):
    source = Simulation(AircraftPass(seed), Options())
    score = fly(source, 8)
    assert sum(truth.visible < 0.05 for truth in source.truths) >= 120
    assert score.held and score.frames_to_regain <= 5 and not score.locked_while_hidden and score.angle_error < 0.003


def test_the_satellite_is_picked_out_from_the_stars_by_its_tle():
    score = fly(Simulation(SatellitePass(1, duration_s=4), Options()))
    assert score.held and score.off_boresight["flight"] * 0.5 * 3600 < 2 and score.angle_error < 0.002


def test_the_satellite_stays_in_the_picture_through_the_proving_move_at_30_frames_a_second():
    scenario = SatellitePass(1)
    scenario.fps = 30
    source = Simulation(scenario, Options())
    fly(source, 1.5)
    assert all(truth.in_picture for truth in source.truths[8:]) and all(row.locked for row in source.rows[60:])


def test_a_satellite_that_is_lost_at_once_is_sought_by_its_tle_again_and_not_swapped_for_a_star():
    assert fly(Simulation(SatellitePass(209), Options()), 2).held


@pytest.mark.parametrize(("light", "aside"), [(1.2, 3), (2, 2), (10, 0)])
def test_a_low_satellite_is_not_swapped_for_a_star_that_passes_over_it(light, aside):
    scenario = SatellitePass(0, duration_s=3, top_s=120)
    scenario.add_star(1.5, aside, light)
    score = fly(Simulation(scenario, Options()))
    assert score.held and score.off_boresight["flight"] * 0.5 * 3600 < 2 and score.angle_error < 0.002


def test_a_star_that_is_picked_during_a_pass_gives_way_to_the_satellite():
    scenario = SatellitePass(0, duration_s=3.5, top_s=120)
    scenario.add_star(1.0, 60, 30)
    source, actions = Simulation(scenario, Options()), SimpleQueue()

    def click(event, output):
        if output.frames and output.frames[0].frame == 60:
            actions.put(Action(0, "pick", brightest(source.picture), frame=len(source.truths) - 1))

    fly(source, None, [click], actions)
    rows = zip(source.rows, source.truths, strict=False)
    misses = [abs(complex(row.x, row.y) - truth.position) for row, truth in rows if row.locked]
    assert max(misses) > 60 and max(misses[-40:]) < 2 and source.rows[-1].locked


@pytest.mark.parametrize("top_s", [3, 120])
def test_a_satellite_that_goes_dark_is_found_again_and_no_star_is_taken_meanwhile(monkeypatch, top_s):
    source = Simulation(SatellitePass(2, duration_s=6, top_s=top_s), Options())

    def eclipse(event, output):
        monkeypatch.setattr("theodolite_sim.range.satellite.SATELLITE", 1e-3 if 1 < event.now_s < 5 else 1.0)

    fly(source, None, [eclipse])
    assert not any(row.locked for row in source.rows[65:295]) and all(row.locked for row in source.rows[342:])


def test_a_long_aircraft_is_not_let_slide_along_its_first_template():
    assert fly(Simulation(AircraftPass(208), Options()), 2).held


class MotorisedLens(Simulation):
    """Its zoom, focus and rotator go a part of the way to where they are told in each frame."""

    now, goal = Optics(0.0, 0.45, 0.0), Optics()

    def reading(self, time_s):
        return Reading(time_s, self.scenario.head.encoders, self.now)

    def deliver(self, event, output):
        super().deliver(event, output)
        if output.frames:
            goals = zip(self.now, output.mount.optics, strict=True)
            self.now = zoom, focus, turn = Optics(*(at if to is None else at + 0.5 * (to - at) for at, to in goals))
            blur = math.hypot(0.7, 12 * (focus - 0.6))
            self.scenario.lens = replace(self.scenario.lens, field_deg=10 / 4**zoom, roll_deg=turn, blur=blur)


def test_zoom_and_focus_bring_the_target_to_size_and_sharpness():
    scenario = Marker(0, Lens(10), Mechanics(), length_deg=0.35)
    pointing = scenario.pointing()
    pointing["station"]["camera"] |= {"zoom_fields_deg": [2.5], "autofocus": True}
    pointing["station"]["mount"] |= {"driver": "visca", "address": "none"}
    for axis in ("first", "second"):
        pointing["station"]["mount"][axis] = pointing["station"]["mount"][axis] | {"rates_deg_s": [0.1, 1]}
    source = MotorisedLens(scenario, Options(), Pointing(**pointing))
    score = fly(source, 6)
    assert score.held and score.angle_error < 0.005
    assert source.rows[-1].height == pytest.approx(48, rel=0.2) and source.now.focus == pytest.approx(0.6, abs=0.04)


def test_a_rotator_stands_the_target_upright():
    scenario = Marker(0, Lens(10), Mechanics(), length_deg=0.6, lean_deg=40)
    pointing = scenario.pointing()
    pointing["station"]["camera"]["rotator"] = "clockwise"
    pointing["station"]["mount"] |= {"driver": "alpaca", "address": "none:1", "rotator": "0"}
    source = MotorisedLens(scenario, Options(), Pointing(**pointing))
    source.now = Optics(0.0, 0.6, 0.0)
    assert fly(source, 2.5).held and source.now.rotator_deg == pytest.approx(40, abs=4)
    assert abs(source.rows[-1].orientation_deg) < 4


def test_a_released_satellite_stays_released_and_on_its_cue_until_a_search_is_asked_for(monkeypatch):
    monkeypatch.setattr("theodolite.tracking.sky_tracker.CUE_WAIT_S", 0.3)
    source, actions, modes = Simulation(SatellitePass(1, duration_s=4), Options()), SimpleQueue(), []

    def operate(event, output):
        for tracked in output.frames:
            modes.append(source.session.mount_loop.pointer.mode)
            if name := {60: "release", 100: "search"}.get(tracked.frame):
                actions.put(Action(0, name))

    fly(source, 2.3, [operate], actions)
    assert source.rows[60].locked and all(math.isnan(row.x) for row in source.rows[61:101]) and source.rows[-1].locked
    assert set(modes[61:101]) == {"cued"}


def test_the_fastest_jog_overtakes_the_aircraft():
    for seed in range(10):
        scenario = AircraftPass(seed)
        fastest = max(apart_deg(scenario.sight(t), scenario.sight(t + 0.1)) / 0.1 for t in range(12))
        assert Simulation(scenario, Options()).session.mount_loop.pointer.jog_deg_s > 2 * fastest
