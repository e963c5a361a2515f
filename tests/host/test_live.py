import csv
import gc
import json
import math
import sys

import numpy as np
import pytest

from tests.host.boards import Live, Orbit, Turning, cable_to
from theodolite.board.source import BoardSource
from theodolite.cli import main
from theodolite.errors import InputError
from theodolite.mounts.opening import open_mount
from theodolite.options import CameraOptions, Options
from theodolite.run.library import Run
from theodolite.session.core import Session
from theodolite.session.events import Action, ExposureChanged
from theodolite.session.setup import Setup
from theodolite.session.stats import Stats
from theodolite.tracking.pointing import Pointing
from theodolite_hdl.protocol.profile import LEAN_PROFILE
from theodolite_sim.model_board.board import Flaw
from theodolite_sim.model_board.cable import on_terminal, spoil
from theodolite_sim.picture import Picture

ICEBREAKER = {"profile": LEAN_PROFILE, "clock_mhz": 48, "link_kb_s": 1200}


def tracking(method="gilbert", mode="320x240", sensor="mt9v034", **board):
    live = Live(cable_to(sensor, **board), method, mode)
    live.run(0.4)
    assert live.frames[-1].rows[0].locked
    return live


def unlocked(frames):
    """Of the device's frames from the first to the last, with those that gave no row."""
    return frames[-1].frame - frames[0].frame + 1 - sum(tracked.rows[0].locked for tracked in frames)


@pytest.mark.parametrize(
    ("method", "mode", "sensor", "board"),
    [
        ("auto", "640x480", "mt9v034", {}),
        ("auto", "320x240", "mt9v034", {}),
        ("auto", "160x120", "mt9v034", {}),
        ("auto", "640x480", "mt9v034", {"timer_ms": 16}),
        ("auto", None, "ov7670", {}),
        ("auto", None, "ov5640", ICEBREAKER),
        ("gilbert", "160x120", "mt9v034", {}),
        ("meanshift", None, "ov5640", {}),
    ],
)
def test_a_moving_target_is_held_in_every_frame(method, mode, sensor, board):
    live = tracking(method, mode, sensor, **board)
    frames = live.run(1.0)
    assert not unlocked(frames) and max(map(live.error, frames)) < (2.5 if method == "meanshift" else 1)
    assert set(live.counts()) <= {"skipped_reports"}


@pytest.mark.parametrize("method", ["auto", "gilbert"])
def test_bulk_that_comes_after_the_next_frame_has_begun_gives_the_track_of_a_clip(method):
    live = Live(cable_to(), method, "640x480", exposure_ms=2)
    frames, pictures = live.run(1.0)[2:], live.board.sensor
    run = Run(640, 480, [live.scene.box(640, 480)], Options(method))
    for tracked in frames:
        (row,) = run.step(Picture(pictures.frame(live.world_s(tracked.time_s))), tracked.time_s)
        assert row.locked == tracked.rows[0].locked
        assert abs(complex(row.x, row.y) - complex(tracked.rows[0].x, tracked.rows[0].y)) < 0.25
    assert row.locked


def test_the_same_events_give_the_same_rows_and_previews():
    live = tracking("auto")
    live.board.reset()
    live.run(0.8, Action(0, "nudge", (1, 0)))
    again = Session(Setup.from_json(json.loads(json.dumps(live.session.setup.to_json()))))
    outputs = [again.handle(event) for event in live.events_seen]
    assert repr([tracked.rows for output in outputs for tracked in output.frames]) == repr(
        [t.rows for t in live.frames]
    )
    assert [output.preview.frame for output in outputs if output.preview] == [each.frame for each in live.previews]


def test_the_preview_is_of_the_frame_that_it_names_and_costs_no_report():
    live = tracking("auto", "640x480")
    live.run(1.5)
    times = {tracked.frame: live.world_s(tracked.time_s) for tracked in live.frames}
    assert len(live.previews) >= 3 and not live.counts()
    for frame, step, luma in live.previews:
        assert np.array_equal(luma, live.board.sensor.frame(times[frame])[::step, ::step])


