"""The compiled gateware against the model, over far more frames than cocotb has time for."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from tests.sim.twins import Twins
from theodolite.link.bodies import decode_peaks
from theodolite_hdl.protocol import registers
from theodolite_hdl.protocol.commands import MAX_AGE, CommandHeader, encode_commit
from theodolite_hdl.protocol.profile import DEFAULT_PROFILE, LEAN_PROFILE, Profile
from theodolite_hdl.protocol.registers import CellProbe, Label, PeakProbe, Settings, Window
from theodolite_hdl.protocol.reports import Fix, Kind, Status
from theodolite_sim.picture import Picture
from theodolite_sim.stimulus import pick, random_commit, random_picture

WIDE = Profile(3840, 2160, lanes=8)
LARGE_SHAPES = {"wide": (4096, 20, 25), "tall": (20, 4096, 40), "square": (300, 260, 20)}  # and how many frames
PROBED = [(40, 1080, 1), (530, 20, 1), (200, 200, 6), (400, 400, 17), (620, 620, 31)]  # and the step
PROFILES = pytest.mark.parametrize("profile", [DEFAULT_PROFILE, WIDE, LEAN_PROFILE], ids=["1-lane", "8-lanes", "lean"])


@PROFILES
@pytest.mark.parametrize("seed", range(8))
def test_random_frames_and_unruly_commands(profile, seed):
    rng = np.random.default_rng(seed)
    size = (pick(rng, 1, 2, 7, 8, 9), pick(rng, 1, 5, 40)) if seed < 2 else rng.integers(10, 150, 2).tolist()
    settings = Settings(*size, credit=(300, 700, 4000)[seed % 3], credit_limit=pick(rng, 5000, 7000))
    twins = Twins(profile)
    commit = random_commit(rng, 0, settings)
    twins.send(commit)
    kinds = set()
    for frame in range(100):
        reports = twins.expose(random_picture(rng, *size), int(rng.integers(1 << 32)))
        kinds |= {kind for kind, _ in reports}
        match rng.integers(10):
            case 0:
                twins.send(commit)
            case 1:
                twins.send(rng.bytes(40) + commit[: rng.integers(len(commit) - 1)] + b"?")
            case 2:
                twins.send(random_commit(rng, frame + pick(rng, -70, -3, 0, 1, 3, 30), settings))
            case 3 | 4 | 5 | 6:
                commit = random_commit(rng, frame + 2, settings)
                twins.send(commit)
    status = Status.unpack(reports[Kind.STATUS, 0])
    assert (
        kinds >= {Kind.FIX, Kind.CELLS if profile.features else Kind.HISTOGRAMS}
        and status.applied > 20
        and status.refused > 3
    )


@PROFILES
@pytest.mark.parametrize("shape", LARGE_SHAPES)
def test_large_random_frames(profile, shape):
    """They reach the ends of the RAMs, the high bits of places and sums, and the largest steps."""
    *size, frames = LARGE_SHAPES[shape]
    size = min(size[0], profile.max_width), min(size[1], profile.max_height)
    settings = Settings(*size, credit=8000, credit_limit=8000)  # the model does not know that the queue holds no more
    rng, twins, kinds = np.random.default_rng(frames), Twins(profile), set()
    twins.send(random_commit(rng, 0, settings))
    for frame in range(frames):
        kinds |= {kind for kind, _ in twins.expose(random_picture(rng, *size))}
        twins.send(random_commit(rng, frame + 2, settings))
    assert kinds >= {Kind.FIX, Kind.CELLS if profile.features else Kind.HISTOGRAMS}


@pytest.mark.parametrize(("width", "height", "step"), PROBED)
def test_probes_over_the_whole_of_a_noisy_picture(width, height, step):
    """Random probes are seldom large enough to fill the peak list with far places or large sums."""
    whole = {"width": width, "height": height, "step": step}
    writes = [(registers.SETTINGS_ADDRESS, Settings(width, height, credit=8000, credit_limit=8000).pack())]
    for window, record in product(range(registers.WINDOWS), (CellProbe(**whole), PeakProbe(**whole))):
        writes.append((registers.window_address(window, type(record)), record.pack()))
    luma = np.random.default_rng(step).integers(256, size=(height, width), dtype=np.uint8)
    luma[:-50] = luma[:-50] // 2 + 64  # the strongest peaks are in the last rows
    twins = Twins(DEFAULT_PROFILE)
    twins.send(encode_commit(CommandHeader(), writes))
    reports = twins.expose(Picture(luma))
    assert len(decode_peaks(reports[Kind.PEAKS, 1], PeakProbe(**whole))[0]) > 3


def commit_window(frame, settings, window):
    writes = [
        (registers.SETTINGS_ADDRESS, settings.pack()),
        (registers.window_address(0), window.pack()),
        (registers.table_address(0), bytes([Label.TARGET]) * 256),
    ]
    return encode_commit(CommandHeader(frame=frame), writes)


@PROFILES
def test_nothing_overflows_when_the_largest_frame_is_one_value(profile):
    width, height = profile.max_width, profile.max_height
    twins = Twins(profile)
    twins.send(commit_window(0, Settings(width, height), Window(width=width, height=height, fix=1, histograms=1)))
    reports = twins.expose(Picture(np.full((height, width), 255, np.uint8)))
    assert Fix.unpack(reports[Kind.FIX, 0]).size == width * height
    code = int.from_bytes(reports[Kind.HISTOGRAMS, 0][-2:], "little")
    assert (code & 0xFFF) << (code >> 12) == pytest.approx(width * height, rel=2**-11)


def test_a_window_moves_by_itself_and_a_late_or_repeated_commit_puts_it_in_the_same_place():
    settings, window = Settings(200, 8), Window(x=3, y=2, width=1, height=1, vx=32, fix=1)
    picture = Picture(np.zeros((8, 200), np.uint8))
    twins = Twins(DEFAULT_PROFILE)
    twins.send(commit_window(0, settings, replace(window, vx=0)))
    columns = []
    for frame in range(80):
        columns.append(Fix.unpack(twins.expose(picture)[Kind.FIX, 0]).x_cuts[0] // 16)
        if frame in (5, 20):
            twins.send(commit_window(2, settings, window))
        if frame == 30:
            twins.send(commit_window(1, settings, replace(window, x=99)))
    assert columns == [3] * 7 + [3 + 2 * min(frame - 2, MAX_AGE) for frame in range(7, 80)]
