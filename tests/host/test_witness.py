"""The proving move, the running estimates and the supervisor, with exact fixes in place of pictures."""

import math

import numpy as np
import pytest

from tests.host.rig import Rig, apart_deg, station, still
from theodolite.mounts.axis_path import AxisPath
from theodolite.station import Axis
from theodolite_sim.range.camera import Lens
from theodolite_sim.range.flights import Rocket
from theodolite_sim.range.head import Fitting, Mechanics, unit

FACING = unit(21, 20.5)


def passing(t):
    return unit(20 + 5 * t, 20 + t)


def wired(*rows):
    return {"fitting": Fitting(wiring=rows)}


def travel_deg(rig):
    return max(apart_deg(rig.boresights[0], each) for each in rig.boresights)


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (wired((-1, 0), (0, 1)), "first axis turns backwards"),
        (wired((1, 0), (0, -1)), "second axis turns backwards"),
        (wired((0, 1), (1, 0)), "axes are swapped"),
        (wired((1, 0), (0, 0)), "second axis does not move the picture"),
        (wired((2, 0), (0, 2)), "steps_per_deg"),
        ({"lens": Lens(10, 180)}, "upside down"),
        ({"lens": Lens(10, 90)}, "picture is turned by"),
        ({"fitting": Fitting(rate_signs=(1, -1))}, "second axis does not follow its commands"),
    ],
)
@pytest.mark.parametrize(("sight", "most_deg"), [(still(), 2), (passing, 10)])
def test_a_gross_mistake_stops_the_mount_and_is_named(mistake, cause, sight, most_deg):
    rig = Rig(sight, facing=FACING, proved=False, **mistake)
    while rig.time_s < 5 and not rig.pointer.safety.fault:
        rig.run(0.3)
    assert cause in rig.pointer.safety.fault and travel_deg(rig) < most_deg
    assert "tracking" not in rig.modes and rig.rates[-1] == (0, 0)


@pytest.mark.parametrize("second", [-1, 0])
def test_a_slow_station_that_keeps_pace_with_a_target_finds_a_mistake_within_a_field(second):
    values = station(mount={"delay_s": 0.15}, camera={"field_deg": 6, "latency_s": 0.15})
    wiring = wired((1, 0), (0, second))
    rig = Rig(passing, values, Mechanics(delay_s=0.15), Lens(6), proved=False, fps=25, **wiring)
    rig.latency_s = 0.15
    rig.run(2.5)
    assert "second axis" in rig.pointer.safety.fault and travel_deg(rig) < 6


def test_a_right_file_is_left_as_it_is():
    rig = Rig(still(), facing=FACING, proved=False)
    assert rig.run(1.2)[-1] < 0.05 and rig.modes.index("proving") < rig.modes.index("tracking")
    assert not rig.pose.corrections


@pytest.mark.parametrize(("fps", "latency_s"), [(30, 0.1), (60, 0.3)])
def test_the_proof_finds_late_pictures_and_the_lens_and_backlash(fps, latency_s):
    rig = Rig(still(), station(), Mechanics(backlash_deg=0.1), Lens(9, -5), FACING, proved=False, fps=fps)
    rig.latency_s = latency_s
    assert rig.run(4.5)[-fps:].max() < 0.15 and travel_deg(rig) < 2 and not rig.pointer.safety.fault
    camera, axis = rig.pose.station.camera, rig.pose.station.mount.first
    assert camera.latency_s == pytest.approx(latency_s, abs=0.005) and camera.field_deg == pytest.approx(9, rel=0.03)
    assert camera.rotation_deg == pytest.approx(-5, abs=1.5) and axis.backlash_deg == pytest.approx(0.1, abs=0.03)
    assert "latency_s = 0." in rig.pointer.supervisor.news() and not rig.pointer.supervisor.news()


