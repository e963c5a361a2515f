"""The whole datapath against the model, with the timing that the engines never produce."""

from dataclasses import replace

import cocotb
import numpy as np
import pytest
from cocotb.triggers import ClockCycles, RisingEdge

from theodolite.link.decoder import Decoder
from theodolite.link.parser import LinkErrors
from theodolite_hdl.datapath import Datapath
from theodolite_hdl.link.receiver import Receiver
from theodolite_hdl.protocol import registers
from theodolite_hdl.protocol.commands import CommandHeader, encode_commit
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.registers import Settings, Window
from theodolite_hdl.protocol.reports import Fix, Kind, Status
from theodolite_sim.bench import beat_words, collect, line_gaps, push, simulate, until
from theodolite_sim.model.device import Model
from theodolite_sim.picture import Picture
from theodolite_sim.stimulus import random_picture

WIDTH, HEIGHT = 29, 12
SETTINGS = Settings(WIDTH, HEIGHT)
LANES = pytest.mark.parametrize("lanes", [1, pytest.param(8, marks=pytest.mark.slow)])
WHOLE = Window(width=WIDTH, height=HEIGHT, fix=1)


def commit(frame, *windows, table=b""):
    writes = [(registers.SETTINGS_ADDRESS, SETTINGS.pack())]
    for index, window in enumerate(windows):
        writes.append((registers.window_address(index), window.pack()))
        writes += [(registers.table_address(index), table)] * bool(table)
    return encode_commit(CommandHeader(commit=frame + 1, frame=frame), writes)


class Rig:
    def __init__(self, dut, profile):
        self.dut, self.profile = dut, profile
        self.model, self.expected_bytes = Model(profile), b""
        self.sent = collect(dut, "reports")
        self.rng = np.random.default_rng(5)

    async def start(self, *windows):
        command = commit(0, *windows, table=self.rng.bytes(256))
        self.model.send(command)
        await self.command(command)
        await ClockCycles(self.dut.clk, 32)

    async def command(self, command):
        await push(self.dut, "commands", command, gap=lambda: Receiver.BYTE_CYCLES - 1)

    async def frame(self, picture=None, command=b""):
        """It begins in the very cycle that the device is ready, and `command` arrives while it does."""
        picture = picture or random_picture(self.rng, WIDTH, HEIGHT)
        if not self.dut.ready.value:
            await RisingEdge(self.dut.ready)
        self.dut.timestamp.value = timestamp = len(self.expected_bytes)
        *body, last = beat_words(picture, self.profile.lanes)
        sending = cocotb.start_soon(self.command(command))
        await push(self.dut, "pixels", body, line_gaps(self.profile, WIDTH))
        await sending
        await push(self.dut, "pixels", [last])
        await ClockCycles(self.dut.clk, 3)
        self.model.send(command)
        self.expected_bytes += self.model.expose(picture, timestamp)

    async def reports(self):
        """Those of the gateware, and those of the model."""
        for _ in range(2):
            await until(self.dut, self.dut.idle)
            await ClockCycles(self.dut.clk, 32)
        decoder = Decoder()
        reports = decoder.feed(bytes(self.sent))
        assert decoder.errors == LinkErrors()
        return sorted(reports), sorted(Decoder().feed(self.expected_bytes))


async def matches_the_model(dut, profile):
    rig = Rig(dut, profile)
    framed = Window(x=4, y=1, width=15, height=9, border=2, plume=0b110_100_000, shear=100, vx=24, vy=-8, fix=1)
    await rig.start(WHOLE, framed)
    await rig.frame(command=commit(2, replace(WHOLE, x=WIDTH - 1, y=HEIGHT - 1), replace(WHOLE, width=1, height=1)))
    await rig.frame(
        Picture(np.full((HEIGHT, WIDTH), 7, np.uint8)),
        commit(3, framed, replace(framed, histograms=1), table=bytes([2] * 99)),
    )
    await rig.frame(command=commit(4, replace(framed, x=-9, y=-4), replace(framed, x=20, y=7, project=1)))
    await rig.frame(command=commit(5, replace(framed, x=-40), replace(framed, y=HEIGHT)))
    for _ in range(3):
        await rig.frame()
    reports, expected = await rig.reports()
    assert reports == expected
    assert sum(report.kind is Kind.FIX and Fix.unpack(report.body).size > 0 for report in reports) >= 6


@LANES
def test_shortest_blanking_with_commands_mid_frame(lanes):
    profile = Profile(32, 16, lanes)
    simulate(Datapath(profile), matches_the_model, profile=profile)


async def skips_whole_reports(dut, profile):
    rig = Rig(dut, profile)
    await rig.start(replace(WHOLE, histograms=1), replace(WHOLE, border=3))
    await rig.frame(command=commit(2, WHOLE, WHOLE))  # the queue has room for one frame's histograms, not two
    for _ in range(2):
        await rig.frame()
    reports, expected = await rig.reports()
    lost = [report for report in expected if report not in reports and report.kind is not Kind.STATUS]
    assert {report.kind for report in lost} == {Kind.HISTOGRAMS}
    assert all(report in expected for report in reports if report.kind is not Kind.STATUS)
    assert Status.unpack(max(report for report in reports if report.kind is Kind.STATUS).body).skipped == len(lost)


def test_back_pressure():
    profile = Profile(32, 16, bulk_queue_bytes=2048)
    simulate(Datapath(profile), skips_whole_reports, profile=profile)


async def survives_bad_frames(dut, profile):
    rig = Rig(dut, profile)
    await rig.start(replace(WHOLE, width=9, vx=16), WHOLE)
    good, narrow, short = (random_picture(rig.rng, *size) for size in ((WIDTH, HEIGHT), (20, HEIGHT), (WIDTH, 5)))
    for pictures in ([good, good], [narrow], [short, good], [good]):
        await until(dut, dut.ready)
        for picture in pictures:
            await push(dut, "pixels", beat_words(picture, profile.lanes), line_gaps(profile, picture.luma.shape[1]))
        await ClockCycles(dut.clk, 3)
    for _ in range(6):
        rig.expected_bytes += rig.model.expose(good, 0)
    reports, expected = await rig.reports()
    fixes = [report for report in reports if report.kind is Kind.FIX]
    assert {(fix.frame, fix.damaged) for fix in fixes} == {(0, False), (2, True), (3, True), (5, False)}
    assert all(fix in expected for fix in fixes if not fix.damaged)
    status = Status.unpack(max(report for report in reports if report.kind is Kind.STATUS).body)
    assert (status.missed, status.damaged) == (2, 2)


@LANES
def test_no_blanking_and_damaged_frames(lanes):
    profile = Profile(32, 16, lanes)
    simulate(Datapath(profile), survives_bad_frames, profile=profile)
