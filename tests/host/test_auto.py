"""The default method, on rendered clips of what makes trackers let go."""

from itertools import islice

import numpy as np
import pytest

from tests.host.following import follow
from theodolite.methods.auto.faint import FaintPoint
from theodolite.methods.auto.matcher import Match, Thumbnail
from theodolite.methods.auto.views import image_of
from theodolite_sim.scenes import ROCKET, Shot, bounds, cloudy_sky, expose, paint, placed
from theodolite_sim.trials import AIRCRAFT, SMALL, TRIALS, UNSEEN, lift_off, steady

BUDGET = {"report_bytes_mean": 4000, "report_bytes_max": 5000, "command_bytes_mean": 1500}
STORED = {"held": 0.963, "false_lock": 0.004}


@pytest.mark.parametrize("name", TRIALS)
def test_it_holds_on_and_claims_no_more_than_it_sees(name):
    result = follow(TRIALS[name](np.random.default_rng(0)))
    # A thumbnail takes two frames to catch up with a jerk, and no peak is found at the very edge.
    assert result.held >= (0.8 if name.startswith(("jerking", "leaving", "among stars")) else 0.9)
    assert (result.locked & ~result.on_target).sum() <= 4
    assert all(result.run.stats.summary()[key] <= limit for key, limit in BUDGET.items())


@pytest.mark.parametrize("pointed", [(45, 98, 56, 48), (66, 116, 5, 5), (78, 114), (63, 126)])
def test_a_loose_box_or_a_near_click_finds_the_object_itself(pointed):
    result = follow(steady(AIRCRAFT, 12, 40)(np.random.default_rng(1)), pointed)
    assert result.locked.all() and abs(result.errors[10:]).max() < 2


def test_the_same_pictures_always_give_the_same_track():
    shots, clutter = list(TRIALS["sky to ground"](np.random.default_rng(0)))[:60], []
    first = follow(shots).estimates
    for size in range(1, 5):
        clutter += [np.ones(size * n, np.float32) for n in range(2000, 9000, 333)]  # moves later arrays in memory
        assert follow(shots).estimates == first


def test_its_stored_score_on_the_rendered_set_does_not_fall():
    """The figures are means over the trials. Store them again when a change improves them."""
    results = [follow(trial(np.random.default_rng(1))) for trial in TRIALS.values()]
    held = np.mean([result.held for result in results])
    false_lock = np.mean([(result.locked & ~result.on_target).mean() for result in results])
    assert held >= STORED["held"] - 0.01 and false_lock <= STORED["false_lock"] + 0.003


@pytest.mark.parametrize("gone", [30, 33])
def test_a_vanishing_is_seen_at_once(gone):
    shots = list(islice(steady(AIRCRAFT, 14, 40)(np.random.default_rng(4)), gone + 1))
    sky = shots[gone]._replace(rgb=np.broadcast_to(shots[gone].rgb[0, 0], shots[gone].rgb.shape).copy())
    result = follow([*shots[:gone], sky])
    assert result.locked.tolist() == [True] * gone + [False] and abs(result.errors[:gone]).max() < 2


@pytest.mark.parametrize("seed", range(3))
def test_a_rocket_at_rest_may_leave_at_forty_pixels_a_frame(seed):
    result = follow(lift_off(np.random.default_rng(seed)))
    assert (result.on_target & result.locked)[np.r_[:20, 33:40]].all() and (
        result.locked & ~result.on_target
    ).sum() <= 1


@pytest.mark.parametrize("length", [4, 16, 60, 200])
def test_a_click_finds_the_whole_object(length):
    rng = np.random.default_rng(length)
    sky, shots = cloudy_sky(rng), []
    for frame in range(12):
        position = 320 + 240j + frame
        paint(canvas := sky.copy(), corners := placed(ROCKET, position, length), 40)
        shots.append(Shot(expose(canvas, rng), position, 0, bounds(corners)))
    result = follow(shots, (320, 240 + 0.15 * length))
    assert result.locked[-4:].all() and result.on_target[-4:].all()
    assert result.estimates[-1][0].height == pytest.approx(length, rel=0.2, abs=2.5)


@pytest.mark.parametrize("size", [(), (30, 20)])
def test_a_click_or_a_box_on_sky_or_cloud_never_locks(size):
    rng = np.random.default_rng(5)
    for _ in range(12):
        sky = cloudy_sky(rng, *SMALL)
        shots = [Shot(expose(sky, rng), UNSEEN, 0, (0, 0, 0, 0)) for _ in range(5)]
        assert not follow(shots, (*rng.uniform(40, 200, 2), *size)).locked.any()


@pytest.mark.parametrize("place", [0.5 + 0.5j, 15.5 + 0.5j, 0.5 + 15.5j, 15.5 + 15.5j, 31.5 + 31.5j])
def test_a_faint_point_is_found_anywhere_in_a_thumbnail(place):
    def thumbnail(seed, at):
        y, x = np.mgrid[:32, :32] + 0.5
        spot = 12 * np.exp(-(abs(x + 1j * y - at) ** 2) / 1.6)
        return Thumbnail(
            image_of(np.uint8(100 + spot + np.random.default_rng(seed).normal(0, 2, x.shape)), None), 0j, 1
        )

    point = FaintPoint()
    for seed in range(10):
        point.learn(Match(15.5 + 15.5j, 2 + 2j, 5, thumbnail(seed, 15.5 + 15.5j)))
    found = point.find(thumbnail(10, place), place, 4, 2 + 2j)
    assert abs(found.position - place) < 1 and found.score > 4
    assert point.find(thumbnail(10, -9j), place, 4, 2 + 2j) is None


def test_two_targets_share_the_link():
    rng = np.random.default_rng(2)
    shots = [shot._replace(rgb=np.hstack([shot.rgb, 255 - shot.rgb])) for shot in steady(AIRCRAFT, 14, 40)(rng)]
    result = follow(shots, (70, 120), (390, 120))
    assert result.held == 1 and all(abs(other.x - 320 - one.x) < 2 and other.locked for one, other in result.estimates)
    assert result.run.stats.summary()["report_bytes_max"] <= 4000


@pytest.mark.parametrize("method", ["auto", "gilbert", "gmm", "meanshift", "hog"])
@pytest.mark.parametrize("size", [(1, 1), (9, 7), (200, 12), (160, 120)])
def test_no_method_fails_on_a_picture_with_nothing_in_it(method, size):
    rng = np.random.default_rng(3)
    first = next(steady(AIRCRAFT, 14, 40)(rng))
    for spread in (1, 256):
        shots = [first._replace(rgb=rng.integers(spread, size=(*size[::-1], 3), dtype=np.uint8)) for _ in range(25)]
        for box in ((0, 0, *size), (0, 0, 1, 1)):
            for (row,) in follow(shots, box, method=method).estimates:
                is_inside = -5 <= row.x <= size[0] + 5 and -5 <= row.y <= size[1] + 5
                assert is_inside or (np.isnan(row.x) and not row.locked)
