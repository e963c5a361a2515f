"""Runs the commands and examples of the operator's pages."""

import filecmp
import re
import shlex
import socket
import sys
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import pytest

import theodolite
from tests.host.boards import cable_to
from tests.host.operating import BOX, centre, write_folder
from theodolite.cli import main
from theodolite.media.video_writer import VideoWriter
from theodolite.methods import METHODS
from theodolite_boards.catalogue import BOARDS
from theodolite_sim.model_board.cable import on_terminal
from theodolite_sim.scenes import FPS, HEIGHT, WIDTH, rocket_flight

DOCS = Path(__file__).parents[1] / "docs"
PAGES = ["tracking", "console", "recordings", "triangulation", "launch", "range"]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / f"{page}.md").read_text(encoding="utf-8"), re.DOTALL)


def unattended(words, stack):
    """What stands in for the board, for someone to click, and for patience."""
    more = ["--listen", "0"] if "--console" in words else []
    if words[0] == "run":
        return [*more, "--port", stack.enter_context(on_terminal(cable_to().board, speed=0.2)), "--frames", "10"]
    if words[0] == "simulate" and "--seconds" not in words:
        return [*more, "--seconds", "0.6"]
    return [*more, "--point", "109,387"] if more and words[0] == "track" else more


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_commands_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("theodolite.console.pacing.SCRIPT_PATIENCE_S", 0)
    if page == "tracking":
        with closing(VideoWriter(Path("launch.mp4"), WIDTH, HEIGHT, FPS)) as writer:
            for number, shot in enumerate(islice(rocket_flight(), 12)):
                writer.write(shot.rgb, number / FPS)
    for text in blocks(page, "toml") or blocks("station", "toml"):
        Path("station.toml").write_text(text)
    commands = [
        words for block in blocks(page, "sh") for line in block.splitlines() if (words := shlex.split(line, True))
    ]
    assert commands
    for program, *words in commands:
        with ExitStack() as stack:
            if "--udp" in words:
                receiver = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
                receiver.bind(("127.0.0.1", 0))
                words[words.index("--udp") + 1] = "{}:{}".format(*receiver.getsockname())
            if program == "cmp":
                assert filecmp.cmp(*words, shallow=False)
            else:
                assert program == "theodolite" and main(words + unattended(words, stack)) == 0, words
    for example in blocks(page, "python"):
        exec(example)


@pytest.fixture(scope="module")
def examples():
    names = {}
    for example in blocks("extending", "python"):
        exec(example, names)
    return names


def test_the_example_board_is_new_and_has_every_pin(examples):
    (board,) = examples["BOARDS"]
    assert board.number not in [known.number for known in BOARDS.values()]
    assert board.pins["d0"] == BOARDS["icebreaker"].pins["d7"]
    assert sorted(board.pins.values()) == sorted(BOARDS["icebreaker"].pins.values())


def test_the_example_mount_speaks_its_protocol(examples):
    with socket.create_server(("127.0.0.1", 0)) as server:
        mount = examples["TextMount"]("socket://{}:{}".format(*server.getsockname()))
        with server.accept()[0] as controller, closing(mount), controller.makefile() as lines:
            controller.sendall(b"12.5 -3\n")
            assert mount.read().axes_deg == (12.5, -3)
            mount.stop()
            assert [lines.readline(), lines.readline()] == ["?\n", "R 0.000000 0.000000\n"]


def test_the_example_method_tracks(examples, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "dark", SimpleNamespace(**examples))
    monkeypatch.setitem(METHODS, "dark", "dark:Dark")
    *_, last = theodolite.track(write_folder(tmp_path / "clip", 30), BOX, method="dark")
    assert last.locked and complex(last.x, last.y) == pytest.approx(centre(29), abs=1)
