"""The camera port and the whole device, with a pixel clock that is unrelated to the system's."""

import cocotb
import numpy as np
import pytest
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, FallingEdge

from theodolite.link.decoder import Decoder
from theodolite_hdl.camera import ParallelCamera
from theodolite_hdl.device import Device
from theodolite_hdl.protocol import registers
from theodolite_hdl.protocol.commands import CommandHeader, encode_commit
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.registers import Camera, Settings, Window
from theodolite_hdl.protocol.reports import Kind
from theodolite_sim.bench import collect, simulate, word
from theodolite_sim.model.device import Model
from theodolite_sim.picture import Picture

WIDTH, HEIGHT = 10, 4


def start_pixel_clock(dut, period_ps):
    dut.pixel_rst.value = 0
    Clock(dut.pixel_clk, period_ps, unit="ps").start()


async def play(dut, pins, camera, luma, cb=90, cr=200):
    async def drive(vsync, href, data):
        for byte in data:
            await FallingEdge(dut.pixel_clk)
            pins.value = byte | (href ^ camera.invert_href) << 8 | (vsync ^ camera.invert_vsync) << 9

    await drive(1, 0, [0xEE] * 8)
    await drive(0, 0, [0xEE] * 3)
    for line in luma.tolist():
        pairs = [(y, (cb, cr)[x % 2])[:: -1 if camera.chroma_first else 1] for x, y in enumerate(line)]
        await drive(0, 1, line if camera.mono else [byte for pair in pairs for byte in pair])
        await drive(0, 0, [0xEE])
    await drive(1, 0, [0xEE] * 20)


async def makes_beats(dut, camera, period_ps):
    dut.settings.value = word(camera.pack())
    start_pixel_clock(dut, period_ps)
    await play(dut, dut.pins, camera, np.zeros((0, 0)))
    beats = collect(dut, "o")
    frames = np.random.default_rng(0).integers(256, size=(2, HEIGHT, WIDTH))
    for luma in frames:
        await play(dut, dut.pins, camera, luma)
    beats = np.array(beats).reshape(frames.shape)
    assert (beats & 0xFF == frames).all()
    assert (beats[..., 2:] >> 8 & 0xFFFF == (0x8080 if camera.mono else 90 | 200 << 8)).all()
    assert np.argwhere(beats >> 25 & 1).tolist() == [[0, 0, 0], [1, 0, 0]]
    assert ((beats >> 26 == 1) == (np.arange(WIDTH) == WIDTH - 1)).all()


@pytest.mark.parametrize(
    ("camera", "period_ps"),
    [(Camera(), 41_668), (Camera(chroma_first=1, invert_href=1), 11_302), (Camera(mono=1, invert_vsync=1), 10_374)],
)
def test_camera(camera, period_ps):
    simulate(ParallelCamera(), makes_beats, camera=camera, period_ps=period_ps)


CLOCK_HZ, DIVISOR = 8_000_000, 4


async def reports_a_frame(dut, profile):
    received = bytearray()

    async def listen():
        while True:
            await FallingEdge(dut.tx)
            await ClockCycles(dut.clk, DIVISOR // 2)
            received.append(0)
            for bit in range(8):
                await ClockCycles(dut.clk, DIVISOR)
                received[-1] |= int(dut.tx.value) << bit

    camera, rng = Camera(chroma_first=1), np.random.default_rng(1)
    writes = [
        (registers.SETTINGS_ADDRESS, Settings(WIDTH, HEIGHT).pack()),
        (registers.CAMERA_ADDRESS, camera.pack()),
        (registers.window_address(0), Window(width=WIDTH, height=HEIGHT, fix=1).pack()),
        (registers.table_address(0), rng.bytes(16)),
    ]
    command = encode_commit(CommandHeader(commit=9), writes)
    start_pixel_clock(dut, 23_456)
    cocotb.start_soon(listen())
    for level in [1] * 20 + [bit for byte in command for bit in (0, *(byte >> n & 1 for n in range(8)), 1)]:
        dut.rx.value = level
        await ClockCycles(dut.clk, DIVISOR)
    await ClockCycles(dut.clk, 600)
    model = Model(profile)
    model.send(command)
    expected, starts = [], []
    for luma in rng.integers(16, size=(2, HEIGHT, WIDTH), dtype=np.uint8):
        starts.append(cocotb.utils.get_sim_time("ns") / 10 / CLOCK_HZ)
        await play(dut, dut.camera, camera, luma)
        await ClockCycles(dut.clk, 5000)
        expected += Decoder().feed(model.expose(Picture(luma), 0))
    reports = Decoder().feed(bytes(received))
    assert [report._replace(time_s=0) for report in reports] == expected and expected[-1].kind is Kind.FIX
    assert reports[-1].time_s - reports[0].time_s == pytest.approx(starts[1] - starts[0], abs=2e-6)


def test_from_pins_to_pins():
    profile = Profile(16, 8)
    simulate(Device(profile, CLOCK_HZ, CLOCK_HZ // DIVISOR), reports_a_frame, profile=profile)
