"""What the mount may do without a site, an alignment, fresh pictures or its step counts."""

from datetime import datetime

import numpy as np
import pytest

from tests.host.boards import Live, Turning, cable_to
from tests.host.rig import NOON_S, SITE, Rig, apart_deg, station, still, sun_distance, table
from theodolite.mounts import Reading
from theodolite.mounts.opening import open_mount
from theodolite.mounts.power_up import same_power_up
from theodolite.outputs.rows import rows_of
from theodolite.run.alignment import carried_over, power_up_now
from theodolite.session.events import Action
from theodolite.sky.cues import OrbitCue
from theodolite.station import PowerUp, Site
from theodolite.tracking.pointing import Pointing
from theodolite_sim.range.camera import Lens
from theodolite_sim.range.flights import Rocket, Satellite
from theodolite_sim.range.head import unit


def test_without_a_site_the_cone_must_be_turned_off_in_so_many_words():
    rig = Rig(still(), station(mount={"avoid_sun": True}), facing=unit(22, 21))
    rig.run(0.2, jog=(1, 1))
    assert "[site]" in rig.pointer.safety.fault and set(rig.rates) == {(0, 0)}


def test_the_cone_keeps_the_sun_out_of_a_wide_picture():
    values = station(camera={"field_deg": 60}, site=SITE)
    rig = Rig(lambda t: unit(90 + 30 * t, 45), values, lens=Lens(60), utc_s=NOON_S)
    rig.run(3)
    assert 40 < sun_distance(rig) < 46  # a corner is 35.8 degrees from the middle


def test_without_an_alignment_no_angles_are_given_and_no_cue_is_followed():
    rig = Rig(still(), facing=unit(22, 21), cue=table((0, 180, 45), (9, 180, 45)), aligned=False, proved=False)
    rig.run(1, visible=False)
    assert set(rig.rates) == {(0, 0)}
    assert rig.run(1.5)[-1] < 0.05  # what is seen may be followed, as there is no sun
    assert np.isnan([rig.rows[-1][0].azimuth_deg, *rig.loop.sky.boresight(rig.time_s)]).all()


@pytest.mark.parametrize(("hours", "follows"), [(0, False), (12, True)])
def test_without_an_alignment_nothing_is_followed_while_the_sun_is_up(hours, follows):
    rig = Rig(
        still(), station(site=SITE), facing=unit(22, 21), utc_s=NOON_S + 3600 * hours, aligned=False, proved=False
    )
    rig.run(1)
    assert any(map(any, rig.rates)) == follows and rig.modes[-1] == ("tracking" if follows else "not aligned")
    rig.run(0.1, jog=(1, 0))
    assert rig.rates[-1][0] > 0


@pytest.mark.parametrize("pause_s", [0.5, 4])
def test_engage_does_not_move_the_mount_on_an_old_track(pause_s):
    flight = Rocket(0)
    rig = Rig(lambda t: flight.position(t) + np.array([0, 300, 0]))
    rig.run(flight.launch_s + 2.5)
    rig.pointer.safety.stop()
    rig.run(pause_s, visible=False)
    rig.pointer.safety.engage()
    rig.rates.clear()
    rig.run(1, visible=False)
    assert set(rig.rates) == {(0, 0)} and rig.modes[-1] == "holding"


def test_a_satellite_below_the_horizon_is_awaited_where_it_will_rise():
    flight = Satellite(0, 20)
    cue = OrbitCue(flight.elements, Site(latitude_deg=flight.latitude_deg, longitude_deg=flight.longitude_deg))
    places = [cue.angles(flight.start_utc_s + t) for t in range(-1500, -200, 10)]
    waiting = [place for place in places if not place[1]]
    assert len(waiting) > 100 and len(set(waiting)) == 1
    assert apart_deg(unit(*waiting[0]), unit(*places[len(waiting)])) < 1
    polar = OrbitCue(flight.elements, Site(latitude_deg=89.0, longitude_deg=0.0))
    assert "does not rise" in polar.problem(flight.start_utc_s)


