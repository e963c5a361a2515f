"""`theodolite track`, as a user meets it."""

import csv
import json
import signal
import subprocess
import sys
import time

import av
import cv2
import numpy as np
import pytest

import theodolite
from theodolite.cli import main
from theodolite_sim.scenes import SHAPES, expose, paint, placed, plain_sky

FRAMES, BOX = 40, "12,42,16,16"


def pictures(count=FRAMES, width=161, height=101):
    rng = np.random.default_rng(0)
    for n in range(count):
        canvas = plain_sky(180, width, height)
        paint(canvas, placed(SHAPES["circle"], 20 + 50j + 2 * (n % FRAMES), 10), 40)
        yield expose(canvas, rng)


def write_video(path, images, rotation=0):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("png", 25)
        stream.cctx.pix_fmt, (stream.cctx.height, stream.cctx.width) = "rgb24", images[0].shape[:2]
        if rotation:
            stream.set_display_rotation(rotation)
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")))
        container.mux(stream.encode())
    return path


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("clips") / "vol d'été: 1.avi", list(pictures()))


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def track(*arguments):
    try:
        return main(["track", *map(str, arguments)])
    except SystemExit as stop:
        return stop.code


def test_it_writes_the_table_the_stats_and_the_video(clip, tmp_path):
    out, stats, video = tmp_path / "t.csv", tmp_path / "s.json", tmp_path / "v.mp4"
    assert track(clip, "--box", BOX, "--out", out, "--stats", stats, "--video", video, "--method", "gilbert") == 0
    assert out.read_text().startswith("frame,time_s,target,x,y,width,height,orientation_deg,confidence,state,locked\n")
    table = rows(out)
    assert [(int(row["frame"]), float(row["time_s"])) for row in table] == [(n, n / 25) for n in range(FRAMES)]
    assert [float(row["x"]) for row in table[4:]] == pytest.approx(range(28, 100, 2), abs=0.5)
    figures = json.loads(stats.read_text())
    assert figures["frames"] == FRAMES and 0 < figures["report_bytes_mean"] <= figures["report_bytes_max"] <= 5000
    assert 0 < figures["command_bytes_mean"] <= 1500 and 0 < figures["host_step_ms_p50"] <= figures["host_step_ms_p99"]
    with av.open(str(video)) as container:
        drawn = [frame.to_ndarray(format="rgb24").astype(int) for frame in container.decode(video=0)]
    green = drawn[20][25:, :, 1] - drawn[20][25:, :, 0] > 60
    assert len(drawn) == FRAMES and green[:, 40:90].any() and not green[:, 130:].any()


def test_python_gives_what_the_command_does(clip, tmp_path):
    track(clip, "--point", "22,49", "--out", tmp_path / "t.csv")
    estimates = list(theodolite.track(clip, (22, 49)))
    assert [f"{each.x:.3f}" for each in estimates] == [row["x"] for row in rows(tmp_path / "t.csv")]
    assert estimates[-1].locked and (estimates[-1].dx, estimates[-1].dy) == pytest.approx((98 - 80.5, -0.5), abs=0.5)


def test_a_folder_in_natural_order_and_a_rotated_clip_give_the_same_track(clip, tmp_path):
    folder = tmp_path / "100%d sky"
    folder.mkdir()
    for n, image in enumerate(pictures()):
        cv2.imencode(".png", image)[1].tofile(folder / f"Frame {n + 1}.{'PNG' if n % 2 else 'png'}")
    (folder / "._Frame 1.png").write_text("a resource fork")
    (folder / "notes.txt").write_text("windy")
    sideways = write_video(tmp_path / "phone.mov", [np.rot90(image, -1) for image in pictures()], rotation=90)
    tables = []
    for source in (clip, folder, sideways):
        assert track(source, "--box", BOX, "--fps", 25, "--out", tmp_path / "t.csv") == 0
        tables.append(rows(tmp_path / "t.csv"))
    assert tables[0] == tables[1] == tables[2]


def test_rows_before_acquisition_have_no_position(tmp_path):
    empty = expose(plain_sky(180, 161, 101), np.random.default_rng(1))
    clip = write_video(tmp_path / "late.avi", [empty] * 10 + list(pictures()))
    assert track(clip, "--acquire", "--out", tmp_path / "t.csv", "--video", tmp_path / "v.mp4") == 0
    table = rows(tmp_path / "t.csv")
    assert len(table) == 10 + FRAMES and (table[5]["x"], table[5]["state"], table[5]["locked"]) == (
        "",
        "acquisition",
        "0",
    )
    assert table[-1]["locked"] == "1" and float(table[-1]["x"]) == pytest.approx(98, abs=1)