@pytest.mark.parametrize("method", ["auto", "gilbert"])
def test_targets_are_picked_on_an_earlier_frame_and_released(method):
    class Pair(Orbit):
        def __call__(self, *when):
            picture = super().__call__(*when)
            picture[50:60, 80:90] = 230
            return picture

    live = Live(cable_to(scene=Pair(period_s=20)), method, "640x480", targets=[])
    seen = live.run(0.4)[-8]
    assert [row.state for row in seen.rows] == ["acquisition"] and np.isnan(seen.rows[0].x)
    place = live.scene.position(live.world_s(seen.time_s), *live.size)
    frames = live.run(0.3, Action(0, "pick", (place.real - 7, place.imag - 7, 14, 14), frame=seen.frame))
    assert not unlocked(frames[7:])
    frames = live.run(0.3, Action(0, "pick", (78, 48, 14, 14), target=1))
    second = frames[-1].rows[1]
    assert not unlocked(frames) and second.locked and abs(complex(second.x, second.y) - (85 + 55j)) < 1
    assert [row.locked for row in live.run(0.2, Action(0, "release"))[-1].rows] == [False, True]
    live.run(0.1, Action(0, "pick", (9999, 1)), Action(0, "pick", (5, 5), frame=10**6), Action(0, "nudge", (1, 1)))
    assert len(live.notices) == 3 and live.frames[-1].rows[1].locked and not live.wrong


def test_a_lean_board_waits_at_the_centre_and_refuses_what_it_lacks():
    class Entering(Orbit):
        def position(self, time_s, width, height):
            return complex(60 + 100 * max(time_s - self.start_s, 0), height / 2)

    live = Live(cable_to(scene=Entering(), **ICEBREAKER), "auto", "320x240", targets=[])
    assert not any(tracked.rows[0].locked for tracked in live.run(0.7))
    last = live.run(1.2)[-1]
    assert last.rows[0].locked and last.rows[0].x > 200 and live.error(last) < 1
    with pytest.raises(InputError, match="only --method gilbert"):
        live.source.setup([], Options(acquire=True))


def test_a_host_attaches_mid_stream_and_the_counters_wrap():
    cable = cable_to()
    cable.board.reset(counter=2**32 - 1_400_000)
    cable.board._device._frame = 2**16 - 150
    Live(cable, "auto", "320x240").run(0.7)
    cable.board.sensor.scene.start_s = np.inf
    live = Live(cable, "gilbert", "320x240")
    frames = live.run(1.0)
    assert frames[0].frame == 0 and 0 <= frames[0].time_s < 0.02 and not unlocked(frames[8:]) and not live.wrong
    assert np.allclose(np.diff([tracked.time_s for tracked in frames]), 1 / live.source.fps, atol=2e-6)


@pytest.mark.parametrize("method", ["auto", "gilbert"])
@pytest.mark.parametrize("flaw", Flaw)
def test_a_damaged_frame_is_counted_and_gives_no_fix(method, flaw):
    live = tracking(method)
    before = live.run(0.03)
    live.board.flaws.append(flaw)
    assert 1 <= unlocked(before + live.run(0.2)) <= 2 and not live.wrong
    assert live.counts()["damaged_frames"] == 1


@pytest.mark.parametrize("method", ["auto", "gilbert"])
@pytest.mark.parametrize("way", ["to_host", "to_board"])
def test_spoilt_bytes_cost_three_frames_at_most(method, way):
    live, rng = tracking(method), np.random.default_rng(0)

    def once(data):
        setattr(live.cable, way, bytes)
        return spoil(data, rng)

    for _ in range(25):
        setattr(live.cable, way, once)
        frames = live.run(0.07 + 0.01 * rng.random())
        assert all(tracked.rows[0].locked for tracked in frames[4:]) and unlocked(frames) <= 3
    assert not live.wrong and live.counts()["refused_commands" if way == "to_board" else "lost_packets"]


def test_old_bytes_are_not_taken_for_new():
    live, old = tracking(), []
    live.cable.to_host = lambda data: old.append(data) or data
    live.run(0.1)
    live.cable.to_host = bytes
    live.run(1.0)
    replay = [b"".join(old)]
    live.cable.to_host = lambda data: replay.pop() + data if replay else data
    frames = live.run(0.2)
    assert unlocked(frames) <= 1 and not live.wrong and live.counts()["stale_reports"] > 20
    assert np.diff([tracked.frame for tracked in live.frames]).min() == 1


def test_a_pixel_clock_that_pauses_costs_three_frames_at_most():
    live = tracking()
    live.board.pause_pixel_clock(0.1)
    frames = live.run(0.4)
    assert unlocked(frames) <= 3 and not live.wrong and live.counts()["camera_pauses"] == 1


