"""The matcher's training data. Fitting needs PyTorch, which the tests do without."""

from pathlib import Path

import numpy as np

from train.backdrops import night_sky, rendered_backdrop
from train.chance import Chance
from train.collection import make_samples
from train.footage import split_clips
from train.samples import SAMPLE, rendered_samples
from train.scenes import MIDDLE, Flight


def test_a_seed_gives_the_same_samples_and_some_show_no_target():
    def samples(seed):
        chance = Chance(seed)
        backdrops = [rendered_backdrop(chance) for _ in range(6)]
        return np.array([each for _ in range(20) for each in rendered_samples(chance, backdrops)], SAMPLE)

    first = samples(0)
    assert first.tobytes() == samples(0).tobytes() != samples(1).tobytes()
    assert 0.6 < first["shown"].mean() < 0.95 and np.isfinite(first["likeness"]).all()


def test_a_labelled_box_is_where_the_target_was_drawn():
    chance, misses = Chance(2), []
    backdrops = [night_sky(chance)._replace(is_empty=False)]
    for _ in range(60):
        flight, centre = Flight(chance, backdrops), MIDDLE + chance.point(10)
        if flight.start.flame or flight.start.trail:
            continue
        shots = [flight.shoot(flight.start, centre, gone=gone) for gone in (False, True, True, True)]
        shot, *gone = (each.image[..., 0].astype(int) for each in shots)
        change = np.min([abs(shot - each) for each in gone], axis=0)  # smoke may cover the place in some
        rows, columns = np.nonzero(change > change.max() / 2)
        misses.append(abs(complex(columns.mean() + 0.5, rows.mean() + 0.5) - centre) / (abs(shots[0].size) + 2))
    assert len(misses) > 20 and np.median(misses) < 0.15


def test_the_unseen_clips_are_the_last_of_each_kind(tmp_path):
    for name in [f"bird_{n:03}" for n in range(7)] + [f"drone_{n:03}" for n in range(14)]:
        (tmp_path / name).mkdir()
        (tmp_path / name / "groundtruth.txt").touch()
    seen, unseen = split_clips(tmp_path)
    assert [clip.name for clip in unseen] == ["bird_006", "drone_012", "drone_013"] and len(seen) == 18


def test_samples_are_made_on_other_processes(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    samples = make_samples([], 12, tmp_path / "samples.npy", 0, 1)
    assert samples.shape == (12,) and samples["thumbnail"].any(axis=(1, 2, 3)).all()
