import numpy as np
import pytest

from theodolite.motion.blend import LinearQuadratic
from theodolite.motion.kalman import Kalman

FILTERS = pytest.mark.parametrize("make", [Kalman, LinearQuadratic])


def settled(make, velocity=60 - 30j):
    motion = make(0j, 2.0, 640)
    for n in range(31):
        assert motion.correct(n / 30, velocity * n / 30, 0.5, 1.0)
    return motion


def test_kalman_equals_the_matrix_equations_at_uneven_steps():
    rng = np.random.default_rng(0)
    kalman = Kalman(1 + 2j, 3.0, 640)
    kalman.restart(0.0, 1 + 2j, 3.0)
    state, p, h, now = np.array([1 + 2j, 0]), np.diag(kalman.covariance[::2]), np.array([1.0, 0]), 0.0
    for dt, confidence in zip(*rng.uniform([[0.005], [0.1]], [[0.2], [1]], (2, 50)), strict=True):
        now += dt
        f = np.array([[1, dt], [0, 1]])
        state = f @ state
        p = f @ p @ f.T + kalman.q * np.array([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]])
        z = state[0] + complex(*rng.normal(0, 1, 2))
        gain = p @ h / (h @ p @ h + 1.5**2 / confidence)
        state, p = state + gain * (z - state[0]), p - np.outer(gain, h @ p)
        assert kalman.correct(now, z, 1.5, confidence)
        assert kalman.predict(now)[:3] == pytest.approx((*state, np.sqrt(p[0, 0])))


@FILTERS
def test_prediction_uses_real_time(make):
    assert settled(make).predict(1.25).position == pytest.approx(75 - 37.5j, abs=0.1)


@FILTERS
def test_an_outlier_is_refused(make):
    motion = settled(make)
    assert not motion.correct(31 / 30, 300 + 0j, 0.5, 1.0)
    assert motion.predict(32 / 30).position == pytest.approx(64 - 32j, abs=0.1)


@FILTERS
def test_a_doubtful_measurement_counts_for_less(make):
    def pull(confidence):
        motion = settled(make)
        motion.correct(31 / 30, 63.5 - 31j, 0.5, confidence)
        return motion.predict(31 / 30).position.real - 62

    assert 0 < pull(0.1) < pull(1.0) / 2


def test_the_blend_comes_to_prefer_the_quadratic_on_a_parabola():
    motion = LinearQuadratic(0j, 2.0, 640)
    for n in range(60):
        motion.correct(n, complex(2 * n * n), 0.5, 1.0)
    assert abs(motion.predict(60).position - 2 * 60**2) < 0.2  # the linear guess is 4 short
