"""The options that give a run a mount."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from theodolite.commands.arguments import numbers
from theodolite.errors import InputError

if TYPE_CHECKING:
    from theodolite.tracking.pointing import Pointing


def add_pointing(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--station", type=Path, metavar="TOML", help="the site, camera and mount")
    add("--cue", type=Path, metavar="FILE", help="a table of time, azimuth and elevation, or a TLE, to follow")
    text = "when the target vanishes on its pad, climb as a rocket of this acceleration and distance would"
    add("--launch", type=numbers("G,METRES"), metavar="G,METRES", help=text)
    add("--engage", action="store_true", help="let the mount move from the start, without the console's button")


def pointing_from(args: argparse.Namespace) -> "Pointing | None":
    """Returns None without a station."""
    if not args.station:
        if args.cue or args.launch or args.engage:
            raise InputError("--cue, --launch and --engage need a --station")
        return None
    from theodolite.sky.cues import load_cue, make_cue
    from theodolite.station import load_station
    from theodolite.tracking.pointing import Pointing

    station, cue = load_station(args.station), args.cue and load_cue(args.cue)
    if cue:
        make_cue(cue, station.site)
    if args.launch and not (0 < args.launch[0] <= 1000 and 1 <= args.launch[1] <= 1e6):
        raise InputError("--launch needs an acceleration of up to 1000 g, and a distance of 1 to 1000000 metres")
    return Pointing(station=station, cue=cue, launch=args.launch)
