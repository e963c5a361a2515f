"""Whether the engine comparisons notice small faults in the datapath."""

import re
from contextlib import suppress

import pytest

from tests.sim import test_engines, twins
from theodolite_boards.build import run_tool
from theodolite_hdl.datapath import Datapath
from theodolite_hdl.export import to_verilog
from theodolite_hdl.protocol.profile import DEFAULT_PROFILE
from theodolite_sim.rtl import Rtl

MUTATIONS, SEED = 100, 2027
SCRIPT = f"""
read_verilog design.v
prep -flatten -top datapath
opt -full -purge
mutate -list {MUTATIONS} -seed {SEED} -ctrl mutation 8 1 -o mutations.ys
script mutations.ys
write_verilog -noattr mutants.v
"""


def mutants(folder):
    """One design that holds them all, of which the environment picks one; and what each is."""
    (folder / "design.v").write_text(to_verilog(Datapath(DEFAULT_PROFILE), "datapath", reset=False))
    (folder / "design.ys").write_text(SCRIPT)
    run_tool("yosys", "design.ys", folder, folder / "log")
    verilog = re.sub(r", mutation\b|input \[7:0\] mutation;", "", (folder / "mutants.v").read_text(), count=2)
    verilog = verilog.replace("wire [7:0] mutation;", r'reg [7:0] mutation = $c("atoi(getenv(\"MUTATION\"))");')
    return verilog, (folder / "mutations.ys").read_text().splitlines()


def regression_passes():
    with suppress(AssertionError, RuntimeError):
        for seed in (5, 3, 4, 0, 1, 2, 6, 7):
            test_engines.test_random_frames_and_unruly_commands(DEFAULT_PROFILE, seed)
        test_engines.test_a_window_moves_by_itself_and_a_late_or_repeated_commit_puts_it_in_the_same_place()
        test_engines.test_nothing_overflows_when_the_largest_frame_is_one_value(DEFAULT_PROFILE)
        return True
    return False


@pytest.mark.slow
def test_mutations_are_caught(tmp_path, monkeypatch):
    verilog, mutations = mutants(tmp_path)
    monkeypatch.setattr(twins, "Rtl", lambda profile: Rtl(profile, verilog))
    survivors = []
    for number, mutation in enumerate(["none", *mutations]):
        monkeypatch.setenv("MUTATION", str(number))
        if regression_passes():
            survivors.append(number)
            print(number, mutation, flush=True)
    assert len(mutations) == MUTATIONS and survivors[0] == 0, "the design must pass unchanged"
    assert len(survivors) - 1 <= MUTATIONS // 20
