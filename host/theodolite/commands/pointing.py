"""The options that give a run a mount."""

import argparse
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from theodolite.errors import InputError

if TYPE_CHECKING:
    from theodolite.sky.flight_table import FlightTable
    from theodolite.tracking.pointing import LaunchCue, Pointing


def _launch(text: str) -> tuple[float | Path, float]:
    rocket, _, distance = text.rpartition(",")
    with suppress(ValueError):
        if rocket:
            with suppress(ValueError):
                return float(rocket), float(distance)
            return Path(rocket), float(distance)
    raise argparse.ArgumentTypeError(f"expected G,METRES or FILE,METRES, not {text!r}")


def flight_from(path: Path) -> FlightTable:
    """Reads a flight table, and says what it was taken to mean, so that a wrong unit shows."""
    from theodolite.outputs.failures import say
    from theodolite.sky.flight_table import load_flight

    flight = load_flight(path)
    say(f"{path}: {flight.summary()}")
    return flight


def _launch_cue(rocket: float | Path, distance_m: float) -> LaunchCue:
    from theodolite.tracking.pointing import LaunchCue

    acceleration_g = flight_from(rocket).acceleration_g if isinstance(rocket, Path) else rocket
    if not (0 < acceleration_g <= 1000 and 1 <= distance_m <= 1e6):
        raise InputError("--launch needs an acceleration of up to 1000 g, and a distance of 1 to 1000000 metres")
    return LaunchCue(acceleration_g, distance_m)


def add_pointing(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--station", type=Path, metavar="TOML", help="the site, camera and mount")
    add("--cue", type=Path, metavar="FILE", help="a table of time, azimuth and elevation, or a TLE, to follow")
    text = "when the target vanishes on its pad, climb as a rocket would, from its g or its flight table"
    add("--launch", type=_launch, metavar="G|FILE,METRES", help=text)
    add("--engage", action="store_true", help="let the mount move from the start, without the console's button")
    text = "vouch that the mount reads as it did when it was aligned, as when it has been powered on its marks"
    add("--aligned", action="store_true", help=text)


def pointing_from(args: argparse.Namespace) -> Pointing | None:
    """Returns None without a station."""
    if not args.station:
        if args.cue or args.launch or args.engage or args.aligned:
            raise InputError("--cue, --launch, --engage and --aligned need a --station")
        return None
    from theodolite.sky.cues import load_cue, make_cue
    from theodolite.station import load_station
    from theodolite.tracking.pointing import Pointing

    station, cue = load_station(args.station), args.cue and load_cue(args.cue)
    if cue:
        make_cue(cue, station.site)
    return Pointing(station=station, cue=cue, launch=args.launch and _launch_cue(*args.launch), aligned=args.aligned)
