"""write one HTML page of a track's trajectory, rates, confidence and losses"""

import argparse
from pathlib import Path

from theodolite.outputs import RECORDINGS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, nargs="?", metavar="TRACK", help=f"a CSV or a recording (the latest in {RECORDINGS}/)")
    add("--out", type=Path, metavar="HTML", help="by default, a new file beside the track")
    add("--open", action="store_true", help="show it in the browser")


def run(args: argparse.Namespace) -> None:
    import webbrowser

    from theodolite.outputs.files import check_outputs, latest_recording, unused
    from theodolite.report.page import report

    path = args.input or latest_recording()
    page = report(path)
    out = args.out or unused(path.with_suffix(".html"))
    check_outputs([out], [path])
    out.write_text(page, encoding="utf-8", errors="replace")
    print("wrote", out)
    if args.open:
        webbrowser.open(out.absolute().as_uri())