def test_start_and_end_trim_the_clip(clip, tmp_path):
    assert track(clip, "--box", "32,42,16,16", "--start", "0:00.4", "--end", 1, "--out", tmp_path / "t.csv") == 0
    table = rows(tmp_path / "t.csv")
    assert [(row["frame"], row["time_s"]) for row in table[::14]] == [("0", "0.000000"), ("14", "0.560000")]
    assert len(table) == 15 and float(table[-1]["x"]) == pytest.approx(68, abs=0.5)


def test_a_box_may_overhang_the_picture(clip, tmp_path):
    assert track(clip, "--box", "-4,40,34,20", "--out", tmp_path / "t.csv") == 0
    assert float(rows(tmp_path / "t.csv")[-1]["x"]) == pytest.approx(98, abs=1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.mp4 --box 1,1,5,5", "missing.mp4: no such file"),
        ("text.mp4 --box 1,1,5,5", "text.mp4: cannot be decoded"),
        ("empty --box 1,1,5,5", "holds no images"),
        ("huge.png --box 1,1,5,5", "4100x8, above the limit"),
        ("clip.avi --box 161,5,9,9", "outside the 161x101 picture"),
        ("clip.avi --point 5,102", "outside the 161x101 picture"),
        ("clip.avi --box 5,5,0,9", "has no size"),
        ("clip.avi --box 5,5,nan,9", "neither a box"),
        ("clip.avi --box 5,5,9", "expected the numbers X,Y,W,H"),
        ("clip.avi", "--box"),
        ("clip.avi --point 9,9 --acquire", "either"),
        ("clip.avi --point 9,9 --plume", "only the gilbert method"),
        ("clip.avi --template missing.png", "missing.png: no such file"),
        ("clip.avi --point 1,1 --point 2,2 --point 3,3", "one or two targets"),
        ("clip.avi --point 9,9 --fps 0", "fps"),
        ("clip.avi --point 9,9 --start 1:00", "no frame from 60 s"),
        ("clip.avi --point 9,9 --start 1 --end 0.5", "before the end"),
        ("clip.avi --point 9,9 --end soon", "expected seconds"),
        ("clip.avi --point 9,9 --udp 70000", "expected HOST:PORT"),
        ("clip.avi --point 9,9 --record clip.avi", "is the input"),
        ("clip.avi --point 9,9 --video nowhere/v.mp4", "folder does not exist"),
        ("clip.avi --point 9,9 --video v.txt", "must end in"),
        ("clip.avi --point 9,9 --video clip.avi", "is the input"),
        ("clip.avi --point 9,9 --stats ./old.csv", "two outputs"),
    ],
)
def test_bad_input_gets_one_line_and_old_outputs_survive(clip, tmp_path, monkeypatch, capfd, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "clip.avi").write_bytes(clip.read_bytes())
    (tmp_path / "text.mp4").write_text("not a video")
    (tmp_path / "empty").mkdir()
    cv2.imwrite("huge.png", np.zeros((8, 4100), np.uint8))
    for name in ("old.csv", "old.json", "old.mp4"):
        (tmp_path / name).write_text("precious")
    before = {path: path.read_bytes() for path in tmp_path.glob("*.*")}
    assert track("--out", "old.csv", "--stats", "old.json", "--video", "old.mp4", *arguments.split()) in (1, 2)
    (line,) = capfd.readouterr().err.splitlines()
    assert cause in line and {path: path.read_bytes() for path in tmp_path.glob("*.*")} == before


def test_rows_survive_a_clip_that_breaks_off(clip, tmp_path, capfd):
    broken = tmp_path / "broken.avi"
    broken.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    assert track(broken, "--box", BOX, "--out", tmp_path / "t.csv", "--stats", tmp_path / "s.json") == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert "breaks off" in line
    assert 12 < len(rows(tmp_path / "t.csv")) == json.loads((tmp_path / "s.json").read_text())["frames"] < FRAMES


def test_rows_and_video_survive_ctrl_c(tmp_path):
    folder, out, video = tmp_path / "long", tmp_path / "t.csv", tmp_path / "v.mp4"
    folder.mkdir()
    cv2.imwrite(str(folder / "0.png"), next(pictures()))
    for n in range(1, 5000):
        (folder / f"{n}.png").hardlink_to(folder / "0.png")
    command = [sys.executable, "-m", "theodolite", "track", folder, "--box", BOX, "--out", out, "--video", video]
    # A job in a shell's background inherits an ignored SIGINT.
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        while process.poll() is None and not (out.exists() and out.stat().st_size > 1000):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == ("theodolite: interrupted\n", 130)
    table = rows(out)
    assert 10 < len(table) < 5000 and all(row["locked"] in "01" for row in table)
    with av.open(str(video)) as container:
        assert sum(1 for _ in container.decode(video=0)) >= len(table) - 1
