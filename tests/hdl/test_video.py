"""Benches for each pixel-rate block of the paper's tracker, against the model."""

from dataclasses import replace

import numpy as np
import pytest
from amaranth import Module
from amaranth.lib import wiring
from cocotb.triggers import ClockCycles, RisingEdge

from theodolite_hdl.protocol.figures import fix_of_tallies
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.registers import LEVELS, Settings, Window, moved
from theodolite_hdl.video import streams
from theodolite_hdl.video.classifier import Classifier
from theodolite_hdl.video.fix import ProjectionProcessor
from theodolite_hdl.video.histograms import Histograms
from theodolite_hdl.video.projections import Projections
from theodolite_hdl.video.raster import Raster
from theodolite_hdl.video.regions import Regions
from theodolite_hdl.video.tallies import Tallies
from theodolite_sim.bench import (
    beat_words,
    collect,
    line_gaps,
    pulse,
    push,
    read_report,
    scan_cycles,
    scan_words,
    simulate,
    word,
)
from theodolite_sim.model.codes import encode_counts
from theodolite_sim.model.window import OUTSIDE, View, fix_of_marks
from theodolite_sim.picture import Picture
from theodolite_sim.stimulus import random_picture, random_plane, random_window

WIDTH, HEIGHT = 21, 9
PROFILES = pytest.mark.parametrize("profile", [Profile(24, 10, lanes) for lanes in (1, 2, 8)], ids=["1", "2", "8"])


def by_beat(plane, lanes, fill=0):
    return np.pad(plane, ((0, 0), (0, -plane.shape[1] % lanes)), constant_values=fill).reshape(-1, lanes)


def joined(values, width):
    return sum(int(value) << width * lane for lane, value in enumerate(values))


