import numpy as np
import pytest

from theodolite.link.bodies import decode_counts
from theodolite.methods.densities import LearnedDensity, bayes_table, normalised, unmix
from theodolite.methods.figures import Figures, ShapeMemory
from theodolite.methods.states import STRATEGIES, State
from theodolite.tracking.machine import TRANSITIONS, Input
from theodolite_sim.model.codes import encode_counts
from theodolite_sim.model.window import fix_of_marks


def bump(centre, width=12):
    return normalised(np.maximum(width - abs(np.arange(256) - centre), 0))


SKY, FLAME, BODY = bump(120), bump(230), bump(40)


def test_unmixing_recovers_the_three_densities():
    mixture = unmix([SKY, 0.7 * SKY + 0.3 * FLAME, 0.5 * SKY + 0.2 * FLAME + 0.3 * BODY])
    assert np.allclose(mixture[:3], [SKY, FLAME, BODY]) and mixture[3:] == pytest.approx((0.2, 0.3))
    assert bayes_table(*mixture[:3])[[120, 230, 40, 0]].tolist() == [0, 1, 2, 0]


@pytest.mark.parametrize("plume_region", [SKY, 0.99 * SKY + 0.01 * BODY, np.zeros(256)])
def test_without_a_plume_there_are_two_classes(plume_region):
    mixture = unmix([SKY, plume_region, 0.9 * SKY + 0.1 * BODY])
    assert not mixture.plume.any() and np.allclose(mixture.target, BODY)


def test_learning_follows_the_papers_recursion():
    density = LearnedDensity(0.75)
    for measured in ([1.0, 0.0], [0.6, 0.4], [0.6, 0.4]):
        density.learn(np.array(measured))
    # H(2|2) = (0.9, 0.1), H(3|2) = (0.8, 0.2), H(3|3) = (0.75, 0.25)
    assert np.allclose([density.estimate, density.prediction], [[0.75, 0.25], [0.6, 0.4]])
    for _ in range(3):
        density.learn(np.array([0.0, 1.0]))
    assert density.prediction.tolist() == [0, 1]


def test_counts_are_exact_below_4096_and_close_above():
    counts = np.array([0, 4095, 4096, 4097, 123_457, 1 << 24])
    assert decode_counts(encode_counts(counts)).ravel().tolist() == [0, 4095, 4096, 4096, 123_456, 1 << 24]


def test_figures_of_a_rectangle():
    fix = fix_of_marks(np.ones((24, 8), bool), 100, 50)
    assert (fix.top, fix.bottom) == ((104 * 16, 56 * 16), (104 * 16, 68 * 16))
    figures = Figures.of(fix)
    assert figures.position == pytest.approx(104 + 62j, abs=1 / 16)
    assert (figures.size, figures.width, figures.height, figures.orientation_deg) == (192, 8, 24, 0)
    assert (figures.length, figures.breadth, figures.density, *figures.shape) == pytest.approx(
        (24, 8, 1, *[1 / 6] * 12)
    )


def test_confidence_falls_for_another_shape_and_for_scatter():
    memory, square = ShapeMemory(), np.ones((40, 40), bool)
    memory.learn(Figures.of(fix_of_marks(square, 0, 0)))
    hollow = square.copy()
    hollow[3:-3, 3:-3] = False
    same, sparse, other = (
        memory.confidence(Figures.of(fix_of_marks(marks, 0, 0)))
        for marks in (square[:25, :25], np.random.default_rng(0).random((40, 40)) < 0.1, hollow)
    )
    assert same > 0.98 and sparse < 0.65 and other < 0.4


def test_no_state_claims_lock_on_a_target_that_is_unseen_or_outside_the_gate():
    for row in TRANSITIONS.values():
        for bits, following in enumerate(row):
            assert not STRATEGIES[following].locked or Input(bits) & (Input.SEEN | Input.STRAYED) == Input.SEEN


def test_every_state_returns_to_tracking_in_two_good_frames():
    good = Input.SEEN | Input.SURE
    assert {TRANSITIONS[TRANSITIONS[state][good]][good] for state in State} == {State.TRACKING}
