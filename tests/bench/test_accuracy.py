import os
import runpy
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from theodolite_sim.trials import TRIALS

SCRIPT = Path(__file__).parents[2] / "bench" / "accuracy.py"
CONTRIB = Path(__file__).parents[2] / ".tools" / "opencv-contrib"


@pytest.mark.skipif(not CONTRIB.is_dir(), reason="needs OpenCV's contrib build: run `make .tools/opencv-contrib`")
def test_it_scores_us_and_a_peer_against_the_labels(tmp_path):
    """The labels follow the target for half of the clip and then wander off, so a good tracker is off by half."""
    (tmp_path / "clip" / "img").mkdir(parents=True)
    shots = list(TRIALS["round"](np.random.default_rng(0)))[:41]
    for n, shot in enumerate(shots):
        cv2.imwrite(str(tmp_path / "clip" / "img" / f"{n}.png"), shot.rgb[..., ::-1])
    labels = np.array([shot.box for shot in shots])
    labels[21:, 1] += 60
    np.savetxt(tmp_path / "clip" / "groundtruth.txt", labels, delimiter="\t", newline="\r\n")
    command = [sys.executable, SCRIPT, tmp_path, "--trackers", "auto", "kcf"]
    environment = os.environ | {"PYTHONPATH": str(CONTRIB)}
    output = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
    for condition in ("plain", "fast"):
        assert f"| {condition} | auto | 0.500 | 0.500 | 0.000 |" in output
    assert "| plain | kcf | 0.500 |" in output and "| hidden | auto |" in output


def test_key_frames_may_leave_frames_out_or_say_that_the_target_is_hidden(tmp_path):
    (path := tmp_path / "keyframes.csv").write_text("frame,x,y,w,h\n0,1,2,3,4\n2,,,,\n")
    labels = runpy.run_path(str(SCRIPT.with_name("cases.py")))["read_labels"](path)
    assert np.array_equal(labels, [[1, 2, 3, 4], [np.nan] * 4, [0] * 4], equal_nan=True)
