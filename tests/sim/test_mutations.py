"""Whether the engine comparisons notice small faults in the datapath."""

from contextlib import suppress

import pytest

from tests.sim import mutants, test_engines, twins
from theodolite_hdl.protocol.profile import DEFAULT_PROFILE
from theodolite_sim.rtl import Rtl

MUTATIONS, SEED = 100, 2028


def regression_passes():
    with suppress(AssertionError, RuntimeError):
        test_engines.test_random_frames_and_unruly_commands(DEFAULT_PROFILE, 5)
        for shape in test_engines.LARGE_SHAPES:
            test_engines.test_large_random_frames(DEFAULT_PROFILE, shape)
        for seed in (3, 4, 0, 1, 2, 6, 7):
            test_engines.test_random_frames_and_unruly_commands(DEFAULT_PROFILE, seed)
        for probed in test_engines.PROBED:
            test_engines.test_probes_over_the_whole_of_a_noisy_picture(*probed)
        test_engines.test_a_window_moves_by_itself_and_a_late_or_repeated_commit_puts_it_in_the_same_place()
        test_engines.test_nothing_overflows_when_the_largest_frame_is_one_value(DEFAULT_PROFILE)
        return True
    return False


@pytest.mark.slow
def test_mutations_are_caught(tmp_path, monkeypatch):
    verilog, mutations = mutants.draw(DEFAULT_PROFILE, MUTATIONS, SEED, tmp_path)
    monkeypatch.setattr(twins, "Rtl", lambda profile: Rtl(profile, verilog))
    monkeypatch.setenv("MUTATION", "0")
    assert regression_passes(), "the design must pass unchanged"
    survivors = []
    for number, mutation in enumerate(mutations, 1):
        monkeypatch.setenv("MUTATION", str(number))
        if regression_passes():
            survivors.append(number)
            print(number, mutation, flush=True)
    assert len(mutations) == MUTATIONS and len(survivors) <= MUTATIONS // 20
