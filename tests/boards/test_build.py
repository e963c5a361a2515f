import json

import pytest

from theodolite.cli import main
from theodolite_boards import build, flash
from theodolite_boards.build import BuildError, check_timing, closing_mhz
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


def test_the_slower_of_two_domains_on_one_clock_counts():
    assert closing_mhz(report(sync=(48, 52), falling=(48.003, 91), pixel=(28.0002, 135))) == {48: 52, 28: 135}


def test_a_failed_build_keeps_the_last_bitstream(tmp_path, monkeypatch, capsys):
    def slow_tools(tool, arguments, folder, log):
        (folder / "report.json").write_text(
            json.dumps(report(sync=(BOARDS["ulx3s-25f"].clock_hz / 1e6, 50), pixel=(24, 99)))
        )
        (folder / "top.bit").write_text("too slow")

    monkeypatch.setattr(build, "run_tool", slow_tools)
    monkeypatch.setattr(build, "synthesise", lambda board, *_: build.platform_of(board))
    (tmp_path / "top.bit").write_text("good")
    assert main(["build", "--board", "ulx3s-25f", "--camera", "ov7670", "--out", str(tmp_path)]) == 1
    assert "misses timing" in capsys.readouterr().err and (tmp_path / "top.bit").read_text() == "good"


@pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")
@pytest.mark.parametrize("board", BOARDS.values(), ids=BOARDS)
def test_each_board_is_placed_on_its_own_chip_until_timing_is_met(tmp_path, monkeypatch, board):
    calls = []

    def tools(tool, arguments, folder, log):
        calls.append(arguments)
        if tool.startswith("nextpnr"):
            sync = board.clock_hz / 1e6, 200 if "--seed 2" in arguments else 20
            (folder / "report.json").write_text(
                json.dumps(report(sync=sync, pixel=(board.max_pixel_clock_hz / 1e6, 99)))
            )
        (folder / build.family_of(board).BITSTREAM).touch()

    monkeypatch.setattr(build, "run_tool", tools)
    monkeypatch.setattr(build, "synthesise", lambda board, *_: build.platform_of(board))
    assert build.build(board, tmp_path)[0].exists() and len(calls) == 3
    assert calls[1].startswith("--up5k " if board.family == "ice40" else f"--{board.name[-3:-1]}k ")


@pytest.mark.parametrize(("option", "cause"), [("--link=usb", "no direct USB"), ("--header=male", "no male header")])
def test_what_a_board_lacks_is_refused(tmp_path, capsys, option, cause):
    assert main(["build", "--board", "icebreaker", option, "--out", str(tmp_path / "new")]) == 1
    assert cause in capsys.readouterr().err and not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("board", "bitstream", "mark"),
    [("ulx3s-25f", "top.bit", b"LFE5U-25F"), ("icebreaker", "top.bin", b"\x7e\xaa\x99\x7e")],
)
def test_a_bitstream_of_each_family_meets_timing(tmp_path, board, bitstream, mark):
    assert main(["build", "--board", board, "--out", str(tmp_path)]) == 0
    assert mark in (tmp_path / bitstream).read_bytes()[:100]


@pytest.fixture
def loader(tmp_path, monkeypatch):
    """Stands in for the programmer. It notes its arguments, and fails on a bitstream named bad."""
    program = tmp_path / flash.PROGRAM
    program.write_text(f'#!/bin/sh\necho "$@" > "{tmp_path}/asked"\ncase "$*" in *bad*) exit 1; esac\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    for name in ("top.bit", "bad.bit"):
        (tmp_path / name).touch()
    return tmp_path / "asked"


@pytest.mark.parametrize(
    ("options", "asked"),
    [
        ("--board ulx3s-85f", "--board ulx3s --write-sram"),
        ("--board ulx3s-12f --to flash", "--board ulx3s --write-flash --verify"),
        ("--board icebreaker", "--board ice40_generic --write-flash --verify"),
    ],
)
def test_flash(loader, options, asked):
    assert main(["flash", "top.bit", *options.split()]) == 0
    assert loader.read_text() == f"{asked} {loader.with_name('top.bit')}\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [("none.bit", "no such bitstream"), ("top.bit --to sram", "only be loaded through"), ("bad.bit", "plugged in")],
)
def test_flash_names_what_went_wrong(loader, capsys, arguments, cause):
    assert main(["flash", "--board", "icebreaker", *arguments.split()]) == 1
    assert cause in capsys.readouterr().err
