"""Step and servo timing, ramps, end stops and the watchdog."""

from dataclasses import replace

import cocotb
import numpy as np
import pytest
from cocotb.triggers import ClockCycles, RisingEdge, Timer

from theodolite_hdl.protocol.commands import CRC_BYTES
from theodolite_hdl.protocol.service import DRIVE, MAX_RATE, RAMP_HZ, RATE_BITS, SILENCE_TICK_US, Axes, Drive
from theodolite_hdl.service.motors import Motors
from theodolite_sim.bench import PERIOD_NS, pulse, read_report, simulate

CYCLES_PER_US = 32
FAST = Drive(enable=1, rates=(0, 0), ramps=(0, 0), brakes=(0, 0))


def microseconds():
    return cocotb.utils.get_sim_time("ns") / PERIOD_NS / CYCLES_PER_US


class Rig:
    """The watchdog's clock moves only at `tick`, so that a quarter of a second need not be simulated."""

    def __init__(self, dut):
        self.dut, self.edges = dut, {name: [] for name in ("step0", "step1", "direction0")}
        cocotb.start_soon(self._count_microseconds())
        for port in ("step", "direction"):
            cocotb.start_soon(self._watch(port))

    async def _count_microseconds(self):
        while True:
            await RisingEdge(self.dut.clk)
            await pulse(self.dut, self.dut.microsecond)
            await Timer((CYCLES_PER_US - 1.5) * PERIOD_NS, "ns")

    async def _watch(self, port):
        pins, before = self.dut[f"pins_{port}"], 0
        while True:
            await pins.value_change
            for n in range(2):
                if (int(pins.value) ^ before) >> n & 1:
                    self.edges.setdefault(f"{port}{n}", []).append(microseconds())
            before = int(pins.value)

    async def send(self, drive, intact=True):
        dut = self.dut
        dut.commands_kind.value = DRIVE
        for index, byte in enumerate(drive.pack() + bytes(CRC_BYTES)):
            dut.commands_byte.value, dut.commands_index.value = byte, index
            await pulse(dut, dut.commands_valid)
            await ClockCycles(dut.clk, 2)
        dut.commands_index.value = index + 1
        if intact:
            await pulse(dut, dut.commands_accepted)
        await ClockCycles(dut.clk, 6)

    async def wait(self, us):
        await Timer(us * CYCLES_PER_US * PERIOD_NS, "ns")
        await RisingEdge(self.dut.clk)

    async def tick(self, count=1):
        for half in [SILENCE_TICK_US // 2, 0] * count:
            self.dut.now.value = half
            await ClockCycles(self.dut.clk, 4)

    async def axes(self):
        await pulse(self.dut, self.dut.frame)
        return Axes.unpack(await read_report(self.dut))

    async def moves(self, us=60):
        """The steps that axis 0 makes in that time."""
        before = (await self.axes()).positions[0]
        await self.wait(us)
        return (await self.axes()).positions[0] - before


def hurry(dut, rate):
    """Skip the ramp, which takes a tenth of a second at best."""
    dut.core.axis0.rate.value = rate


async def steps_in_time(dut):
    rig = Rig(dut)
    for rate in (MAX_RATE, -MAX_RATE // 3):
        await rig.send(replace(FAST, rates=(rate, 0)))
        hurry(dut, rate)
        assert await rig.moves(400) == pytest.approx(400 * rate / 2**RATE_BITS, abs=1.5)
    await rig.send(replace(FAST, enable=0, rates=(MAX_RATE, 0)))
    await rig.wait(8)
    assert await rig.moves() == 0 and not dut.pins_enable.value
    edges, turns = np.array(rig.edges["step0"]), np.array(rig.edges["direction0"])
    assert np.allclose(np.diff(edges)[::2], 2) and np.diff(edges).min() >= 2 - 1e-6
    assert len(turns) == 2 and abs(edges[::2, None] - turns).min() >= 0.85, "DIR is steady around each rising edge"
    forward = (edges[::2] < turns[1]).sum()
    assert (await rig.axes()).positions == (forward - (len(edges) // 2 - forward), 0) and not rig.edges["step1"]


async def ramps(dut):
    rig = Rig(dut)
    await rig.send(replace(FAST, rates=(-700, 2 * MAX_RATE - 1), ramps=(2, 0)))
    dut.core.axis1.rate.value = MAX_RATE - 100
    await rig.wait(150)
    assert dut.core.axis0.rate.value.to_signed() == pytest.approx(-150e-6 * RAMP_HZ / 3, abs=3)
    await rig.wait(150)
    assert dut.core.axis0.rate.value.to_signed() == -700
    assert dut.core.axis1.rate.value.to_signed() in (MAX_RATE - 1, MAX_RATE), "a wild rate is held to the limit"


async def stops_when_the_host_is_silent(dut):
    rig, rate = Rig(dut), MAX_RATE // 2
    await rig.send(replace(FAST, rates=(rate, 0), ramps=(999, 0), brakes=(1, 0)))
    hurry(dut, rate)
    await rig.tick(2)
    await rig.wait(50)
    assert dut.core.axis0.rate.value == rate and not (await rig.axes()).silent
    await rig.tick()
    await rig.wait(50)
    assert (
        rate - int(dut.core.axis0.rate.value) == pytest.approx(50e-6 * RAMP_HZ / 2, abs=3) and (await rig.axes()).silent
    )
    await rig.send(replace(FAST, rates=(MAX_RATE, 0), brakes=(0xFFFF, 0)), intact=False)
    await rig.tick(3)
    assert await rig.moves() > 0
    await rig.tick()
    assert await rig.moves() == 0 and dut.pins_enable.value, "at rest by the seventh tick, 229 ms, and still held"


async def backs_off_an_end_stop(dut):
    rig = Rig(dut)

    async def drive(rate):
        await rig.send(replace(FAST, end_stops=1, rates=(rate, 0)))
        hurry(dut, rate)
        return await rig.moves()

    dut.pins_end_stop.value = 1
    assert await drive(MAX_RATE) == await drive(-MAX_RATE) == 0, "open from the start: no way is known to be safe"
    dut.pins_end_stop.value = 0
    await rig.wait(1)
    await rig.tick(2)
    assert await drive(MAX_RATE) > 0
    dut.pins_end_stop.value = 1
    await rig.wait(5)
    assert await rig.moves() == 0 and (await rig.axes()).stopped == (1, 0)
    for bouncing in (1, 0, 1):
        dut.pins_end_stop.value = bouncing
        assert await drive(-MAX_RATE) < 0
    assert await drive(MAX_RATE) == 0


async def pulses_servos(dut):
    rig = Rig(dut)
    dut.core.axis0.position.value, dut.core.axis1.position.value = -1001, 3999
    await rig.send(replace(FAST, servos=1, rates=(0, MAX_RATE)))
    dut.core.axis1.rate.value = MAX_RATE
    dut.core.time.value = 73_990  # just before a period's end
    await rig.wait(2520)
    widths = [np.diff(rig.edges[f"step{n}"]).item() for n in range(2)]
    assert widths == pytest.approx([1500 - 1001 / 4, 2500], abs=0.1), "and it goes no further than its reach"
    skipped = 73_990 - dut.core.time.value.to_signed()
    dut.core.time.value = 73_990
    await rig.wait(10)
    assert rig.edges["step0"][2] - rig.edges["step0"][0] + skipped / 4 == pytest.approx(20_000, abs=0.3)


@pytest.mark.parametrize(
    "bench", [steps_in_time, ramps, stops_when_the_host_is_silent, backs_off_an_end_stop, pulses_servos]
)
def test_motors(bench):
    simulate(Motors(CYCLES_PER_US * 1_000_000), bench)
