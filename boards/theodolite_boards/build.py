"""Makes bitstreams with Yosys and nextpnr."""

import json
import math
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

from amaranth import Elaboratable
from amaranth.build import Platform

from theodolite_boards.board import Board
from theodolite_boards.catalogue import CAMERAS
from theodolite_boards.top import Top, family_of, platform_of

PLACEMENTS = 5  # the routed clock varies by over a tenth from seed to seed


class BuildError(Exception):
    pass


def check_timing(report: dict[str, Any], clocks_hz: Collection[int]) -> None:
    """Each clock in nextpnr's report must be constrained to one of `clocks_hz`, and meet it.

    nextpnr checks a clock that has no constraint at 12 MHz, and passes it.
    """
    unchecked = set(clocks_hz)
    for name, clock in report["fmax"].items():
        match = [hz for hz in clocks_hz if math.isclose(clock["constraint"] * 1e6, hz, rel_tol=1e-3)]
        if not match:
            raise BuildError(f"clock {name} has no constraint of ours: it was checked at {clock['constraint']:g} MHz")
        unchecked.discard(match[0])
        if clock["achieved"] < clock["constraint"]:
            raise BuildError(f"clock {name} misses timing: {clock['achieved']:.1f} of {clock['constraint']:.1f} MHz")
    if unchecked:
        raise BuildError(f"the {min(unchecked) / 1e6:g} MHz clock was not checked")


def closing_mhz(report: dict[str, Any]) -> dict[int, float]:
    """The routed rate of each clock, by its nominal one. Of two domains on one clock, the slower counts."""
    slowest_last = sorted(report["fmax"].values(), key=lambda clock: -clock["achieved"])
    return {round(clock["constraint"]): clock["achieved"] for clock in slowest_last}


def run_tool(tool: str, arguments: str, folder: Path, log: Path) -> None:
    program = shutil.which(f"yowasp-{tool}", path=sysconfig.get_path("scripts"))
    if not program:
        raise BuildError(f"yowasp-{tool} is not installed; run `pip install '.[fpga]'` in the checkout")
    with log.open("a") as output:
        if subprocess.run([program, *arguments.split()], cwd=folder, stdout=output, stderr=output).returncode:
            raise BuildError(f"{tool} failed; see {log}")


def synthesise(board: Board, design: Elaboratable, folder: Path, log: Path) -> Platform:
    """Leave `top.json` and the constraints in `folder`."""
    platform = platform_of(board)
    # The tools are run from here because Amaranth's script needs a shell, and the ULX3S platform a programmer.
    platform.prepare(design, name="top", **family_of(board).SYNTHESIS).extract(folder)
    run_tool("yosys", "top.ys", folder, log)
    return platform


def place(board: Board, platform: Platform, seed: int, folder: Path, log: Path) -> dict[str, Any]:
    """Place and route `top.json`, and return nextpnr's report."""
    tool, arguments = family_of(board).placer(platform, board.clock_hz)
    run_tool(tool, f"{arguments} --json top.json --report report.json --seed {seed} --timing-allow-fail", folder, log)
    return json.loads((folder / "report.json").read_text())


def build(
    board: Board, out: Path, camera: str | None = None, header: str | None = None, link: str = "uart", seed: int = 1
) -> tuple[Path, dict[str, Any]]:
    """Write the bitstream, `report.json` and `build.log` into `out`. Returns the bitstream and the report.

    The pixel clock is checked at `camera`'s fastest mode that the board takes, or else at that of any camera.
    A build that fails leaves only its log; an earlier bitstream and its report stay as they were.
    """
    try:
        top = Top(
            board, header, link, min(CAMERAS[camera] if camera else max(CAMERAS.values()), board.max_pixel_clock_hz)
        )
    except ValueError as error:
        raise BuildError(str(error)) from error
    out.mkdir(parents=True, exist_ok=True)
    log = out / "build.log"
    log.write_text("")
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        folder = Path(scratch)
        platform = synthesise(board, top, folder, log)
        for attempt in range(PLACEMENTS):
            report = place(board, platform, seed + attempt, folder, log)
            if all(clock["achieved"] >= clock["constraint"] for clock in report["fmax"].values()):
                break
        check_timing(report, top.clocks_hz)
        packer, arguments = top.family.PACK
        run_tool(packer, arguments, folder, log)
        for name in (top.family.BITSTREAM, "report.json"):  # make goes by the report
            (folder / name).replace(out / name)
    return out / top.family.BITSTREAM, report
