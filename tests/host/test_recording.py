"""Recording, replay and the live outputs."""

import errno
import io
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

import av
import numpy as np
import pytest
from mcap.reader import make_reader

from tests.host.operating import BOX, SECOND, centre, rows, run
from theodolite import InputError
from theodolite.cli import main
from theodolite.media.video_writer import VideoWriter
from theodolite.methods import METHODS
from theodolite.mounts import Optics, Reading
from theodolite.outputs import Destinations
from theodolite.outputs.locks import lock
from theodolite.recording import recorder
from theodolite.recording.format import EVENTS, decode_event, encode_event
from theodolite.recording.tracks import read_tracks
from theodolite.run.replay import Replay
from theodolite.session.events import Action, ExposureChanged, Notice, Received, Restart, Tick, Utc

ROOT = Path(__file__).parents[2]
SAMPLES = Path(__file__).parent / "samples"
SECTOR = 4096
ACTIONS = {
    8: Action(0, "pick", (SECOND.real, SECOND.imag), target=1, frame=5),
    20: Action(0, "nudge", (2, -1)),
    30: Action(0, "release", target=1),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def replayed(path):
    """The CSV, and whether it was worked out again."""
    replay = Replay(Path(path))
    replay.to(Destinations(out=Path("again.csv")))
    return Path("again.csv").read_text(), replay.matching


def in_another_process(call, before=""):
    script = f"from tests.host.test_recording import *\n{before}\n{call}"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), *sys.path])}
    return subprocess.Popen([sys.executable, "-c", script], env=environment, stdout=-1, stderr=-1, text=True)


def test_every_kind_of_event_comes_back_exactly():
    events = [
        Tick(0.1 + 0.2),
        Received(1 / 3, b"\0\xff", True),
        Restart(1.0, 2**32 - 1),
        Utc(1.0, 1.9e9 + 1e-6, 1.00002),
        ExposureChanged(1.0, np.float64(0.002), 1.5, np.True_),
        Reading(1.0, (359.99, -1e-9), Optics(zoom=0.5)),
        Action(1.0, "pick", (1.5, 2.0), 1, 7),
        Notice(1.0, "câble"),
    ]
    assert {type(event) for event in events} == set(EVENTS.values())
    assert [decode_event(*encode_event(event)) for event in events] == events


@pytest.mark.parametrize(("method", "pictured"), [("auto", True), ("auto", False), ("gilbert", False)])
def test_replay_works_out_the_same_csv_and_draws_a_video(method, pictured, capsys):
    run(Destinations(recording=True), actions=ACTIONS, method=method, pictured=pictured)
    (path,) = Path("recordings").glob("*.mcap")
    original = path.with_suffix(".csv")
    assert any(row["target"] == row["locked"] == "1" for row in rows(original))
    assert replayed(path) == (original.read_text(), True)

    assert main(["replay"]) == 0
    out, video = capsys.readouterr().out.split()[1:]
    assert Path(out).read_text() == original.read_text()
    with av.open(video) as container:
        frames = [frame.to_ndarray(format="rgb24").astype(int) for frame in container.decode(video=0)]
    x, y = int(centre(38).real), int(centre(38).imag)
    near = frames[38][y - 30 : y + 30, x - 30 : x + 30]
    assert len(frames) == 40 and (near[..., 1] - near[..., 0] > 60).any()
    if method == "auto":  # the target shows in the picture, or else in its thumbnail
        assert near[28:32, 28:32].min() < 75 and np.median(near[20:40, 20:40]) > 130


def test_any_mcap_reader_can_open_it():
    run(Destinations(record=Path("a.mcap")), 10, actions=ACTIONS)
    with Path("a.mcap").open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        assert [each.metadata["format"] for each in reader.iter_metadata()] == ["1"]
        assert [json.loads(message.data)["rows"][0]["frame"] for *_, message in reader.iter_messages(["/rows"])] == [
            *range(10)
        ]


