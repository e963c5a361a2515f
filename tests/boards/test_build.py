import json

import pytest

from theodolite.cli import main
from theodolite_boards import build, ulx3s
from theodolite_boards.build import BuildError, check_timing
from theodolite_boards.catalogue import BOARDS

CLOCKS = 96_000_000, 24_000_000


def report(**clocks):
    return {"fmax": {name: {"constraint": asked, "achieved": got} for name, (asked, got) in clocks.items()}}


@pytest.mark.parametrize(
    ("clocks", "cause"),
    [
        ({"sync": (96.006, 95), "pixel": (24, 99)}, "sync misses timing"),
        ({"sync": (96.006, 120), "pixel": (12, 99)}, "pixel has no constraint"),
        ({"sync": (96.006, 120)}, "24 MHz clock was not checked"),
    ],
)
def test_missed_or_missing_constraints_fail(clocks, cause):
    with pytest.raises(BuildError, match=cause):
        check_timing(report(**clocks), CLOCKS)


def test_a_failed_build_keeps_the_last_bitstream(tmp_path, monkeypatch, capsys):
    def slow_tools(tool, arguments, folder, log):
        (folder / "report.json").write_text(json.dumps(report(sync=(ulx3s.CLOCK_HZ / 1e6, 50), pixel=(24, 99))))
        (folder / "top.bit").write_text("too slow")

    monkeypatch.setattr(build, "_run", slow_tools)
    (tmp_path / "top.bit").write_text("good")
    assert main(["build", "--board", "ulx3s-25f", "--camera", "ov7670", "--out", str(tmp_path)]) == 1
    assert "misses timing" in capsys.readouterr().err and (tmp_path / "top.bit").read_text() == "good"


@pytest.mark.parametrize("board", BOARDS)
def test_each_board_is_placed_on_its_own_chip_until_timing_is_met(tmp_path, monkeypatch, board):
    calls = []

    def tools(tool, arguments, folder, log):
        calls.append((tool, arguments))
        achieved = 200 if "--seed 2" in arguments else 50
        if tool == "nextpnr-ecp5":
            (folder / "report.json").write_text(json.dumps(report(sync=(96, achieved), pixel=(24, 99))))
        (folder / "top.bit").touch()

    monkeypatch.setattr(build, "_run", tools)
    build.build(board, "ov7670", tmp_path)
    assert [tool for tool, _ in calls] == ["yosys", "nextpnr-ecp5", "nextpnr-ecp5", "ecppack"]
    assert calls[1][1].startswith(f"--{board[-3:-1]}k ")


def test_the_ulx3s_25f_builds_within_its_block_ram_budget(tmp_path):
    assert main(["build", "--board", "ulx3s-25f", "--camera", "ov7670", "--out", str(tmp_path)]) == 0
    assert b"LFE5U-25F" in (tmp_path / "top.bit").read_bytes()[:100]
    assert json.loads((tmp_path / "report.json").read_text())["utilization"]["DP16KD"]["used"] <= 50
