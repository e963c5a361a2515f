"""Runs cocotb benches on Amaranth components, and drives their streams."""

import os
import pickle
import runpy
import tempfile
from collections.abc import Callable, Coroutine, Iterable
from itertools import cycle
from pathlib import Path
from typing import Any

import cocotb
import numpy as np
from amaranth.lib import wiring
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner
from numpy.random import Generator

from theodolite_hdl.export import to_verilog
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.video import streams
from theodolite_sim.beats import pack_beats
from theodolite_sim.picture import Picture

PERIOD_NS = 10
_JOB = "THEODOLITE_BENCH"

Bench = Callable[..., Coroutine[Any, Any, None]]


def simulate(component: wiring.Component, bench: Bench, max_cycles: int = 200_000, **arguments: object) -> None:
    """Run `await bench(dut, **arguments)` under Icarus, with the clock running and reset just released.

    `bench` is a module-level function. The run fails if it raises, or has not returned in `max_cycles`.
    """
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "dut.v").write_text(to_verilog(component, "dut"))
        inputs = [path for path, member, _ in component.signature.flatten(component) if member.flow is wiring.In]
        job = bench.__code__.co_filename, bench.__name__, arguments, ["_".join(map(str, path)) for path in inputs]
        (folder / "job").write_bytes(pickle.dumps(job))
        runner = get_runner("icarus")
        # In SystemVerilog mode, combinational blocks can start undefined.
        runner.build(
            sources=[folder / "dut.v"],
            hdl_toplevel="dut",
            build_dir=folder,
            timescale=("1ns", "1ps"),
            build_args=["-g2005"],
        )
        environment = {_JOB: str(folder / "job"), f"{_JOB}_CYCLES": str(max_cycles)}
        results = runner.test(test_module=__name__, hdl_toplevel="dut", seed=1, extra_env=environment)
        assert get_results(results) == (1, 0), f"the bench {bench.__name__} failed"


@cocotb.test(timeout_time=int(os.environ.get(f"{_JOB}_CYCLES", 0)) * PERIOD_NS, timeout_unit="ns")
async def run_job(dut: Any) -> None:
    file, name, arguments, inputs = pickle.loads(Path(os.environ[_JOB]).read_bytes())
    for port in inputs:
        if hasattr(dut, port):
            dut[port].value = 0
    dut.rst.value = 1
    Clock(dut.clk, PERIOD_NS, unit="ns").start(start_high=False)
    await ClockCycles(dut.clk, 3)
    dut.rst.value = 0
    await runpy.run_path(file)[name](dut, **arguments)


async def pulse(dut: Any, signal: Any) -> None:
    signal.value = 1
    await RisingEdge(dut.clk)
    signal.value = 0


async def until(dut: Any, signal: Any) -> int:
    """Wait for a clock edge at which `signal` is high. Returns the number of edges, that one included."""
    cycles = 0
    while not (cycles and signal.value):
        await RisingEdge(dut.clk)
        cycles += 1
    return cycles


async def push(dut: Any, stream: str, words: Iterable[int], gap: Callable[[], int] = lambda: 0) -> None:
    """Send `words`, honouring `ready` if the stream has one, and idling for `gap()` cycles after each."""
    valid, payload, ready = dut[f"{stream}_valid"], dut[f"{stream}_payload"], getattr(dut, f"{stream}_ready", None)
    for word in words:
        valid.value, payload.value = 1, word
        await (RisingEdge(dut.clk) if ready is None else until(dut, ready))
        valid.value = 0
        if cycles := gap():
            await ClockCycles(dut.clk, cycles)


def line_gaps(profile: Profile, width: int) -> Callable[[], int]:
    """A `gap` for `push` that keeps lines of `width` pixels as close as they may be."""
    per_line = -(-width // profile.lanes)
    gaps = cycle([0] * (per_line - 1) + [max(streams.MIN_LINE_CYCLES - per_line, 0)])
    return lambda: next(gaps)


def collect(dut: Any, stream: str, stall: float = 0.0, rng: Generator | None = None) -> list[int]:
    """A list that fills with the stream's words. Each is left waiting with probability `stall` a cycle."""
    valid, payload, ready = dut[f"{stream}_valid"], dut[f"{stream}_payload"], getattr(dut, f"{stream}_ready", None)
    words: list[int] = []
    chance = rng or np.random.default_rng(0)

    async def watch() -> None:
        while True:
            taking = not stall or chance.random() >= stall
            if ready is not None:
                ready.value = taking
            await RisingEdge(dut.clk)
            if not valid.value:
                await RisingEdge(valid)
            elif taking:
                words.append(int(payload.value))

    cocotb.start_soon(watch())
    return words


async def read_report(dut: Any, source: str = "report") -> bytes:
    """Wait until a report source is pending, start it, and return its body."""
    await until(dut, dut[f"{source}_pending"])
    await pulse(dut, dut[f"{source}_start"])
    valid, byte, done = (dut[f"{source}_{name}"] for name in ("valid", "byte", "done"))
    body = bytearray()
    while True:
        await RisingEdge(dut.clk)
        if valid.value:
            body.append(int(byte.value))
        if done.value:
            return bytes(body)


def word(data: bytes | np.ndarray) -> int:
    """Bytes, least significant first, as the value of a port."""
    return int.from_bytes(bytes(data), "little")


def beat_words(picture: Picture, lanes: int) -> list[int]:
    """A picture as the payloads of `streams.beats`."""
    return [word(beat) for beat in pack_beats(picture, lanes)]


def scan_cycles(picture: Picture, profile: Profile) -> list[tuple[int, int]]:
    """`valid` and payload for each cycle, with lines as close as they may be. An idle cycle shows the next place."""
    words = scan_words(picture, profile)
    per_line, pixel_bits = len(words) // len(picture.luma), _pixel_bits(profile)
    cycles = []
    for n, beat in enumerate(words):
        idle = max(streams.MIN_LINE_CYCLES - per_line, 0) if n % per_line == 0 else 0
        cycles += [(0, beat >> pixel_bits << pixel_bits)] * idle + [(1, beat)]
    return cycles


def _pixel_bits(profile: Profile) -> int:
    return streams.scan(profile).members["payload"].shape["place"].offset


def scan_words(picture: Picture, profile: Profile) -> list[int]:
    """A picture as the payloads of `streams.scan`."""
    beats, height = beat_words(picture, profile.lanes), len(picture.luma)
    per_line, place = len(beats) // height, streams.place(profile)
    pixel_bits = _pixel_bits(profile)
    words = []
    for n, beat in enumerate(beats):
        y, index = divmod(n, per_line)
        ends = {"line_end": index == per_line - 1, "frame_end": n == len(beats) - 1}
        where = place.const({"x": index * profile.lanes, "y": y, **ends}).as_bits()
        words.append(beat % (1 << pixel_bits) | where << pixel_bits)
    return words
