"""Options that say where a run's results go."""

import argparse
from dataclasses import fields, replace
from pathlib import Path
from typing import Literal

from theodolite.outputs import CONSOLE_ADDRESS, RECORDINGS, Address, Destinations


def _address(text: str) -> Address:
    host, _, port = text.rpartition(":")
    if not (port.isdecimal() and int(port) < 1 << 16):
        raise argparse.ArgumentTypeError(f"expected HOST:PORT or PORT, not {text!r}")
    return host.strip("[]") or CONSOLE_ADDRESS[0], int(port)


def add_outputs(
    parser: argparse.ArgumentParser, record: Literal["always", "with console", "if asked", "never"] = "if asked"
) -> None:
    """`record` is when there is a recording by default."""
    group = parser.add_argument_group("outputs")
    add = group.add_argument
    add("--out", type=Path, metavar="CSV", help="where to write the track")
    add("--video", type=Path, metavar="MP4", help="write the pictures with the tracker's work drawn on them")
    add("--json", action="store_true", help="print each row as a line of JSON")
    add("--udp", type=_address, metavar="HOST:PORT", help="send each row as a datagram of JSON")
    add("--console", action="store_true", help="serve a page on which to watch and steer")
    text = "where the console listens ({}:{}); beyond loopback it needs a token".format(*CONSOLE_ADDRESS)
    add("--listen", type=_address, metavar="HOST:PORT", help=text)
    parser.set_defaults(records=record)
    if record != "never":
        add("--stats", type=Path, metavar="JSON", help="write link bytes and host time")
        choice = group.add_mutually_exclusive_group()
        default = "" if record == "if asked" else f"; {record}, the default is a new file in {RECORDINGS}/"
        choice.add_argument("--record", type=Path, metavar="MCAP", help=f"record the run{default}")
        if default:
            choice.add_argument("--no-record", dest="records", action="store_const", const="if asked", help="do not")


def outputs_from(args: argparse.Namespace) -> Destinations:
    given = {field.name: getattr(args, field.name) for field in fields(Destinations) if field.name in args}
    console = args.console or bool(args.listen)
    by_default = args.records == "always" or (args.records == "with console" and console)
    return replace(Destinations(**given), console=console, recording=by_default)
