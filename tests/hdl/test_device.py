"""The camera port and the whole device, with a pixel clock that is unrelated to the system's."""

from itertools import pairwise

import cocotb
import numpy as np
import pytest
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, FallingEdge, First

from theodolite.link.decoder import Decoder
from theodolite_hdl.camera import ParallelCamera
from theodolite_hdl.device import Device
from theodolite_hdl.link.receiver import Receiver
from theodolite_hdl.protocol import registers
from theodolite_hdl.protocol.commands import CommandHeader, encode, encode_commit
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.registers import Panel, Settings, Window
from theodolite_hdl.protocol.reports import Kind
from theodolite_hdl.protocol.service import PAGE_BYTES, CameraPins, Measure, Operation, Reply, Request, Transfer
from theodolite_sim.bench import collect, push, simulate, word
from theodolite_sim.model.device import Model
from theodolite_sim.picture import Picture
from theodolite_sim.pins.rig import I2cSlave
from theodolite_sim.sensors import SENSORS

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
    [
        (CameraPins(), 41_668),
        (CameraPins(chroma_first=1, invert_href=1), 11_302),
        (CameraPins(mono=1, invert_vsync=1), 10_374),
    ],
)
def test_camera(camera, period_ps):
    simulate(ParallelCamera(), makes_beats, camera=camera, period_ps=period_ps)


CLOCK_HZ = 4_000_000
PROFILE, IDENTITY = Profile(16, 8), Reply(board=7, pages=2, link_kb_s=300)


class Host:
    def __init__(self, dut):
        self.dut, self.sent, self.decoder, self.reports = dut, collect(dut, "reports"), Decoder(), []
        dut.scl_level.value = dut.sda_level.value = 1
        start_pixel_clock(dut, 23_456)

    async def send(self, command):
        await push(self.dut, "commands", command, gap=lambda: Receiver.BYTE_CYCLES - 1)

    async def next(self, kind):
        while not any(report.kind is kind for report in self.reports):
            await ClockCycles(self.dut.clk, 50)
            self.reports += self.decoder.feed(bytes(self.sent))
            self.sent.clear()
        return self.reports.pop([report.kind for report in self.reports].index(kind))

    async def ask(self, operation, flags=0, data=0):
        await self.send(encode(Request(operation=operation, tag=21, flags=flags, data=data).pack()))
        if operation is Operation.PAGE:
            return (await self.next(Kind.PREVIEW)).body
        reply = Reply.unpack((await self.next(Kind.REPLY)).body)
        assert (reply.operation, reply.tag, reply.board, reply.max_width, reply.clock_mhz) == (operation, 21, 7, 16, 4)
        return reply


def microseconds():
    return cocotb.utils.get_sim_time("ns") / 10 / CLOCK_HZ * 1e6


async def reports_frames_and_a_preview(dut):
    host, camera, rng = Host(dut), CameraPins(chroma_first=1, awake=1), np.random.default_rng(1)
    writes = [
        (registers.SETTINGS_ADDRESS, Settings(WIDTH, HEIGHT).pack()),
        (registers.PANEL_ADDRESS, Panel(preview_step=3, locked=1).pack()),
        (registers.window_address(0), Window(width=WIDTH, height=HEIGHT, fix=1).pack()),
        (registers.table_address(0), rng.bytes(16)),
    ]
    command, model = encode_commit(CommandHeader(commit=9), writes), Model(PROFILE)
    assert not dut.awake.value and not dut.lamps.value
    assert (await host.ask(Operation.CAMERA, word(camera.pack()))).awake and dut.awake.value and not dut.released.value
    model.send(command)
    await host.send(command)
    await ClockCycles(dut.clk, 400)
    times = []
    for luma in rng.integers(16, size=(2, HEIGHT, WIDTH), dtype=np.uint8):
        start = microseconds()
        await play(dut, dut.camera, camera, luma)
        reports = [await host.next(kind) for kind in (Kind.STATUS, Kind.FIX)]
        assert [each._replace(time_s=0) for each in reports] == Decoder().feed(model.expose(Picture(luma), 0))
        times.append(reports[0].time_s * 1e6 - start)
    assert times[0] == pytest.approx(times[1], abs=2) and dut.lamps.value == 0b0111
    page = await host.ask(Operation.PAGE)
    assert page[:9] == bytes(1) + luma[::3, ::3].tobytes() and len(page) == 1 + PAGE_BYTES
    assert (await host.ask(Operation.PAGE, 1))[0] == 1


