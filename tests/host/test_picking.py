"""What a pick does to the tracks, the search and the mount."""

import pytest

from tests.host.following import brightest
from theodolite.methods import METHODS
from theodolite.options import Options
from theodolite.run.simulation import Simulation
from theodolite.session.events import Action
from theodolite.session.loop import Loop
from theodolite_sim.range.aircraft import AircraftPass
from theodolite_sim.range.satellite import SatellitePass


def run(source, frames, actions):
    """`actions` gives, for a frame's number, a function that makes what the operator does after it."""
    loop, rows, notices = Loop(source, source.session), [], []
    for output in loop.outputs():
        notices += output.notices
        for tracked in output.frames:
            rows.append(tracked.rows)
            if tracked.frame in actions:
                notices += loop.handle(actions[tracked.frame](tracked.time_s)).notices
        if len(rows) >= frames:
            return rows, notices


@pytest.mark.parametrize("name", ["pick", "nudge"])
def test_a_pick_of_blank_sky_says_so_and_keeps_the_target(name):
    source = Simulation(AircraftPass(1), Options())
    values = (120, 90) if name == "pick" else (-200, -150)
    rows, notices = run(source, 120, {90: lambda now_s: Action(now_s, name, values)})
    assert [text for text in notices if "nothing to follow" in text]
    assert (
        all(row[0].locked for row in rows[100:]) and max(truth.off_boresight_deg for truth in source.truths[88:]) < 0.1
    )


@pytest.mark.parametrize("method", METHODS)
def test_a_click_on_blank_sky_moves_nothing(method):
    scenario = AircraftPass(1)
    scenario.target, before = None, scenario.head.encoders
    rows, _ = run(
        Simulation(scenario, Options(method=method)), 40, {5: lambda now_s: Action(now_s, "pick", (120, 420))}
    )
    assert not any(row[0].locked for row in rows) and scenario.head.encoders == before


def test_a_second_target_neither_stops_the_search_for_the_first_nor_is_lost_to_it():
    scenario = SatellitePass(0, duration_s=3, top_s=120)
    scenario.add_star(1.2, 60, 30)
    source = Simulation(scenario, Options())

    def pick_the_star(now_s):
        return Action(now_s, "pick", brightest(source.picture), target=1, frame=len(source.truths) - 1)

    asked = {60: lambda now_s: Action(now_s, "release"), 61: lambda now_s: Action(now_s, "search"), 62: pick_the_star}
    rows, _ = run(source, 90, asked)
    satellite, star = rows[-1]
    assert not rows[64][0].locked and satellite.locked and star.locked
    assert abs(complex(satellite.x, satellite.y) - source.truths[89].position) < 2