@pytest.mark.parametrize("backlash_deg", [0.2, 0.35, 0.7])
def test_backlash_that_swallows_the_move_is_found_by_a_larger_one(backlash_deg):
    rig = Rig(still(), station(), Mechanics(backlash_deg=backlash_deg), facing=FACING, proved=False)
    rig.run(4.5)
    found = rig.pose.station
    assert rig.modes[-1] == "tracking" and found.camera.field_deg == pytest.approx(10, rel=0.06)
    assert [axis.backlash_deg for axis in found.mount.axes] == pytest.approx([backlash_deg] * 2, rel=0.25)


def test_a_slow_telescope_with_a_slow_camera_is_proved():
    axis = {"max_rate_deg_s": 0.5, "max_acceleration_deg_s2": 2, "steps_per_deg": 10000, "backlash_deg": 0}
    mechanics = Mechanics(0.5, 2, 0.0001, 0.003, delay_s=0.15)
    rig = Rig(
        still(),
        station(axis, axis, camera={"field_deg": 0.5}),
        mechanics,
        Lens(0.5),
        unit(20.1, 20),
        proved=False,
        fps=5,
    )
    assert rig.run(14)[-5:].max() < 0.01 and rig.modes[-1] == "tracking"


def test_a_moving_target_stays_in_the_picture_through_the_proof():
    rig = Rig(passing, station(camera={"field_deg": 4}), lens=Lens(4), proved=False)
    rig.latency_s = 0.04
    off = rig.run(2)
    assert off.max() < 1.3 and off[-10:].max() < 0.05


def test_a_target_that_vanishes_in_the_proof_is_not_coasted_after():
    rig = Rig(passing, proved=False)
    rig.run(0.15)
    rig.run(2, visible=False)
    assert "lost in the proving move" in rig.pointer.safety.fault and travel_deg(rig) < 2


def test_a_target_that_leaps_about_proves_nothing():
    rig = Rig(lambda t: unit(20 + 0.5 * math.sin(47 * t), 20 + 0.5 * math.sin(31 * t)), proved=False)
    rig.run(6)
    assert rig.pointer.safety.fault and "tracking" not in rig.modes


def launch(latency_s=0.0, delay_s=0.02, read_every=1, proved=False):
    flight = Rocket(0)
    values = {"mechanics": Mechanics(delay_s=delay_s), "launch": (22, 300), "proved": proved}
    rig = Rig(lambda t: flight.position(t - 1) + np.array([0, 300, 0]), facing=unit(0.7, 1.2), **values)
    rig.latency_s, rig.read_every = latency_s, read_every
    rig.run(flight.launch_s + 1 + latency_s)
    rig.run(0.3, visible=False)
    return rig


@pytest.mark.parametrize("proved", [False, True], ids=["from the start", "since the proof"])
@pytest.mark.parametrize("wrong", [{"latency_s": 0.01}, {"delay_s": 0.035, "read_every": 12}])
def test_a_rocket_is_held_with_a_delay_that_is_a_little_wrong(wrong, proved):
    rig = launch(proved=proved, **wrong)
    off = rig.run(3)
    assert off.max() < 1.5 and off[-30:].max() < 0.1 and not rig.pointer.safety.fault


def test_a_very_slow_station_climbs_on_after_a_hidden_rocket():
    assert launch(latency_s=0.14, delay_s=0.14).run(1).max() < 3


@pytest.mark.parametrize("latency_s", [0.05, 0.1])
def test_a_lift_off_that_was_not_seen_is_not_taken_for_a_wrong_delay(latency_s):
    rig = launch(latency_s)
    proved = rig.pose.station.camera
    rig.run(0.2, visible=False)
    rig.run(0.5)
    assert rig.pose.station.camera == proved and proved.latency_s == pytest.approx(latency_s, abs=0.005)


def test_a_rocket_that_was_followed_unseen_is_not_taken_for_a_stalled_motor():
    flight = Rocket(0)
    rig = Rig(lambda t: flight.position(t) + np.array([0, 300, 0]), launch=(20, 300), fps=30)
    rig.run(flight.launch_s)
    for seconds, visible in ((0.45, False), (rig.frame_s, True), (rig.frame_s, False)):
        rig.run(seconds, visible)
    assert rig.run(0.3).max() < 1 and not rig.pointer.safety.fault