def test_frames_and_preview():
    simulate(Device(PROFILE, CLOCK_HZ, IDENTITY), reports_frames_and_a_preview)


async def tells_the_time_and_measures_the_port(dut):
    host, camera = Host(dut), CameraPins(invert_vsync=1)
    await host.ask(Operation.CAMERA, word(camera.pack()))
    await ClockCycles(dut.clk, 77)
    dut.pulse.value, pulse_time = 1, microseconds()
    request = encode(Request().pack())
    await host.send(request[:-1])
    asked = microseconds()
    await host.send(request[-1:])
    reply = Reply.unpack((await host.next(Kind.REPLY)).body)
    assert reply.data == pytest.approx(asked, abs=2) and reply.pulse == pytest.approx(pulse_time, abs=1)

    for measure, expected in ((Measure.BYTES, 2 * WIDTH), (Measure.LINES, HEIGHT), (Measure.CLOCKS, 10_240 / 23.456)):
        await play(dut, dut.camera, camera, np.zeros((0, 0)))
        assert not (await host.ask(Operation.MEASURE, measure)).measured or measure is Measure.CLOCKS
        for _ in range(2):
            await play(dut, dut.camera, camera, np.zeros((HEIGHT, WIDTH), int))
        await ClockCycles(dut.clk, 1500)
        reply = await host.ask(Operation.CLOCK)
        assert reply.measured and reply.meter == pytest.approx(expected, abs=0.9) and reply.levels == 0b1101


def test_clock_pulse_and_meter():
    simulate(Device(PROFILE, CLOCK_HZ, IDENTITY), tells_the_time_and_measures_the_port)


async def talks_to_a_sensor(dut):
    host, sensor, edges = Host(dut), SENSORS["mt9v034"](None), []
    sensor.pins(1, 0)

    async def bus():
        slave = I2cSlave(sensor)
        while True:
            await First(dut.scl_low.value_change, dut.sda_low.value_change)
            edges.append((microseconds(), int(dut.scl_low.value)))
            slave.see(not dut.scl_low.value, not dut.sda_low.value and slave.releases)
            dut.scl_level.value, dut.sda_level.value = not dut.scl_low.value, not dut.sda_low.value and slave.releases

    async def transfer(*data, **flags):
        flags = word(Transfer(len(data) - 1, **flags).pack())
        return await host.ask(Operation.TRANSFER, flags, int.from_bytes(bytes(data).ljust(4, b"\0")))

    cocotb.start_soon(bus())
    address = sensor.address << 1
    assert (await transfer(address + 2)).unanswered
    assert not (await transfer(address, 0x0B, 0x12, 0x34)).unanswered and sensor.registers == {0x0B: 0x1234}
    for register, value, stop in ((0, 0x1324, 0), (0x0B, 0x1234, 1)):
        await transfer(address, register, stop=stop)
        reply = await transfer(address + 1, 0xFF, 0xFF, read=1)
        assert (reply.data & 0xFFFF, reply.unanswered, reply.scl, reply.sda) == (value, 0, 1, 1)
    clock_edges = [time for (_, was), (time, low) in pairwise(edges) if low != was]
    assert min(np.diff(clock_edges)) == pytest.approx(5), "100 kHz"

    first, second = (encode(Request(operation=Operation.TRANSFER, tag=tag).pack()) for tag in (1, 2))
    await host.send(first + second)
    assert Reply.unpack((await host.next(Kind.REPLY)).body).tag == 1
    await host.send(first[:4] + b"?" + first[5:])
    await ClockCycles(dut.clk, 1500)
    await host.ask(Operation.CLOCK)  # neither the hasty request nor the corrupt one is answered


def test_the_sensor_bus():
    simulate(Device(PROFILE, CLOCK_HZ, IDENTITY), talks_to_a_sensor)