async def places_beats_and_flags_damage(dut, profile):
    rng = np.random.default_rng(0)
    out = collect(dut, "o")
    dut.settings.value, dut.ready.value = word(Settings(WIDTH, HEIGHT).pack()), 1

    async def play(*sizes, gap=lambda: 0):
        await ClockCycles(dut.clk, 4)
        out.clear()
        pictures = [random_picture(rng, *size) for size in sizes]
        await push(dut, "i", [beat for each in pictures for beat in beat_words(each, profile.lanes)], gap)
        await ClockCycles(dut.clk, Raster.LATENCY + 1)
        return out == scan_words(pictures[0], profile), bool(dut.damaged.value)

    assert await play((WIDTH, HEIGHT)) == (True, False)
    for width in (WIDTH - 1, WIDTH + 1, WIDTH - profile.lanes, 90):
        assert (await play((width, HEIGHT)))[1]
        assert await play((WIDTH, HEIGHT), gap=lambda: int(rng.integers(3))) == (True, False)
    assert (await play((WIDTH, HEIGHT - 2), (WIDTH, HEIGHT)))[1]
    assert len(out) == (HEIGHT - 2) * -(-WIDTH // profile.lanes) + 1, "the frame that cut it short is missed"
    assert await play((WIDTH, HEIGHT)) == (True, False)
    assert (await play((WIDTH, HEIGHT + 1)))[1], "a line too many"
    dut.ready.value = 0
    await play((WIDTH, HEIGHT))
    assert not out


@PROFILES
def test_raster(profile):
    simulate(Raster(profile), places_beats_and_flags_damage, profile=profile)


async def labels_regions(dut, profile):
    rng = np.random.default_rng(1)
    picture = Picture(np.zeros((HEIGHT, WIDTH), np.uint8))
    cycles = scan_cycles(picture, profile)
    taken = [n for n, (valid, _) in enumerate(cycles) if valid]
    framed = Window(width=7, height=5, border=1, plume=0b001_000_110)
    on_edges = [replace(framed, x=x, y=y) for x in (-7, -3, 0, WIDTH - 7, WIDTH - 1) for y in (-5, -2, 0, HEIGHT - 2)]
    for window in on_edges + [random_window(rng, WIDTH, HEIGHT) for _ in range(30)]:
        age = int(rng.integers(3))
        dut.window.value = word(window.pack())
        await pulse(dut, dut.motion_rewind)
        for _ in range(age):
            await pulse(dut, dut.motion_advance)
        await ClockCycles(dut.clk, 4)
        labels, finished = [], []
        for n in range(len(cycles) + Regions.LATENCY):
            dut.i_valid.value, dut.i_payload.value = cycles[n] if n < len(cycles) else (0, 0)
            await RisingEdge(dut.clk)
            labels.append(int(dut.regions.value))
            finished += [n - Regions.LATENCY] * int(dut.finished.value)

        view, expected = View(picture, window, np.zeros(LEVELS, np.uint8), age), np.full((HEIGHT, WIDTH), OUTSIDE)
        expected[view.area] = view.regions
        assert [labels[n + Regions.LATENCY] for n in taken] == [
            joined(beat, 2) for beat in by_beat(expected, profile.lanes, OUTSIDE)
        ]
        rows_passed = np.clip(moved(window.y, window.vy, age) + window.height, 1, HEIGHT)
        assert finished == [taken[rows_passed * len(taken) // HEIGHT - 1]]


@PROFILES
def test_regions(profile):
    simulate(Regions(profile), labels_regions, profile=profile)


async def counts_by_region(dut, profile):
    rng = np.random.default_rng(2)
    nowhere = joined([OUTSIDE] * profile.lanes, 2)
    dut.enable.value, dut.last_bin.value, dut.regions.value = 1, LEVELS - 1, nowhere
    await ClockCycles(dut.clk, Histograms.DEPTH)
    shape = profile.max_height, profile.max_width
    flat = np.full(shape, 255, np.uint8), np.full(shape, 2)
    for values, regions in (flat, (random_plane(rng, *shape[::-1]), rng.integers(4, size=shape))):
        for value, region in zip(by_beat(values, profile.lanes), by_beat(regions, profile.lanes), strict=True):
            dut.values.value, dut.regions.value = joined(value, 8), joined(region, 2)
            await RisingEdge(dut.clk)
        dut.regions.value = nowhere
        await pulse(dut, dut.finished)
        await ClockCycles(dut.clk, 3)
        expected = np.concatenate([np.bincount(values[regions == label], minlength=LEVELS) for label in range(3)])
        assert await read_report(dut) == encode_counts(expected)


@pytest.mark.parametrize("lanes", [1, 8])
def test_histograms(lanes):
    profile = Profile(128, 64, lanes)  # a flat frame's count is a power of two, and past the mantissa
    simulate(Histograms(profile), counts_by_region, profile=profile)


async def looks_up(dut, profile):
    rng = np.random.default_rng(3)
    table = rng.integers(256, size=LEVELS)
    await push(dut, "writes", [0x200 + n | int(entry) << 16 for n, entry in enumerate(table)])
    await push(dut, "writes", [address | 0xEE << 16 for address in (0x1FF, 0x300, 0x8200)])
    beats = np.array([rng.permutation(LEVELS) for _ in range(profile.lanes)]).T
    entries = []
    for beat in [*beats, *beats[: Classifier.LATENCY]]:
        dut.values.value = joined(beat, 8)
        await RisingEdge(dut.clk)
        entries.append(int(dut.entries.value))
    assert entries[Classifier.LATENCY :] == [joined(beat, 8) for beat in table[beats]]


@PROFILES
def test_classifier(profile):
    simulate(Classifier(profile.lanes, 0x200), looks_up, profile=profile)


class MarksToFix(wiring.Component):
    """The accumulator and the processor, joined as they are for window 1."""

    def __init__(self, profile):
        self.projections = Projections(profile)
        self.processor = (Tallies if profile.lean else ProjectionProcessor)(profile)
        report = self.processor.signature.members["reports"].signature
        super().__init__({"i": self.projections.signature.members["i"], "report": wiring.Out(report)})

    def elaborate(self, platform):
        m = Module()
        m.submodules += self.projections, self.processor
        m.d.comb += self.processor.enable.eq(0b10)
        wiring.connect(m, wiring.flipped(self.i), self.projections.i)
        wiring.connect(m, self.projections.cursor, self.processor.cursors[1])
        wiring.connect(m, self.processor.reports[1], wiring.flipped(self.report))
        return m


async def makes_the_fix(dut, profile):
    rng = np.random.default_rng(4)
    shape = profile.max_height, profile.max_width
    masks = [np.zeros(shape, bool) for _ in range(6)] + [rng.random(shape) < share for share in (0.01, 0.1, 0.5, 1, 0)]
    masks[0][0, 0] = masks[1][-1, -1] = masks[2][4] = masks[3][:, 9] = masks[4][[0, -1], [-1, 0]] = True
    masks[5][2:6, 3:19] = True
    await ClockCycles(dut.clk, profile.max_beats)
    places = [scan >> 25 * profile.lanes for scan in scan_words(Picture(np.zeros(shape, np.uint8)), profile)]
    finished = 1 << profile.lanes + streams.place(profile).size
    for mask in masks:
        beats = [
            joined(b, 1) | place << profile.lanes for b, place in zip(by_beat(mask, profile.lanes), places, strict=True)
        ]
        await push(dut, "i", [*beats[:-1], beats[-1] | finished], line_gaps(profile, profile.max_width))
        body = await read_report(dut)
        assert (fix_of_tallies(body).pack() if profile.lean else body) == fix_of_marks(mask, 0, 0).pack()


@pytest.mark.parametrize(
    "profile", [Profile(24, 10), Profile(24, 10, 8), Profile(24, 10, lean=True)], ids=["1", "8", "lean"]
)
def test_projections_and_their_processor(profile):
    simulate(MarksToFix(profile), makes_the_fix, profile=profile)
