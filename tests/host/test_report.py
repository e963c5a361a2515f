import base64
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from theodolite.cli import main
from theodolite.report.figures import outline
from theodolite.report.page import report

SAMPLES = Path(__file__).parent / "samples"


def cells(page):
    return [re.findall("<td>(.*?)</td>", row) for row in re.findall("<tr><td>.*", page)]


def test_it_tells_the_rates_and_the_losses_of_a_pass_through_north(tmp_path):
    path, lines = tmp_path / "<script>&.csv", ["time_s,azimuth_deg,elevation_deg,confidence,locked"]
    for frame in range(100):
        locked = not (frame < 2 or 30 <= frame < 45 or frame >= 95)
        lines.append(f"{frame / 10},{(350 + frame * 0.4 + 20 * (frame >= 45)) % 360},60,{0.8 * locked},{locked}")
    path.write_text("\n".join(lines))
    assert main(["report", str(path)]) == main(["report", str(path)]) == 0
    page = path.with_suffix(".html").read_text()
    assert len(list(tmp_path.glob("*.html"))) == 2
    facts = {name: rest for name, *rest in cells(page)}
    assert facts["Locked"] == ["from 0.20 s, then on 79.6% of the frames"] and facts["Top rate"][0].startswith("2.00 ")
    assert (facts["3.00"], facts["9.50"]) == (["1.50", "15", "yes"], ["0.40", "5", "no"])
    assert "<script" not in page and "&lt;script&gt;&amp;.csv" in page and "//" not in re.sub('"data:.*?"', "", page)
    charts = dict(re.findall('alt="(.*?)" src="data:image/svg\\+xml;base64,(.*?)"', page))
    assert [*charts] == ["Trajectory", "Position", "Rates", "Confidence"]
    assert all(ElementTree.fromstring(base64.b64decode(image)).tag.endswith("svg") for image in charts.values())


def test_a_recording_and_its_csv_tell_the_same():
    assert cells(report(SAMPLES / "format-1.mcap")) == cells(report(SAMPLES / "format-1.csv")) != []


def test_a_track_of_one_frame_that_never_locked(tmp_path):
    (tmp_path / "t.csv").write_text("time_s,x,y,confidence,locked\n0,,,0,0\n")
    assert ["Locked", "never"] in cells(report(tmp_path / "t.csv"))


def test_a_long_series_keeps_its_spikes_and_gaps():
    values = np.zeros(100_001)
    values[[777, 50_505, 99_990]] = 9, np.nan, -9
    rows = outline([values], 100)
    assert len(rows) < 500 and {777, 50_505, 99_990, 100_000} <= set(rows.tolist())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no column headed time_s"),
        (b"time_s,x,y\n", "no rows"),
        (b"time_s,a\n1,2\n", "has neither x and y"),
        (b"time_s,x,y\n0,5,1,5,2,5\n", "line 2: has 6 cells under 3 headings"),
        (b"PK\3\4\0\0\x08\0" * 9, "is not text"),
        (b"\x89MCAP0\r\nrubbish", "its start is damaged"),
    ],
)
def test_bad_input_is_named(tmp_path, capsys, content, cause):
    (tmp_path / "t").write_bytes(content)
    assert main(["report", str(tmp_path / "t")]) == 1 and cause in capsys.readouterr().err
