import numpy as np
import pytest
from cocotb.triggers import ClockCycles, RisingEdge

from theodolite_hdl.divider import Divider
from theodolite_hdl.ram import Counters
from theodolite_hdl.video.histograms import Histograms
from theodolite_sim.bench import pulse, simulate, until

DEPTH = 6


async def take_all(dut, depth=DEPTH):
    counts = []
    await ClockCycles(dut.clk, 3)
    for address in range(depth + Counters.LATENCY):
        dut.take.value, dut.address.value = address < depth, address % depth
        await RisingEdge(dut.clk)
        counts.append(dut.count.value)
    await RisingEdge(dut.clk)
    return [int(count) for count in counts[Counters.LATENCY :]]


async def counts_any_pattern(dut, spread):
    """Few addresses make every distance between equal ones, and so every hazard, common."""
    rng = np.random.default_rng(spread)
    await ClockCycles(dut.clk, DEPTH)
    for _ in range(2):  # the second round starts from what taking left
        addresses, amounts, adds = rng.integers(spread, size=600), rng.integers(8, size=600), rng.random(600) < 0.8
        for step in zip(addresses.tolist(), amounts.tolist(), adds.tolist(), strict=True):
            dut.address.value, dut.amount.value, dut.add.value = step
            await RisingEdge(dut.clk)
        dut.add.value = 0
        assert await take_all(dut) == np.bincount(addresses, amounts * adds, DEPTH).tolist()


@pytest.mark.parametrize("spread", [1, 2, 3, DEPTH])
def test_counters(spread):
    simulate(Counters(DEPTH, 12, amount_width=3), counts_any_pattern, spread=spread)


async def forgets_on_reset(dut, depth):
    await ClockCycles(dut.clk, depth)
    dut.amount.value = 1
    for address in range(depth):
        dut.address.value = address
        await pulse(dut, dut.add)
    await pulse(dut, dut.rst)
    await ClockCycles(dut.clk, depth)
    assert await take_all(dut, depth) == [0] * depth


@pytest.mark.parametrize("depth", [DEPTH, Histograms.DEPTH])
def test_reset_wipes_counters(depth):
    simulate(Counters(depth, 4), forgets_on_reset, depth=depth)


async def divides(dut):
    rng = np.random.default_rng(0)
    for divisor, quotient in [(1, 0), (1, 255), (1023, 255), *rng.integers(1, [1024, 256], (60, 2)).tolist()]:
        dut.divisor.value, dut.dividend.value = divisor, divisor * quotient + int(rng.integers(divisor))
        await pulse(dut, dut.start)
        assert await until(dut, dut.busy) == 1
        await ClockCycles(dut.clk, 8)
        assert (dut.busy.value, dut.quotient.value) == (0, quotient)


def test_divider():
    simulate(Divider(10, 8), divides)
