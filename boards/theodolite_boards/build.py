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

from amaranth_boards import ulx3s as platforms

from theodolite_boards import ulx3s
from theodolite_boards.catalogue import BOARDS, CAMERAS
from theodolite_hdl.protocol.profile import PROFILES

RESULTS = ("report.json", "top.bit")
PLACEMENTS = 5  # the routed clock varies by over a tenth from seed to seed


class BuildError(Exception):
    pass


def check_timing(report: dict[str, Any], clocks_hz: Collection[int]) -> None:
    """Each clock in nextpnr's report must be constrained to one of `clocks_hz`, and meet it.

    nextpnr checks a clock that has no constraint at 12 MHz, and passes it.
    """
    unmatched = list(clocks_hz)
    for name, clock in report["fmax"].items():
        match = [hz for hz in unmatched if math.isclose(clock["constraint"] * 1e6, hz, rel_tol=1e-3)]
        if not match:
            raise BuildError(f"clock {name} has no constraint of ours: it was checked at {clock['constraint']:g} MHz")
        unmatched.remove(match[0])
        if clock["achieved"] < clock["constraint"]:
            raise BuildError(f"clock {name} misses timing: {clock['achieved']:.1f} of {clock['constraint']:.1f} MHz")
    if unmatched:
        raise BuildError(f"the {unmatched[0] / 1e6:g} MHz clock was not checked")


def _run(tool: str, arguments: str, folder: Path, log: Path) -> None:
    program = shutil.which(f"yowasp-{tool}", path=sysconfig.get_path("scripts"))
    if not program:
        raise BuildError(f"yowasp-{tool} is not installed; run `pip install '.[fpga]'` in the checkout")
    with log.open("a") as output:
        if subprocess.run([program, *arguments.split()], cwd=folder, stdout=output, stderr=output).returncode:
            raise BuildError(f"{tool} failed; see {log}")


def build(board: str, camera: str, out: Path, seed: int = 1) -> dict[str, Any]:
    """Write `top.bit`, `report.json` and `build.log` into `out`, and return the report.

    A build that fails leaves only its log; an earlier bitstream and its report stay as they were.
    """
    out.mkdir(parents=True, exist_ok=True)
    log = out / "build.log"
    log.write_text("")
    platform = getattr(platforms, BOARDS[board].platform)()
    top = ulx3s.Top(PROFILES[BOARDS[board].profile], CAMERAS[camera])
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        folder = Path(scratch)
        # The tools are run from here because Amaranth's script needs a shell, and this platform a programmer.
        # Wide LUTs would cost more cells than they save in delay.
        platform.prepare(top, name="top", synth_opts="-nowidelut").extract(folder)
        _run("yosys", "top.ys", folder, log)
        chip = f"--{platform.device.removeprefix('LFE5U-').removesuffix('F')}k --package CABGA381 --speed 6"
        files = "--json top.json --lpf top.lpf --textcfg top.config --report report.json"
        for attempt in range(PLACEMENTS):
            _run("nextpnr-ecp5", f"{chip} {files} --seed {seed + attempt} --timing-allow-fail", folder, log)
            report = json.loads((folder / "report.json").read_text())
            if all(clock["achieved"] >= clock["constraint"] for clock in report["fmax"].values()):
                break
        check_timing(report, top.clocks_hz)
        _run("ecppack", "--compress --input top.config --bit top.bit", folder, log)
        for name in RESULTS:
            (folder / name).replace(out / name)
    return report
