"""write the gateware as Verilog, with AXI4-Stream ports"""

import argparse
from pathlib import Path

from theodolite.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="VERILOG", help="the file, for the module `theodolite`")
    add("--width", type=int, default=1920, help="of the largest frame (%(default)s)")
    add("--height", type=int, default=1080, help="of the largest frame (%(default)s)")
    add("--lanes", type=int, choices=(1, 2, 4, 8, 16), default=1, help="pixels a clock (%(default)s)")
    add("--paper", action="store_true", help="leave out the feature stages, as more than one lane must")


def run(args: argparse.Namespace) -> None:
    from theodolite_hdl.axi import AxiDatapath
    from theodolite_hdl.export import to_verilog
    from theodolite_hdl.protocol.profile import Profile

    try:
        profile = Profile(args.width, args.height, args.lanes, features=args.lanes == 1 and not args.paper)
    except ValueError as error:
        raise InputError(str(error)) from error
    args.out.write_text(to_verilog(AxiDatapath(profile), "theodolite"), encoding="utf-8")
    print("wrote", args.out)