@pytest.mark.parametrize("after_s", [0.4, 0.6])
def test_a_blink_after_burn_out_does_not_throw_a_slow_station_off(after_s):
    flight, values = Rocket(0), station(camera={"latency_s": 0.1})
    rig = Rig(lambda t: flight.position(t) + np.array([0, 300, 0]), values, launch=(20, 300), fps=30)
    rig.latency_s = 0.1
    rig.run(flight.launch_s + flight.burn_s + after_s)
    rig.run(0.1, visible=False)
    assert rig.run(0.4).max() < 1.5


def test_a_delay_and_a_scale_that_change_are_learned_while_following():
    rig = Rig(lambda t: unit(20 + 3 * math.sin(2 * t), 20 + 3 * abs(t % 2 - 1)))
    rig.run(1)
    rig.latency_s, rig.lens = 0.05, Lens(9)
    assert rig.run(4)[-120:].max() < 1 and not rig.pointer.safety.fault
    camera = rig.pose.station.camera
    assert camera.latency_s == pytest.approx(0.05, abs=0.005) and camera.field_deg == pytest.approx(9, rel=0.03)


@pytest.mark.parametrize("latency_s", [0.35, 0.6])
def test_pictures_that_become_very_late_stop_the_mount(latency_s):
    rig = Rig(still(), facing=FACING)
    rig.run(0.4, visible=False)
    rig.latency_s = latency_s
    rig.run(3)
    assert "latency_s" in rig.pointer.safety.fault and travel_deg(rig) < 10


def test_a_fast_target_that_is_held_off_the_middle_is_not_taken_for_a_stall():
    rig = Rig(lambda t: unit(20 + 30 * t, 20), station({"max_rate_deg_s": 30}), Mechanics(30))
    assert rig.run(1.5)[-30:].min() > 1 and not rig.pointer.safety.fault


def test_a_lively_target_is_taken_neither_for_a_fault_nor_for_a_wrong_file():
    rig = Rig(lambda t: unit(20 + 3 * math.sin(4 * t), 20 + abs(t % 2 - 1) * 6))
    assert rig.run(6)[30:].max() < 1.5 and not rig.pointer.safety.fault and not rig.pose.corrections


@pytest.mark.parametrize("motor", range(2))
def test_a_motor_that_stalls_in_flight_is_named(motor):
    rig = Rig(lambda t: unit(20 + 8 * t, 20 + 6 * t))
    rig.run(1.5)
    rig.head.stall(motor)
    rig.boresights.clear()
    rig.run(2)
    assert f"{('first', 'second')[motor]} axis does not move the picture" in rig.pointer.safety.fault
    assert travel_deg(rig) < 5 and not rig.pose.aligned


def test_a_rocket_that_vanishes_in_its_burn_is_not_coasted_after_over_the_zenith():
    flight = Rocket(0)
    rig = Rig(lambda t: flight.position(t) + np.array([0, 300, 0]), launch=(20, 300), fps=30)
    rig.run(flight.launch_s + 1.1)
    rig.head.stall(1)
    rig.boresights.clear()
    rig.run(3, visible=False)
    assert "a motor may have stalled" in rig.pointer.safety.fault and travel_deg(rig) < 10


def test_a_path_gives_the_same_angles_for_many_times_as_for_one():
    path = AxisPath(Axis(max_rate_deg_s=90, max_acceleration_deg_s2=100, travel_deg=[-90, 90]))
    for time_s, rate in enumerate([50, -80, 3]):
        path.command(0.4 * time_s, rate, 0.5)
    times = np.linspace(-0.1, 2, 50)
    assert path.commanded(times) == pytest.approx([path.motor(time_s)[0] for time_s in times])
