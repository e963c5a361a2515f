"""The paper's method in the cases that its job brings: clutter, cloud, and a target that dwindles to a speck."""

import numpy as np
import pytest

from tests.host.following import follow
from tests.host.test_range import fly
from theodolite.methods.contrast import Contrast
from theodolite.methods.grey_levels import GreyLevels
from theodolite.methods.states import STRATEGIES, State
from theodolite.options import Options
from theodolite.run.simulation import Simulation
from theodolite_hdl.protocol.registers import LEVELS, Label
from theodolite_sim.range.aircraft import AircraftPass
from theodolite_sim.range.rocket import RocketLaunch
from theodolite_sim.scenes import SHAPES, Shot, bounds, expose, paint, placed, plain_sky, rectangle

GILBERT, MIDDLE = Options(method="gilbert"), 80 + 60j


def shot(canvas, rng, outline, length, level):
    paint(canvas, corners := placed(outline, MIDDLE, length), level)
    return Shot(expose(canvas, rng), MIDDLE, 0, bounds(corners))


def test_the_window_draws_back_from_a_neighbour_of_the_targets_own_level():
    rng, shots = np.random.default_rng(0), []
    for n in range(60):
        canvas = plain_sky(170, 160, 120)
        paint(canvas, placed(SHAPES["circle"], MIDDLE + max(40 - n / 2, 22), 20), 60)
        shots.append(shot(canvas, rng, SHAPES["circle"], 14, 60))
    result = follow(shots, method="gilbert")
    assert result.locked[2:].mean() > 0.9 and abs(result.errors[-10:]).max() < 1


def test_a_faint_patch_is_not_taken_for_a_bold_target_that_has_gone():
    rng = np.random.default_rng(0)
    levels = [60] * 20 + [175] * 40 + [60] * 10
    result = follow([shot(plain_sky(200, 160, 120), rng, rectangle(2), 20, each) for each in levels], method="gilbert")
    assert result.locked[2:20].all() and not result.locked[20:60].any() and result.locked[62:].all()


def test_a_speck_is_held_while_the_sky_behind_it_changes_by_more_than_its_contrast():
    rng, skies = np.random.default_rng(0), 160 + 30 * np.cos(np.arange(120) / 15)
    result = follow(
        [shot(plain_sky(sky, 160, 120), rng, SHAPES["circle"], 3, sky - 20) for sky in skies], method="gilbert"
    )
    assert result.held > 0.95


def test_a_speck_is_not_left_for_the_darker_side_of_a_sloping_sky():
    rng, shots = np.random.default_rng(0), []
    for n in range(120):
        canvas = plain_sky(160, 160, 120)
        canvas += min(n / 40, 2) * np.clip(np.arange(160) + 0.5 - MIDDLE.real, -30, 30)[:, None]
        shots.append(shot(canvas, rng, SHAPES["circle"], 3, 142))
    result = follow(shots, method="gilbert")
    assert result.held > 0.95


@pytest.mark.parametrize(("in_border", "is_tip"), [(40, True), (400, False)])
def test_a_wing_tip_in_the_border_is_told_from_a_neighbour(in_border, is_tip):
    levels, counts = GreyLevels(), np.zeros((len(Label), LEVELS), np.int64)
    counts[Label.BACKGROUND, 170], counts[Label.TARGET, [60, 170]] = 1000, (1000, 4000)
    for n in range(20):
        counts[Label.BACKGROUND, 60] = in_border if n >= 5 else 0
        levels.learn(counts, STRATEGIES[State.TRACKING])
    assert levels.sticks_out == is_tip and levels.crowded != is_tip


def test_a_dark_target_is_taken_for_a_bright_one_only_after_many_frames():
    contrast, sides = Contrast(), []
    contrast.see_sky(125, held=True)
    for level in [50] + [200] * 30:
        contrast.learn(np.bincount([level] * 40, minlength=LEVELS).astype(float))
        sides.append(contrast.side)
    assert sides[:8] == [-1] * 8 and sides[-1] == 1


def test_the_rocket_is_followed_from_its_cluttered_pad_and_out_of_its_smoke():
    score = fly(Simulation(RocketLaunch(0), GILBERT), 3)
    assert score.locked > 0.85 and score.frames_to_regain <= 3 and not score.locked_while_hidden


@pytest.mark.slow
@pytest.mark.parametrize("scenario", [RocketLaunch, AircraftPass])
def test_a_whole_flight_is_held(scenario):
    score = fly(Simulation(scenario(3), GILBERT))
    assert score.held and not score.locked_while_hidden and not score.locked_while_outside