def test_a_power_up_is_known_by_the_boards_clock_or_else_by_unmoved_axes():
    then = PowerUp(utc_s=0, clock_us=50_000_000)
    assert same_power_up(then, PowerUp(utc_s=9000, clock_us=9_050_400_000 % 2**32))  # it has wrapped, and drifted
    assert not same_power_up(then, PowerUp(utc_s=9000, clock_us=60_000_000))
    then = PowerUp(utc_s=0, axes_deg=[359.99, 20])
    assert same_power_up(then, PowerUp(utc_s=600, axes_deg=[0, 20]))
    assert not same_power_up(then, PowerUp(utc_s=600, axes_deg=[0, 0]))
    assert not same_power_up(then, PowerUp(utc_s=3 * 86400, axes_deg=[0, 20]))


def steered(**values):
    """Returns a model board whose motors move its picture, and which has centred its target."""
    axis = {"steps_per_deg": 640, "backlash_deg": 0}
    values = station(axis, axis, {"delay_s": 0.001}, **values)
    cable = cable_to(scene=(scene := Turning(steps_a_pixel=20)))
    scene.board = cable.board
    live = Live(cable, mode="320x240", pointing=Pointing(station=values, aligned=True), exposure_ms=2)
    with open_mount(live.session.setup.pointing.station, live.source.clock, live.source.write) as live.mount:
        live.run(1.0, Action(0, "engage"))
    assert live.session.mount_loop.pointer.mode == "tracking"
    return live


@pytest.mark.parametrize("unplugged", [False, True])
def test_a_reset_stops_the_mount_and_ends_its_angles_and_its_alignment(unplugged):
    live = steered()
    pointing = live.session.setup.pointing
    power_up = power_up_now(pointing.station, live.source, None)
    told = Pointing(station=pointing.station.model_copy(update={"power_up": power_up}))
    assert live.run(0.2)[-1].rows[0].azimuth_deg >= 0 and carried_over(told, live.source, live.mount).aligned
    live.cable.plugged = not unplugged
    live.run(0.1)
    live.board.reset()
    live.cable.plugged = True
    rows = [tracked.rows[0] for tracked in live.run(1.2)[-10:]]
    assert len(rows) == 10 and np.isnan([row.azimuth_deg for row in rows]).all()
    assert any("stopped: the board was reset" in notice for notice in live.notices)
    assert not live.session.mount_loop.pointer.safety.engaged and not carried_over(told, live.source, live.mount)


def test_the_mount_waits_through_a_camera_stall_and_says_so():
    live = steered()
    live.board.pause_pixel_clock(0.6)
    live.run(0.5)
    assert live.board.motors.rates == [0, 0] and any("the mount waits" in notice for notice in live.notices)
    row = live.run(1.2)[-1].rows[0]
    assert live.session.mount_loop.pointer.mode == "tracking" and row.azimuth_deg >= 0 and abs(row.dx) < 2


def test_a_mount_that_is_not_the_boards_keeps_its_state_through_a_reset():
    pointing = Pointing(station=station(mount={"driver": "alpaca", "address": "unused:1"}), aligned=True)
    live = Live(cable_to(), targets=[], pointing=pointing)
    live.observers.append(lambda event, _: live.session.handle(Reading(event.now_s, (10.0, 20.0))))
    live.run(0.3, Action(0, "engage"))
    live.board.reset()
    live.run(1)
    loop = live.session.mount_loop
    assert live.source.faults["board_resets"] == 1 and loop.pointer.safety.engaged and loop.pose.aligned


def test_a_rows_utc_is_the_middle_of_its_exposure_less_the_latency():
    camera = {"latency_s": 0.04, "readout_s": 0.012}
    live = Live(cable_to(), pointing=Pointing(station=station(camera=camera)), exposure_ms=4)
    tracked = live.run(0.3)[-1]
    (row,) = rows_of(tracked, live.session.setup)
    earlier_s = tracked.utc_s - datetime.fromisoformat(row["utc"]).timestamp()
    assert earlier_s == pytest.approx(0.04 + live.session.exposure.exposure_s / 2 - 0.012 * row["y"] / 120, abs=1e-4)