def test_the_stored_sample_of_format_1_still_opens():
    assert replayed(SAMPLES / "format-1.mcap")[0] == (SAMPLES / "format-1.csv").read_text()


def test_a_release_that_tracks_otherwise_gives_the_recorded_rows(monkeypatch, capsys):
    run(Destinations(Path("t.csv"), record=Path("a.mcap")), actions=ACTIONS)
    monkeypatch.setattr("theodolite.tracking.track.SEEN_CONFIDENCE", 2)
    assert replayed("a.mcap") == (Path("t.csv").read_text(), False) and "tracks otherwise" in capsys.readouterr().err


@pytest.mark.parametrize("other", ["auto", "gmm", "meanshift", "hog", None])
def test_a_release_that_asks_for_other_reports_or_lacks_the_method_gives_the_recorded_rows(other, monkeypatch):
    recorded = "hog" if other in ("auto", None) else "auto"
    run(Destinations(Path("t.csv"), record=Path("a.mcap")), 10, method=recorded)
    if other:
        monkeypatch.setitem(METHODS, recorded, METHODS[other])
    else:
        monkeypatch.delitem(METHODS, recorded)
    assert replayed("a.mcap") == (Path("t.csv").read_text(), False)


def test_a_crash_in_replay_is_not_blamed_on_another_release(monkeypatch):
    run(Destinations(record=Path("a.mcap")), 3)
    monkeypatch.setattr("theodolite.tracking.tracker.Tracker.end_frame", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        replayed("a.mcap")


def test_format_1_keeps_its_names_for_events_and_passes_over_later_ones():
    stored = b'{"event":"Exposure","now_s":1.0,"exposure_s":0.002,"gain":1.5,"automatic":true}'
    assert encode_event(ExposureChanged(1.0, 0.002, 1.5, True)) == ("/event", stored)
    assert decode_event("/event", stored.replace(b"Exposure", b"Weather")) is None
    assert decode_event("/event", stored.replace(b"gain", b"iris")) is None


def test_recording_can_be_stopped_and_started():
    switches = {9: Action(0, "record", (0,)), 19: Action(0, "record", (1,))}
    run(Destinations(Path("t.csv"), record=Path("a.mcap")), actions=switches)
    header, *lines = Path("t.csv").read_text().splitlines()
    assert replayed("a.mcap")[0].splitlines() == [header, *lines[:11]]
    assert replayed(*Path("recordings").glob("*.mcap"))[0].splitlines() == [header, *lines[21:]]


def test_kill_9_loses_less_than_a_second():
    call = "run(Destinations(Path('t.csv'), record=Path('a.mcap')), None, frame_s=1 / 30, live=True)"
    with in_another_process(call) as process:
        while process.poll() is None and not (Path("t.csv").exists() and len(rows(Path("t.csv"))) > 45):
            time.sleep(0.05)
        process.kill()
    text, worked_out = replayed("a.mcap")
    assert worked_out and Path("t.csv").read_text().startswith(text)
    assert len(rows(Path("t.csv"))) - len(text.splitlines()) < 30


def test_after_ctrl_c_the_csv_and_the_recording_end_together(monkeypatch):
    write = recorder.Recorder.write

    def interrupted(self, event, scenes):
        write(self, event, scenes)
        if scenes and scenes[0].tracked.frame == 5:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(recorder.Recorder, "write", interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        run(Destinations(Path("t.csv"), record=Path("a.mcap")))
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
    assert replayed("a.mcap")[0] == Path("t.csv").read_text() and len(rows(Path("t.csv"))) == 6


def test_tracking_goes_on_when_the_disk_is_full():
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))"
    wanted = "Destinations(Path('/dev/full'), json=True, record=Path('a.mcap'))"
    with in_another_process(f"run({wanted}, 90, frame_s=0.02, pictured=False, live=True)", limit) as process:
        out, errors = process.communicate()
    last = json.loads(out.splitlines()[-1])
    assert (last["frame"], last["locked"]) == (89, 1) and process.returncode
    assert "/dev/full is incomplete: No space left on device; tracking goes on" in errors
    assert "the recording is incomplete: File too large; tracking goes on" in errors
    text, worked_out = replayed("a.mcap")
    assert worked_out and 5 < len(text.splitlines()) < 80


