import re
from pathlib import Path

import pytest

from theodolite.cli import main
from theodolite_hdl.protocol import tables

ROOT = Path(__file__).parents[1]


def test_the_field_tables_are_current():
    assert (ROOT / "docs" / "fields.md").read_text() == tables.markdown(), "run `make docs`"


def test_the_demo_holds_its_rocket_and_the_readmes_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["demo", "--out", "build/demo"]) == 0
    rows = Path("build/demo/track.csv").read_text().splitlines()
    assert len(rows) == 181 and all(row.endswith(",1") for row in rows[3:]) and Path("build/demo/track.mp4").exists()

    readme = (ROOT / "README.md").read_text()
    (command,) = re.findall(r"^\.venv/bin/theodolite (track .*)$", readme, re.MULTILINE)
    assert main(command.split()) == 0
    capsys.readouterr()
    (example,) = re.findall(r"```python\n(.*?)```", readme, re.DOTALL)
    exec(example)
    frame, x, y = map(float, capsys.readouterr().out.splitlines()[-1].split())
    assert [frame, x, y] == pytest.approx([179, *map(float, rows[-1].split(",")[3:5])], abs=8)
