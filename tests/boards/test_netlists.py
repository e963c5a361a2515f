"""What synthesis made, against the model."""

import numpy as np
import pytest

from tests.boards.netlists import netlist
from tests.sim.twins import Twins
from theodolite_boards.catalogue import BOARDS
from theodolite_hdl.datapath import Datapath
from theodolite_hdl.protocol.registers import Settings
from theodolite_hdl.protocol.reports import Kind
from theodolite_sim.stimulus import random_commit, random_picture

PAPERS = {Kind.STATUS, Kind.FIX, Kind.HISTOGRAMS}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "kinds"), [("icebreaker", PAPERS), ("ulx3s-25f", {*PAPERS, Kind.PEAKS, Kind.CELLS, Kind.SHARPNESS})]
)
def test_the_netlist_equals_the_model(tmp_path, name, kinds):
    board, rng, seen = BOARDS[name], np.random.default_rng(0), set()
    synthesised = netlist(board, Datapath(board.profile), "datapath", tmp_path)
    # The long thin frames reach the ends of the RAMs.
    for size in ((40, 30), (board.profile.max_width, 3), (9, board.profile.max_height)):
        twins, settings = Twins(board.profile, netlist=synthesised, optimise=False), Settings(*size)
        twins.send(random_commit(rng, 0, settings))
        for frame in range(5):
            seen |= {kind for kind, _ in twins.expose(random_picture(rng, *size), 1000 * frame)}
            twins.send(random_commit(rng, frame + 2, settings))
    assert seen == kinds