def test_a_recording_cut_or_damaged_anywhere_gives_true_rows_or_a_cause(monkeypatch):
    monkeypatch.setattr(recorder, "FLUSH_S", 0)
    run(Destinations(Path("t.csv"), record=Path("a.mcap")), 6, pictured=False)
    data, whole, lengths = Path("a.mcap").read_bytes(), Path("t.csv").read_text().splitlines(), set()

    def lines(damaged):
        Path("b.mcap").write_bytes(damaged)
        try:
            return replayed("b.mcap")[0].splitlines()
        except InputError:
            return []

    for at in np.random.default_rng(0).integers(0, len(data), 40).tolist():
        cut, spoilt = lines(data[:at]), lines(data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :])
        assert cut == whole[: len(cut)] and spoilt == [line for line in whole if line in spoilt]
        assert len(spoilt) >= len(whole) - 1
        lengths.add(len(cut))
    assert len(lengths) > 4


class BadSector(io.FileIO):
    """A file as Linux reads it when its second sector cannot be read."""

    def readinto(self, buffer):
        if SECTOR <= (at := self.tell()) < 2 * SECTOR:
            raise OSError(errno.EIO, "Input/output error")
        return super().readinto(memoryview(buffer)[: SECTOR - at if at < SECTOR else None])


@pytest.mark.parametrize("damage", ["first", "middle", "unreadable"])
def test_a_bad_sector_costs_only_the_frames_in_it(damage, monkeypatch, caplog):
    monkeypatch.setattr(recorder, "FLUSH_S", 0)
    run(Destinations(Path("t.csv"), record=Path("a.mcap")), 20)
    whole, opened = Path("t.csv").read_text().splitlines(), Path.open
    if damage == "unreadable":
        monkeypatch.setattr(
            Path, "open", lambda path, *a, **k: BadSector(path) if path.suffix == ".mcap" else opened(path, *a, **k)
        )
    else:
        with Path("a.mcap").open("r+b") as file:
            file.seek(0 if damage == "first" else 6 * SECTOR)
            file.write(bytes(SECTOR))
    text, worked_out = replayed("a.mcap")
    lost = [frame for frame, line in enumerate(whole[1:]) if line not in text]
    assert text.splitlines() == [line for line in whole if line in text] and not worked_out
    assert 1 <= len(lost) <= 3 and f"frames {lost[0]} to {lost[-1]} are lost" in caplog.text
    assert len(read_tracks(Path("a.mcap"))[0]["x"]) == 20 - len(lost)


@pytest.mark.parametrize("name", ["v.mp4", "v.mov", "v.mkv"])
def test_a_video_can_be_played_while_it_is_unfinished_and_keeps_its_times(name):
    def times(path):
        with av.open(path) as container:
            return [frame.time for frame in container.decode(video=0)]

    with closing(VideoWriter(Path(name), 64, 48, 30)) as writer:
        for frame in range(150):
            writer.write(np.full((48, 64, 3), frame, np.uint8), frame / 30)
        left = shutil.copy(name, f"killed-{name}")  # all that kill -9 would leave
    assert times(name) == pytest.approx(np.arange(150) / 30, abs=1e-3) and len(times(left)) > 120