def test_a_host_that_has_fallen_behind_skips_to_the_newest_frames():
    live = tracking(scene=Orbit(radius=2.0))
    backlog = [live.board.advance(live.board.time_s + 1.0)]
    live.cable.to_host = lambda data: backlog.pop() + data if backlog else data
    frames = live.run(0.2)
    assert live.counts()["shed_frames"] == pytest.approx(0.8 * live.source.fps, abs=3) == unlocked(frames)
    assert not live.wrong and not live.notices


def pull_cable(live):
    live.cable.plugged = False
    live.run(0.5)
    live.board.reset()
    live.cable.plugged = True


def lose_bitstream(live):
    live.board.configured = False
    live.run(5.0)
    assert "no bitstream; run `theodolite flash`" in live.notices[-1]
    live.board.reset()
    live.board.configured = True


def unplug_camera(live):
    live.board.sensor.address = 0
    live.board.sensor.registers.clear()
    live.run(1.0)
    live.board.sensor.address = live.board.sensor.addresses[0]


OUTAGES = {
    "board_resets": lambda live: live.board.reset(),
    "port_losses": pull_cable,
    "silences": lose_bitstream,
    "camera_faults": unplug_camera,
}


@pytest.mark.parametrize("sensor", ["ov7670", "ov5640", "mt9v034"])
@pytest.mark.parametrize("counter", OUTAGES)
def test_tracking_resumes_within_two_seconds_with_its_settings(sensor, counter):
    live = tracking(sensor=sensor, scene=Orbit(radius=2.0))
    live.run(0.1, Action(0, "exposure", (1.9, 1.1)))
    settings = {register: live.board.sensor.registers[register] for register in live.source.camera.registers}
    OUTAGES[counter](live)
    back_s, frames = live.board.time_s, live.run(1.0)
    again_s = min(at for tracked in frames if tracked.rows[0].locked and (at := live.world_s(tracked.time_s)) > back_s)
    print(f"locked again after {again_s - back_s:.2f} s")
    assert again_s - back_s < 2 and frames[-1].rows[0].locked and live.error(frames[-1]) < 1
    assert settings.items() <= live.board.sensor.registers.items() and live.counts()[counter] == 1
    assert np.diff([tracked.time_s for tracked in live.frames]).min() > 0
    assert abs(frames[-1].utc_s - live.world_s(frames[-1].time_s)) < 0.002


@pytest.mark.parametrize(("pulses", "host_error_s", "tolerance_s"), [(False, 0, 0.001), (True, 0.3, 1e-6)])
def test_frames_are_dated_despite_drift(pulses, host_error_s, tolerance_s):
    cable, exposed = cable_to("ov7670"), []
    cable.board.drift, cable.board.pulses, cable.utc_offset_s = 80e-6, pulses, 1000 + host_error_s
    live, scene = Live(cable, mode="320x240", targets=[]), cable.board.sensor.scene
    cable.board.sensor.scene = lambda time_s, *size: exposed.append(time_s) or scene(time_s, *size)
    errors = [min(abs(tracked.utc_s - 1000 - np.array(exposed))) for tracked in live.run(18)[-100:]]
    assert max(errors) < tolerance_s and live.source.counts()["pulse_per_second"] == pulses


@pytest.mark.parametrize("method", ["auto", "gilbert"])
def test_exposure_follows_a_bright_target_and_not_the_dark_sky(method):
    scene = Orbit(sky=10, target=60)
    live = Live(cable_to(scene=scene), method, "320x240")
    live.run(5.0)
    picture = live.board.sensor.frame(0)
    assert 180 < picture.max() < 240 and np.median(picture) < 60 and not unlocked(live.frames[-300:])


def test_exposure_keeps_up_with_the_light_and_yields_to_the_operator():
    scene = Orbit(sky=200, target=50)
    live = tracking("auto", scene=scene)
    for sky in range(200, 60, -2):
        scene.sky, scene.target = sky, sky // 4
        live.run(0.04)
    assert live.board.sensor.frame(0).max() > 100 and not unlocked(live.frames[10:])
    live.run(0.3, Action(0, "exposure", (1.0, 2.0)))
    assert live.session.exposure == ExposureChanged(
        live.session.exposure.now_s, pytest.approx(0.001, rel=0.02), 2.0, False
    )
    assert abs(int(live.board.sensor.frame(0).max()) - scene.sky) <= 1 and not live.notices
    live.run(0.2, Action(0, "exposure", (500.0, 99.0)))
    done = f"{1e3 * live.session.exposure.exposure_s:.3g} ms at gain 4"
    assert live.notices == [f"the camera cannot do 500 ms at gain 99; it is set to {done}"]


