"""Each of the other texts' methods, on its own case."""

import cv2
import numpy as np
import pytest

from tests.host.following import follow
from theodolite import InputError
from theodolite.methods.meanshift import MeanShift, coarsened, dtw_distance, similarity
from theodolite.methods.mixture import GaussianMixture
from theodolite_sim import trials
from theodolite_sim.scenes import FPS


@pytest.mark.parametrize("seed", range(5))
def test_gmm_holds_the_fast_speck_that_meanshift_loses(seed):
    shots = list(trials.fast_speck(np.random.default_rng(seed)))
    gmm = follow(shots, method="gmm")
    assert gmm.locked[2:].all() and abs(gmm.errors[2:]).max() < 1.5
    assert abs(follow(shots, method="meanshift").errors[-1]) > 20


def test_gmm_is_refitted_only_when_the_background_changes():
    def fits(shots):
        return follow(shots, method="gmm").run.session.tracker.tracks[0].method.fits

    still = [next(trials.fast_speck(np.random.default_rng(0)))] * 60
    fading = [shot._replace(rgb=(shot.rgb * (1 + n / 150)).astype(np.uint8)) for n, shot in enumerate(still)]
    assert fits(still) + 4 <= fits(fading) < 40


def test_em_recovers_a_mixture():
    rng = np.random.default_rng(0)
    points = np.concatenate([rng.normal((40, 5), (3, 1), (3000, 2)), rng.normal((60, 20), (6, 4), (1000, 2))])
    mixture = GaussianMixture.fit(points, np.full(4000, 1 / 4000), 2, np.zeros(2))
    assert mixture.weights == pytest.approx([0.75, 0.25], abs=0.01)
    assert mixture.means == pytest.approx(np.array([[40, 5], [60, 20]]), abs=0.5)
    assert np.sqrt(mixture.covariances[1].diagonal()) == pytest.approx([6, 4], rel=0.1)


def test_dtw_equals_its_recurrence():
    rng = np.random.default_rng(0)
    for _ in range(30):
        one, other = rng.random(rng.integers(1, 9)), rng.random(rng.integers(1, 17))
        table = np.full((len(one) + 1, len(other) + 1), np.inf)
        table[0, 0] = 0
        for i, j in np.ndindex(len(one), len(other)):
            table[i + 1, j + 1] = abs(one[i] - other[j]) + min(table[i, j], table[i + 1, j], table[i, j + 1])
        assert dtw_distance(one, other) == pytest.approx(table[-1, -1])


def test_histograms_of_different_lengths_are_compared():
    model, other = np.full((2, 16, 4, 4), 1e-6)
    model[4:8, 0, 3], other[[0, 1, 14, 15], 2, 0] = 0.25, 0.25
    assert similarity(model, coarsened(model, (3, 1, 1))) > 0.95 > 0.5 > similarity(model, coarsened(other, (3, 1, 1)))


def test_meanshift_follows_a_receding_target_on_fewer_bytes(monkeypatch):
    shots = list(trials.receding(np.random.default_rng(0)))
    adaptive = follow(shots, method="meanshift")
    monkeypatch.setattr(MeanShift, "ADAPTIVE_STEP", False)
    fixed = follow(shots, method="meanshift")
    assert adaptive.held > 0.97 and adaptive.estimates[-1][0].width == pytest.approx(14, rel=0.35)
    saved = 1 - adaptive.run.stats.summary()["report_bytes_mean"] / fixed.run.stats.summary()["report_bytes_mean"]
    assert saved > 0.2


def test_hog_searches_the_whole_frame_for_a_target_that_has_jumped():
    shots = list(trials.steady(trials.AIRCRAFT, 34, 40)(np.random.default_rng(0)))
    shots = (
        shots[:20]
        + [shots[20]._replace(rgb=np.roll(shots[20].rgb, 150, axis=1), position=shots[20].position + 150)] * 90
    )
    result = follow(shots, method="hog")
    assert (result.on_target & result.locked)[np.r_[2:20, 100:110]].all() and not result.locked[20:25].any()


@pytest.fixture(scope="module")
def entering():
    return list(trials.entering(np.random.default_rng(0)))


def test_acquire_takes_the_first_object_that_enters_and_stays(entering):
    result = follow(entering, acquire=True)
    first = result.locked.argmax()
    assert 20 < first < 45 and np.isnan(result.estimates[18][0].x)
    for frame, (row,) in list(enumerate(result.estimates))[first:]:
        assert row.locked and abs(complex(row.x, row.y) - trials.entering_disc(frame)) < 2


@pytest.mark.parametrize("method", ["hog", "auto"])
def test_a_template_picks_its_own_shape_within_a_second(entering, tmp_path, method):
    other_day = list(trials.entering(np.random.default_rng(1)))[100]
    x, y = int(other_day.position.real), int(other_day.position.imag)
    cv2.imwrite(str(tmp_path / "aircraft.png"), other_day.rgb[y - 26 : y + 26, x - 26 : x + 26, ::-1])
    result = follow(entering, method=method, template=tmp_path / "aircraft.png")
    whole_in_view, first = 55, result.locked.argmax()
    assert 40 < first < whole_in_view + FPS and (result.on_target & result.locked)[first:].all()


@pytest.mark.parametrize(
    ("shape", "cause"), [((4, 4), "must be from 8x8"), ((20, 700), "to 640x480"), ((20, 20), "blank")]
)
def test_an_unusable_template_is_refused(entering, tmp_path, shape, cause):
    cv2.imwrite(str(tmp_path / "bad.png"), np.zeros(shape, np.uint8))
    with pytest.raises(InputError, match=cause):
        follow(entering[:1], template=tmp_path / "bad.png")