def test_a_second_run_cannot_write_the_file_of_one_that_is_under_way():
    def second(event, output):
        if output.frames and output.frames[0].frame == 2:
            for live in (False, True):
                with pytest.raises(InputError, match=r"t\.csv: another run is writing it"):
                    run(Destinations(Path("t.csv")), 9, live=live)

    run(Destinations(Path("t.csv")), 5, observer=second)
    assert [row["frame"] for row in rows(Path("t.csv"))] == list("01234")
    run(Destinations(Path("t.csv")), 3)
    assert len(rows(Path("t.csv"))) == 3 and [*Path().iterdir()] == [Path("t.csv")]


def test_of_runs_that_start_together_a_live_one_takes_another_name_and_a_clip_fails():
    with ExitStack() as stack:

        def rival(event, output):  # after the check of the outputs, and before the first row
            if not Path("t.csv").exists():
                stack.enter_context(lock(Path("t.csv"))).write(b"theirs")

        with pytest.raises(InputError, match="another run is writing it"):
            run(Destinations(Path("t.csv")), 3, observer=rival)
        stack.close()
        Path("t.csv").rename("first.csv")
        run(Destinations(Path("t.csv")), 3, observer=rival, live=True)
    assert Path("t.csv").read_text() == Path("first.csv").read_text() == "theirs" and len(rows(Path("t-2.csv"))) == 3


def test_a_clip_in_the_console_touches_no_file_until_a_pick_and_then_keeps_the_old_ones(capsys):
    names = ["t.csv", "s.json", "v.mp4"]
    for name in names:
        Path(name).write_text("old")
    wanted = Destinations(*map(Path, names), console=True, listen=("127.0.0.1", 0))
    run(wanted, 4, targets=[])
    assert {path.name: path.read_text() for path in Path().iterdir()} == dict.fromkeys(names, "old")
    assert "no target was picked" in capsys.readouterr().err
    run(wanted, 10, targets=[], actions={2: Action(0, "pick", BOX)})
    assert [row["frame"] for row in rows(Path("t.csv"))] == list("0123456789")
    assert Path("t-2.csv").read_text() == Path("v-2.mp4").read_text() == "old"


def test_a_later_format_is_refused(monkeypatch):
    monkeypatch.setattr(recorder, "VERSION", 2)
    run(Destinations(record=Path("a.mcap")), 2)
    with pytest.raises(InputError, match="format 2, which needs a later release"):
        Replay(Path("a.mcap"))


def test_nothing_is_overwritten(capsys):
    for frames in (3, 4, 5):
        run(Destinations(Path("t.csv"), recording=True), frames, live=True)
    assert [len(rows(Path(name))) for name in ("t-2.csv", "t-3.csv", "t.csv")] == [3, 4, 5]
    first, _, _ = recordings = sorted(Path("recordings").iterdir())
    for wanted in (Destinations(record=first), Destinations(out=first), Destinations(record=Path("t.csv"))):
        with pytest.raises(InputError, match="never overwrit"):
            run(wanted)
    assert main(["report", "t.csv", "--out", str(first)]) == 1
    assert sorted(replayed(path)[0].count("\n") for path in recordings) == [4, 5, 6]


def test_json_lines_on_standard_output_and_udp_are_the_csvs_rows(capfd):
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        receiver.settimeout(5)
        run(Destinations(Path("t.csv"), json=True, udp=receiver.getsockname()), 5)
        datagrams = [json.loads(receiver.recv(2000)) for _ in range(5)]
    table = [
        {name: cell if name == "state" else float(cell) for name, cell in row.items()} for row in rows(Path("t.csv"))
    ]
    assert [*map(json.loads, capfd.readouterr().out.splitlines())] == datagrams == table


def test_a_reader_that_has_stalled_does_not_hold_a_live_run():
    before = "import fcntl; fcntl.fcntl(1, fcntl.F_SETPIPE_SZ, 4096)"
    with in_another_process("run(Destinations(Path('t.csv'), json=True), 60, live=True)", before) as process:
        assert process.wait(60) == 0 and len(rows(Path("t.csv"))) == 60 > len(process.stdout.readlines())
