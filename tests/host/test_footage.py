"""Real clips, which are not part of the repository."""

import os
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

import theodolite
from theodolite.methods import METHODS

FOOTAGE = Path(os.environ.get("THEODOLITE_FOOTAGE", Path(__file__).parents[3] / "shared" / "footage"))
pytestmark = pytest.mark.skipif(not FOOTAGE.is_dir(), reason=f"no footage at {FOOTAGE}; set THEODOLITE_FOOTAGE")


def follow(name, frames=None, **options):
    """The estimates, and the share of them that are inside the labelled box."""
    folder = FOOTAGE / name
    labels = np.loadtxt(folder / "groundtruth.txt", delimiter=",")[:frames]
    source = folder / "img" if (folder / "img").is_dir() else folder / "video.mp4"
    estimates = list(islice(theodolite.track(source, labels[0].round(), **options), frames))
    offsets = np.array([(each.x, each.y) for each in estimates]) - labels[:, :2] - labels[:, 2:] / 2
    return estimates, (abs(offsets) <= np.maximum(labels[:, 2:], 12) / 2).all(axis=1).mean()


@pytest.mark.parametrize("name", ["sky/v_airplane_013", "sky/ir_airplane_019"])
def test_the_papers_method_holds_an_aircraft(name):
    assert follow(name, method="gilbert")[1] >= 0.95


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("name", "frames"), [("sky/v_airplane_044", 8), ("sky/ir_helicopter_022", 30)])
def test_the_gateware_gives_the_models_track(name, frames, method):
    assert follow(name, frames, method=method, engine="rtl")[0] == follow(name, frames, method=method)[0]


@pytest.mark.parametrize(
    "name",
    ["sky/ir_bird_002", "sky/ir_helicopter_043", "sky/v_airplane_025", "sky/v_helicopter_018", "general/vot2014_car"],
)
def test_auto_holds_a_target_among_clutter(name):
    assert follow(name)[1] >= 0.95
