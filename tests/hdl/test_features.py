"""Benches for each stage of the other methods, against the model."""

import numpy as np
import pytest
from cocotb.triggers import ClockCycles, RisingEdge

from theodolite_hdl.features.cells import Cells
from theodolite_hdl.features.deviation import Deviation
from theodolite_hdl.features.peaks import Peaks
from theodolite_hdl.features.quantiser import Quantiser
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.registers import LEVELS, CellProbe, CellSource, Features, PeakProbe, Settings, Window
from theodolite_hdl.protocol.reports import MAX_PEAKS, PLANE_WORDS, Grid, Peak
from theodolite_hdl.sequencer import Sequencer
from theodolite_sim.bench import beat_words, pulse, push, read_report, scan_words, simulate, word
from theodolite_sim.model import probes
from theodolite_sim.model.features import quantise, texture
from theodolite_sim.model.window import View
from theodolite_sim.picture import Picture
from theodolite_sim.stimulus import random_cell_probe, random_features, random_peak_probe, random_picture

WIDTH, HEIGHT = 34, 26
PROFILE = Profile(40, 32, features=True)
WHOLE = np.s_[0:HEIGHT, 0:WIDTH]


def noise(rng):
    luma, cb, cr = rng.integers(256, size=(3, HEIGHT, WIDTH), dtype=np.uint8)
    return Picture(luma, lambda: (cb, cr))


async def measures_deviation(dut):
    rng = np.random.default_rng(0)
    extremes = Picture(rng.choice(np.array([0, 255], np.uint8), (HEIGHT, WIDTH)))
    for picture, idle_share in ((noise(rng), 0), (extremes, 0), (Picture(noise(rng).luma >> 5), 0.4)):
        beats, valid, out = beat_words(picture, 1), [], []
        while beats or any(valid[-Deviation.LATENCY :]):
            valid.append(bool(beats) and rng.random() >= idle_share)
            dut.i_valid.value, dut.i_payload.value = (1, beats.pop(0)) if valid[-1] else (0, 0)
            await RisingEdge(dut.clk)
            out.append(int(dut.o.value))
        middle, deviation = texture(picture.luma, WHOLE)
        got = np.array(out[Deviation.LATENCY :])[valid[: -Deviation.LATENCY]]
        assert got.tolist() == (middle | deviation.astype(int) << 8).ravel().tolist()


def test_deviation():
    simulate(Deviation(PROFILE.max_width), measures_deviation)


def test_the_models_deviation_is_the_standard_one():
    luma = np.random.default_rng(0).integers(100, 200, (3, 3), dtype=np.uint8)
    middle, deviation = texture(luma, np.s_[2:3, 2:3])
    assert (middle.item(), deviation.item()) == (luma[1, 1], int(2.25 * luma.std()))


async def quantises(dut):
    rng = np.random.default_rng(1)
    for features in [Features()] + [random_features(rng) for _ in range(40)]:
        picture, line = noise(rng), np.s_[5:6, 0:WIDTH]
        dut.features.value = word(features.pack())
        await ClockCycles(dut.clk, 3)
        colours = np.stack([plane[line][0] for plane in (picture.luma, *picture.chroma)], axis=1)
        textures, values = np.concatenate(texture(picture.luma, line)).T, []
        for n in range(WIDTH + Quantiser.LATENCY):
            dut.colour.value, dut.texture.value = word(colours[n % WIDTH]), word(textures[n % WIDTH])
            await RisingEdge(dut.clk)
            values.append(int(dut.value.value))
        assert values[Quantiser.LATENCY :] == quantise(picture, line, features)[0].tolist()
        assert dut.last_bin.value == features.bins - 1


def test_quantiser():
    simulate(Quantiser(), quantises)


async def probe_once(dut, picture, probe, model, gap=lambda: 0):
    """Returns the report, having compared it with the model's. The table is the identity, so weights are luma."""
    window = Window(vx=-24, vy=40)
    dut.probe.value, dut.window.value = word(probe.pack()), word(window.pack())
    dut.settings.value = word(Settings(WIDTH, HEIGHT).pack())
    for _ in range(Sequencer.SETTLE_CYCLES):
        await pulse(dut, dut.motion_rewind)
    await pulse(dut, dut.motion_advance)
    await ClockCycles(dut.clk, Sequencer.SETTLE_CYCLES)
    bits = 24 if isinstance(probe, CellProbe) else 8
    await push(dut, "i", [scan % (1 << bits) | scan >> 25 << bits for scan in scan_words(picture, PROFILE)], gap)
    await ClockCycles(dut.clk, Cells.LATENCY)
    if not probe.step:
        assert not dut.report_pending.value
        return b""
    body = await read_report(dut)
    assert body == model(View(picture, window, np.arange(LEVELS, dtype=np.uint8), 1), probe), probe
    return body


async def reports_cells(dut, source):
    rng = np.random.default_rng(source)
    await ClockCycles(dut.clk, max(PLANE_WORDS))
    white = Picture(np.full((HEIGHT, WIDTH), 255, np.uint8))
    await probe_once(dut, noise(rng), CellProbe(3, -9, 21, 19, 1, source, colour=1), probes.cells)
    await probe_once(
        dut, noise(rng), CellProbe(0, 0, 99, 99, 2, source, colour=1), probes.cells, lambda: int(rng.integers(2))
    )
    await probe_once(dut, white, CellProbe(30, 0, 25, 25, 25, source), probes.cells)
    for _ in range(3):
        await probe_once(dut, random_picture(rng, WIDTH, HEIGHT), random_cell_probe(rng, WIDTH, HEIGHT), probes.cells)


@pytest.mark.parametrize("source", [CellSource.THUMBNAIL, CellSource.GRADIENTS])
def test_cells(source):
    simulate(Cells(PROFILE), reports_cells, source=source)


async def reports_peaks(dut):
    rng = np.random.default_rng(2)
    whole = PeakProbe(0, 0, WIDTH, HEIGHT, 1)
    body = await probe_once(dut, noise(rng), whole, probes.peaks)
    assert len(body) == Grid.length() + MAX_PEAKS * Peak.length()
    ties = Picture(rng.choice(np.array([0, 255], np.uint8), (HEIGHT, WIDTH), p=[0.9, 0.1]))
    await probe_once(dut, ties, whole, probes.peaks)
    await probe_once(
        dut, noise(rng), PeakProbe(0, 0, WIDTH, HEIGHT, 2, dark=0), probes.peaks, lambda: int(rng.integers(2))
    )
    await probe_once(dut, noise(rng), PeakProbe(4, 1, 28, 22, 1, floor=100, ceiling=300, bright=0), probes.peaks)
    for _ in range(4):
        await probe_once(dut, random_picture(rng, WIDTH, HEIGHT), random_peak_probe(rng, WIDTH, HEIGHT), probes.peaks)


def test_peaks():
    simulate(Peaks(PROFILE), reports_peaks)
