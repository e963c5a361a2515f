"""Installs the project with no extra, and runs it from outside the checkout. It needs a package index."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.host.operating import BOX, rows, write_folder

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def call(*words, cwd=None):
    done = subprocess.run([*map(str, words)], cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """What git would hold of the checkout as it stands."""
    copy = tmp_path_factory.mktemp("repository")
    for name in call("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    call("git", "init", cwd=copy)
    call("git", "add", ".", cwd=copy)
    call("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-m", "Test", cwd=copy)
    return copy


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    call(sys.executable, "-m", "venv", folder := tmp_path_factory.mktemp("venv"))
    return folder / "bin"


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_install_tracks_simulates_and_serves_the_console(way, repository, programs, tmp_path):
    pip, theodolite, source = programs / "pip", programs / "theodolite", f"git+{repository.as_uri()}"
    if way == "wheel":
        call(pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, repository)
        (source,) = tmp_path.glob("*.whl")
    call(pip, "uninstall", "--yes", "theodolite")
    call(pip, "install", "--no-compile", source)

    clip = write_folder(tmp_path / "clip", 10)
    call(theodolite, "track", clip, "--box", ",".join(map(str, BOX)), "--out", "clip.csv", cwd=tmp_path)
    call(theodolite, "simulate", "rocket", "--seconds", 0.5, "--out", "sim.csv", "--record", "a.mcap", cwd=tmp_path)
    call(theodolite, "report", "a.mcap", cwd=tmp_path)
    assert all(rows(tmp_path / name)[-1]["locked"] == "1" for name in ("clip.csv", "sim.csv"))

    command = [theodolite, "track", clip, "--listen", "0"]
    with subprocess.Popen(command, cwd=tmp_path, env=ENVIRONMENT, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://\S+", process.stderr.readline())[0]
            for file in (ROOT / "host/theodolite/console/page").iterdir():
                with build_opener(ProxyHandler({})).open(url + file.name.removeprefix("index.html")) as answer:
                    assert answer.read() == file.read_bytes()
        finally:
            process.kill()

    command = [theodolite, "build", "--board", "icebreaker", "--camera", "ov7670", "--out", "bits"]
    refusal = subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True)
    assert refusal.returncode == 1 and re.fullmatch(r"theodolite: .*pip install.*\[fpga\].*\n", refusal.stderr)
