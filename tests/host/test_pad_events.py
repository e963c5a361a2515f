import numpy as np
import pytest

from theodolite.cli import main
from theodolite.options import Options
from theodolite.run.scoring import Errors
from theodolite.run.simulation import Simulation
from theodolite.session.events import Action
from theodolite.session.loop import Loop
from theodolite.tracking.track import Estimate
from theodolite_sim.range.aircraft import AircraftPass
from theodolite_sim.range.rocket import RocketLaunch
from theodolite_sim.range.scenario import Truth


def visible(scenario, *ages):
    return [scenario.shoot(scenario.flight.launch_s + age)[1].visible for age in ages]


@pytest.mark.parametrize("kind", [RocketLaunch, AircraftPass])
def test_the_first_box_is_off_centre_but_holds_the_target(kind):
    scenario = kind(5)
    left, top, width, height = scenario.target
    off = scenario.shoot(0)[1].position - complex(left + width / 2, top + height / 2)
    assert 0.03 < abs(off.real) / width < 0.2 and 0.03 < abs(off.imag) / height < 0.2


def test_things_stand_above_the_horizon_beside_the_pad():
    picture, truth = RocketLaunch(5).shoot(0)
    row = picture.luma[round(truth.position.imag) + 5]
    assert 40 < np.sum(row < 110) < 400


def test_early_smoke_hides_the_rocket_before_it_moves():
    before, *hidden, after = visible(RocketLaunch(5, event="smoke"), -0.42, -0.38, -0.01, 0.2, 0.36)
    assert before == 1 and max(hidden) < 0.05 and after > 0.9


def test_a_person_covers_the_rocket_and_has_gone_by_lift_off():
    scenario = RocketLaunch(5, event="person")
    passing = scenario.event.passing_age
    before, during, after = visible(scenario, passing - 0.6, passing, -0.05)
    assert before == after == 1 and during < 0.2


def test_the_second_click_comes_once_on_the_rocket_just_before_lift_off():
    source = Simulation(RocketLaunch(5, event="click"), Options())
    source.scenario.flight.launch_s, source.session.mount_loop.pose.proved = 0.3, True
    events = []
    Loop(source, source.session, [lambda event, _: events.append(event)], frames_left=24).run()
    (click,) = (each for each in events if isinstance(each, Action) and each.name == "pick")
    assert 0.05 <= click.now_s <= 0.22 and abs(complex(*click.values) - source.truths[click.frame].position) < 3


def test_only_the_rocket_has_events(capsys):
    assert main(["simulate", "rocket", "--event", "smoke", "--seconds", "0.1"]) == 0
    assert main(["simulate", "aircraft", "--event", "smoke"]) == 1 and "only for the rocket" in capsys.readouterr().err


def test_the_score_counts_locks_while_the_target_is_outside_the_picture():
    rows = [Estimate(0, 0, 0, 9, 9, 4, 4, 0, 1, "tracking", locked, 0, 0, 1, 0, 0, 0) for locked in (True, True, False)]
    truths = [Truth(place, 0, 0, 0, shown, "flight") for place, shown in ((9 + 9j, 1), (9 - 90j, 0), (9 - 90j, 0))]
    assert Errors(rows, truths, 10).score().locked_while_outside == 1
