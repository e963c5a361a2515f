"""The paper's method on rendered scenes whose truth is known."""

from functools import partial

import numpy as np
import pytest

from tests.host import following
from theodolite.methods.figures import Figures
from theodolite_sim import scenes
from theodolite_sim.model.window import fix_of_marks
from theodolite_sim.scenes import SHAPES, Shot, bounds, expose, paint, placed, plain_sky, rectangle

follow = partial(following.follow, method="gilbert")


def rms(values):
    return np.sqrt(np.mean(np.abs(values) ** 2))


def drifting(outline, length, lean, frames, rng, velocity=0.7 - 0.4j, noise=4):
    for n in range(frames):
        canvas, position = plain_sky(170, 200, 200), 95 + 105j + velocity * n
        paint(canvas, corners := placed(outline, position, length, lean), 70)
        yield Shot(expose(canvas, rng, noise), position, lean, bounds(corners))


@pytest.fixture(scope="module")
def flight():
    return list(scenes.rocket_flight(120, seed=1))


@pytest.mark.parametrize("predictor", ["kalman", "paper"])
def test_the_centre_is_the_rockets_and_not_its_plumes(flight, predictor):
    result = follow(flight, predictor=predictor)
    estimates = result.estimates
    assert all(rows[0].locked for rows in estimates[2:])
    assert rms(result.errors[2:]) < 0.002 * scenes.WIDTH
    assert (
        rms([rows[0].orientation_deg - shot.orientation_deg for rows, shot in zip(estimates, flight, strict=True)][5:])
        < 2
    )


def test_the_second_window_follows_the_plume(flight):
    estimates = follow(flight, plume=True).estimates
    held = [(rocket, plume) for rocket, plume in estimates[20:] if plume.locked]
    assert len(held) > 80
    for rocket, plume in held:
        nose = placed(np.array([-1j]), 0, 1, rocket.orientation_deg)[0]
        behind = complex(rocket.x - plume.x, rocket.y - plume.y) / nose
        assert 15 < behind.real < 80 and abs(behind.imag) < 16  # the smoke drifts


@pytest.mark.parametrize("lean", range(-85, 91, 5))
def test_orientation_of_a_target_three_times_as_long_as_wide(lean):
    _, estimates, _ = follow(drifting(rectangle(3), 45, lean, 12, np.random.default_rng(lean + 90)))
    assert all(abs((rows[0].orientation_deg - lean + 90) % 180 - 90) < 2 for rows in estimates[4:])


def test_the_papers_angle_is_kept_beside_ours():
    def papers_angle(lean):
        run, _, _ = follow(drifting(rectangle(3), 60, lean, 8, np.random.default_rng(0)))
        return run.session.tracker.tracks[0].method.figures.halves_orientation_deg

    assert papers_angle(-10) == pytest.approx(-10, abs=2)
    assert 30 < papers_angle(80) < 75


def test_shapes_are_told_apart_at_other_sizes_and_rotations_in_noise():
    rng = np.random.default_rng(0)

    def ideal(name, lean):
        canvas = plain_sky(0, 240, 240)
        paint(canvas, placed(SHAPES[name], 120 + 120j, 160, lean), 1)
        return Figures.of(fix_of_marks(canvas[..., 0] > 0.5, 0, 0)).shape

    library = [(name, lean) for name in SHAPES for lean in range(0, 180, 2)]
    known = np.array([ideal(*entry) for entry in library])
    right = dict.fromkeys(SHAPES, 0)
    for name in list(SHAPES) * 25:
        run, _, _ = follow(drifting(SHAPES[name], rng.uniform(40, 120), rng.uniform(0, 360), 8, rng, noise=8))
        shape = run.session.tracker.tracks[0].method.figures.shape
        right[name] += library[np.abs(known - shape).sum(axis=1).argmin()][0] == name
    assert right == dict.fromkeys(SHAPES, 25)


def test_two_targets_of_opposite_contrast():
    rng, shots, others = np.random.default_rng(0), [], []
    for n in range(60):
        canvas, here, there = plain_sky(130, 320, 240), 40 + 60j + 3 * n, 280 + 200j - (3 + 1j) * n
        paint(canvas, corners := placed(SHAPES["cross"], here, 24), 30)
        paint(canvas, placed(SHAPES["circle"], there, 12), 240)
        shots.append(Shot(expose(canvas, rng), here, 0, bounds(corners)))
        others.append(there)
    run, estimates, _ = result = follow(shots, shots[0].box, (272, 192, 16, 16))
    assert abs(result.errors[5:]).max() < 0.64
    assert (
        max(abs(complex(rows[1].x, rows[1].y) - there) for rows, there in zip(estimates[5:], others[5:], strict=True))
        < 0.64
    )
    assert run.stats.summary()["report_bytes_max"] <= 5000


def test_it_coasts_while_the_target_is_hidden_and_says_so():
    rng = np.random.default_rng(0)
    shots = list(drifting(SHAPES["circle"], 16, 0, 70, rng, velocity=1 - 1j))
    for n in range(30, 45):
        shots[n] = shots[n]._replace(rgb=expose(plain_sky(170, 200, 200), rng, 4))
    _, estimates, _ = result = follow(shots)
    assert [rows[0].locked for rows in estimates] == [False] * 2 + [True] * 28 + [False] * 15 + [True] * 25
    assert estimates[31][0].state == "coasting" and abs(result.errors[30:]).max() < 3


def test_a_target_that_leaves_the_picture_is_searched_for():
    _, estimates, _ = follow(drifting(SHAPES["circle"], 16, 0, 60, np.random.default_rng(0), velocity=3))
    states = list(dict.fromkeys(rows[0].state for rows in estimates))
    assert states == ["acquisition", "tracking", "leaving", "searching"] and not estimates[-1][0].locked
