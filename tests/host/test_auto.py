"""The default method, on rendered clips of what makes trackers let go."""

import numpy as np
import pytest

from tests.host.following import follow
from theodolite.methods.auto import follower
from theodolite_sim.trials import AIRCRAFT, TRIALS, steady

BUDGET = {"report_bytes_mean": 4000, "report_bytes_max": 5000, "command_bytes_mean": 1500}


@pytest.mark.parametrize("name", TRIALS)
def test_it_holds_on_and_claims_no_more_than_it_sees(name):
    result = follow(TRIALS[name](np.random.default_rng(0)))
    assert result.held >= (0.85 if name.startswith("leaving") else 0.9)  # no peak is found at the very edge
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


def test_a_plain_target_is_mostly_glanced_at_and_its_vanishing_is_seen_at_once(monkeypatch):
    searches, search = [], follower.search
    monkeypatch.setattr(follower, "search", lambda *arguments: searches.append(1) or search(*arguments))
    shots = list(steady(AIRCRAFT, 14, 40)(np.random.default_rng(4)))
    for gone in range(30, 35):
        searches.clear()
        sky = shots[gone]._replace(rgb=np.broadcast_to(shots[gone].rgb[0, 0], shots[gone].rgb.shape).copy())
        result = follow([*shots[:gone], sky])
        assert result.locked.tolist() == [True] * gone + [False] and abs(result.errors[:gone]).max() < 2
        assert len(searches) < gone / 2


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
                assert -5 <= row.x <= size[0] + 5 and -5 <= row.y <= size[1] + 5
