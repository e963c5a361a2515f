import re
from pathlib import Path

import pytest

from theodolite.cli import main
from theodolite_boards import wiring
from theodolite_hdl.protocol import tables

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(("page", "module"), [("fields", tables), ("wiring", wiring)])
def test_a_generated_page_is_current(page, module):
    assert (ROOT / "docs" / f"{page}.md").read_text() == module.markdown(), "run `make docs`"


def test_every_link_leads_to_a_file():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_demo_holds_its_rocket_and_the_readmes_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("theodolite.console.pacing.SCRIPT_PATIENCE_S", 0)
    assert main(["demo", "--out", "build/demo"]) == 0
    rows = [row.split(",") for row in Path("build/demo/track.csv").read_text().splitlines()]
    locked = [row[rows[0].index("locked")] == "1" for row in rows[1:]]
    assert sum(locked) > 0.9 * len(locked) and all(
        Path("build/demo", name).exists() for name in ("track.mp4", "errors.png")
    )

    readme = (ROOT / "README.md").read_text()
    for command in re.findall(r"^\.venv/bin/theodolite ((?:simulate|replay|report|track) .*)$", readme, re.MULTILINE):
        unattended = command.replace("--console", "--console --listen 0 --seconds 0.5").replace("--open", "")
        assert main(unattended.split()) == 0
    capsys.readouterr()
    (example,) = re.findall(r"```python\n(.*?)```", readme, re.DOTALL)
    exec(example)
    last = Path("track.csv").read_text().splitlines()[-1].split(",")
    printed = [float(number) for number in capsys.readouterr().out.splitlines()[-1].split()]
    assert printed == pytest.approx([179, float(last[3]), float(last[4])], abs=0.001)