@pytest.mark.parametrize("sensor", ["ov7670", "ov5640", "mt9v034"])
def test_exposure_gain_turning_and_pattern_reach_the_picture(sensor):
    def shown(**options):
        cable = cable_to(
            sensor, lambda _, width, height: np.triu(np.full((height, width), 40, np.uint8), width - 9) + 20
        )
        camera = BoardSource(cable, CameraOptions("320x240", **options)).camera
        return cable.board.sensor.frame(0)[:, :: 2 - camera.mode.mono].astype(int)

    plain = shown(exposure_ms=2)
    assert abs(plain[0, -1] - 60) <= 1 and abs(shown(exposure_ms=1, gain=3.5)[0, -1] - 105) <= 3
    assert np.array_equal(shown(exposure_ms=2, mirror=True), plain[:, ::-1])
    assert np.array_equal(shown(exposure_ms=2, flip=True), plain[::-1])
    assert len(np.unique(shown(pattern=True))) >= 8 and 110 <= np.median(shown()) <= 230


@pytest.mark.parametrize("frames", [3000, pytest.param(100_000, marks=pytest.mark.slow)])
def test_a_faulty_link_gives_no_wrong_fix_no_hang_and_flat_memory(frames):
    live, rng = Live(cable_to(scene=Orbit(period_s=8)), keep=False), np.random.default_rng(1)
    live.run(0.2)
    live.cable.to_host = live.cable.to_board = lambda data: spoil(data, rng) if rng.random() < 0.02 else data
    blocks = []
    while live.tracked < frames:
        live.run(0.3)
        live.board.flaws.append(rng.choice(Flaw))
        if rng.random() < 0.03:
            live.board.reset()
        if live.tracked > (len(blocks) + 1) * frames / 5:
            gc.collect()
            blocks.append(sys.getallocatedblocks())
        assert live.board.time_s < 1 + 1.5 * live.tracked / live.source.fps
    print(live.tracked, live.locked, live.wrong, live.counts(), blocks)
    assert live.wrong == 0 and live.locked > 0.85 * frames
    assert {"lost_packets", "repeated_packets", "stray_bytes", "refused_commands", "damaged_frames"} < set(
        live.counts()
    )
    assert blocks[-1] - blocks[0] < 6000  # the times of the frames that can be picked on fill up first


def test_the_command_tracks_through_a_serial_port(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    scene = Orbit()
    with on_terminal(cable_to(scene=scene).board, speed=0.2) as path:
        box = ",".join(map(str, scene.box(320, 240)))
        assert main(["run", "--port", path, "--mode", "320x240", "--box", box, "--frames", "30", "--out", "t.csv"]) == 0
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text().splitlines()))
    assert len(rows) == 30 and rows[-1]["locked"] == "1" and abs(float(rows[-1]["x"]) - 180) < 1 and rows[-1]["utc"]
    assert "mt9v034 on" in capsys.readouterr().err and len(list(tmp_path.glob("recordings/*.mcap"))) == 1
    assert main(["replay", "--out", "again.csv"]) == 0
    assert (tmp_path / "again.csv").read_text() == (tmp_path / "t.csv").read_text()


def test_the_boards_motors_centre_the_target_and_stop_when_it_is_reset():
    axis = {
        "max_rate_deg_s": 90.0,
        "max_acceleration_deg_s2": 400.0,
        "travel_deg": [-80.0, 80.0],
        "steps_per_deg": 640.0,
    }
    mount = {"driver": "steppers", "delay_s": 0.001, "avoid_sun": False, "first": axis, "second": axis}
    pointing = Pointing(station={"format": 1, "camera": {"field_deg": 10.0}, "mount": mount})

    cable = cable_to(scene=(scene := Turning(steps_a_pixel=20)))
    scene.board = cable.board
    live = Live(cable, mode="320x240", pointing=pointing)
    with open_mount(pointing.station, live.source.clock, live.source.write) as live.mount:
        stats, sent = Stats(), bytearray()
        cable.to_board = lambda data: sent.extend(data) or data
        frames = live.run(1.2, Action(0, "engage"), stats=stats)
        assert stats.summary()["command_bytes_mean"] == len(sent) / len(frames)  # commits, requests and motor commands
        row = frames[-1].rows[0]
        assert row.locked and math.hypot(row.dx, row.dy) < 2
        cable.board.reset()
        live.run(0.5)
        assert not live.session.mount_loop.pointer.safety.engaged and cable.board.motors.rates == pytest.approx([0, 0])
