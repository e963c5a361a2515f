"""The published methods lock only on evidence, and refuse a pick of blank sky."""

from itertools import islice

import numpy as np
import pytest

from tests.host.following import follow
from tests.host.test_picking import run
from theodolite.options import Options
from theodolite.run.simulation import Simulation
from theodolite.session.events import Action
from theodolite_sim import trials
from theodolite_sim.range.aircraft import AircraftPass
from theodolite_sim.scenes import SHAPES, Shot, bounds, cloudy_sky, expose, paint, placed, plain_sky

PUBLISHED = ["gilbert", "gmm", "meanshift", "hog"]
pytestmark = pytest.mark.parametrize("method", PUBLISHED)


def still(canvas, rng, position=0j, box=(0, 0, 1, 1), noise=2):
    return [Shot(expose(canvas, rng, noise), position, 0, box) for _ in range(8)]


@pytest.fixture(scope="module")
def blank_skies():
    rng = np.random.default_rng(0)
    return [still(cloudy_sky(rng, 320, 240), rng), still(plain_sky(150, 320, 240), rng, noise=6)]


@pytest.mark.parametrize("pick", [(80, 60), (230, 170), (150, 100, 12, 12), (60, 120, 70, 50)])
def test_a_pick_of_blank_sky_is_dropped_and_never_locks(method, pick, blank_skies):
    for shots in blank_skies:
        result = follow(shots, pick, method=method)
        assert not result.locked.any() and not result.run.session.tracker.tracks


def test_the_first_lock_waits_for_the_target_to_be_seen_again(method):
    result = follow(islice(trials.steady(trials.AIRCRAFT, 34, 40)(np.random.default_rng(0)), 8), method=method)
    assert not result.locked[0] and result.locked[2:].all() and result.on_target.all()


@pytest.mark.parametrize(("length", "level"), [(4, 120), (60, 110)])
def test_a_faint_object_of_any_size_is_not_taken_for_sky(method, length, level):
    canvas, position = plain_sky(150, 320, 240), 160 + 120j
    paint(canvas, corners := placed(SHAPES["circle"], position, length), level)
    result = follow(still(canvas, np.random.default_rng(0), position, bounds(corners)), method=method)
    assert result.run.session.tracker.tracks[0].method.confirmed


def test_a_pick_is_checked_when_a_second_target_leaves_it_one_window(method):
    shots = list(islice(trials.steady(trials.AIRCRAFT, 34, 40)(np.random.default_rng(0)), 12))
    result = follow(shots, shots[0].box, (260, 40), method=method)
    assert result.locked[-1] and not any(rows[1].locked for rows in result.estimates)


def test_a_nudge_onto_blank_sky_is_undone(method):
    source = Simulation(AircraftPass(1), Options(method=method))
    first = source.session.tracker.tracks[0]
    rows, notices = run(source, 12, {5: lambda now_s: Action(now_s, "nudge", (-150, -150))})
    assert any("nothing to follow" in text for text in notices) and source.session.tracker.tracks[0] is first
    pairs = zip(rows, source.truths, strict=False)
    misses = [abs(complex(row.x, row.y) - truth.position) for (row,), truth in pairs if row.locked]
    assert misses and max(misses) < 60
