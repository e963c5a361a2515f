"""Routed clocks, by static timing. `python bench/clocks.py [--seeds N] [DESIGN...]` prints them."""

import argparse
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

from amaranth import Cat, ClockDomain, Elaboratable, Module, Signal, Value
from amaranth.build import Platform
from amaranth.lib import io, wiring

from theodolite_boards import ecp5
from theodolite_boards.build import closing_mhz, place, synthesise
from theodolite_boards.catalogue import BOARDS
from theodolite_boards.top import Top
from theodolite_hdl.datapath import Datapath
from theodolite_hdl.parts import delayed
from theodolite_hdl.protocol.profile import Profile

WIDE = Profile(3840, 2160, lanes=8)


class Harness(Elaboratable):
    """Drives each input of the wide datapath from a register of its own, and folds every output onto one pin."""

    def elaborate(self, platform: Platform) -> Module:
        m = Module()
        m.domains.sync = sync = ClockDomain(reset_less=True)
        ecp5.start_clocks(m, platform, {sync: 160_000_000})
        m.submodules.datapath = datapath = Datapath(WIDE)
        m.submodules.button = button = io.Buffer("i", platform.request("button", dir="-"))
        m.submodules.led = led = io.Buffer("o", platform.request("led", dir="-"))
        ports = [(member.flow, Value.cast(value)) for _, member, value in datapath.signature.flatten(datapath)]
        inputs, outputs = (
            Cat(port for flow, port in ports if flow is side and isinstance(port, Signal))
            for side in (wiring.In, wiring.Out)
        )
        # Not a plain shift register, whose stages synthesis could share with the datapath's own delays.
        m.d.sync += inputs.eq(Cat(button.i, inputs) ^ inputs)
        while len(outputs) > 1:
            outputs = delayed(m, Cat(outputs[n : n + 4].xor() for n in range(0, len(outputs), 4)))
        m.d.comb += led.o.eq(outputs)
        return m


def _top(name: str) -> tuple[str, Callable[[], Elaboratable]]:
    return name, lambda: Top(BOARDS[name], None, "uart", BOARDS[name].max_pixel_clock_hz)


DESIGNS = {"wide": ("ulx3s-85f", Harness), "whole": _top("ulx3s-25f"), "lean": _top("icebreaker")}


def routed(design: str, seeds: int = 5, keep: Path | None = None) -> tuple[float, float]:
    """Returns the median clock in MHz, and the share of the FPGA's LUTs."""
    name, make = DESIGNS[design]
    clocks = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = keep or Path(scratch)
        platform = synthesise(BOARDS[name], make(), folder, folder / "build.log")
        for seed in range(1, seeds + 1):
            report = place(BOARDS[name], platform, seed, folder, folder / "build.log")
            closing = closing_mhz(report)
            clocks.append(closing[max(closing)])
            print(f"{design}, seed {seed}: {clocks[-1]:.1f} MHz", flush=True)
    luts = report["utilization"].get("TRELLIS_COMB") or report["utilization"]["ICESTORM_LC"]
    return statistics.median(clocks), luts["used"] / luts["available"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", metavar="DESIGN", default=list(DESIGNS), help=", ".join(DESIGNS))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="an existing folder for the netlist and the log")
    args = parser.parse_args()
    for each in args.designs:
        megahertz, share = routed(each, args.seeds, args.keep)
        print(f"{each}: median {megahertz:.1f} MHz, {share:.0%} of LUTs")
