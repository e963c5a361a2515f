"""`theodolite triangulate`: its inputs, its CSV and its summary."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from theodolite.errors import InputError
from theodolite.media.table import TrackTable, rounded, utc_text
from theodolite.outputs.files import check_outputs
from theodolite.recording.tracks import Track, read_tracks
from theodolite.station import Site, load_station
from theodolite.triangulation.flight import LEAST_STEPS, Flight, triangulate
from theodolite.triangulation.places import Array, Place, geodetic, on_earth, seen_from
from theodolite.triangulation.sights import Sights, clock_offset, directions

AXES = ("east", "north", "up")
PEAK_MARGIN = 3  # rows


def _site(path: Path) -> Site:
    if site := load_station(path).site:
        return site
    raise InputError(f"{path}: has no [site]")


def _places(texts: Sequence[str]) -> tuple[list[Place], Place | None]:
    """Returns the stations' places, and the place on Earth of their origin if they are sites."""
    sites = [_site(Path(text)) for text in texts if Path(text).is_file() or "," not in text]
    if len(sites) == len(texts):
        found = [on_earth(site.latitude_deg, site.longitude_deg, site.height_m) for site in sites]
        return [seen_from(found[0], place) for place in found], found[0]
    if sites:
        raise InputError("give every place as a station file, or every place as EAST,NORTH,UP")
    places = []
    for text in texts:
        try:
            east, north, up = map(float, text.split(","))
        except ValueError:
            east = north = up = math.nan
        if not math.hypot(east, north, up) < 1e8:
            raise InputError(f"{text.strip()!r} is neither a station file nor EAST,NORTH,UP in metres")
        places.append(Place(np.array([east, north, up]), np.eye(3)))
    return places, None


def _locked_angles(path: Path, target: int) -> Track:
    track = read_tracks(path).get(target, {})
    if not {"azimuth_deg", "elevation_deg"} <= track.keys():
        raise InputError(f"{path}: has no azimuth_deg and elevation_deg for target {target}")
    held = (track["locked"] != 0) & ~np.isnan(track["azimuth_deg"] + track["elevation_deg"] + track.get("utc", 0))
    if held.sum() < LEAST_STEPS:
        raise InputError(f"{path}: target {target} is locked in fewer than {LEAST_STEPS} frames")
    return {name: values[held] for name, values in track.items()}


def _peak(flight: Flight, values: Array, sigmas: Array, unit: str) -> dict[str, Any]:
    """`seen` is false if it lies at an end of what two stations saw, so that the true one may be higher."""
    at = int(values.argmax())
    near = slice(max(at - PEAK_MARGIN, 0), at + PEAK_MARGIN + 1)
    steps = np.diff(flight.times[near])
    seen = len(steps) == 2 * PEAK_MARGIN and steps.max() < 2 * steps.min() and flight.stations[near].min() > 1
    return rounded({unit: values[at], f"sigma_{unit}": sigmas[at], "time_s": flight.times[at]}) | {"seen": bool(seen)}


def _text(summary: dict[str, Any]) -> str:
    lines = []
    for name, key, unit in (("apogee", "m", "m"), ("top_speed", "m_s", "m/s")):
        peak = summary[name]
        line = (
            f"{name.replace('_', ' ')}: {peak[key]:.1f} ± {peak[f'sigma_{key}']:.1f} {unit} at {peak['time_s']:.2f} s"
        )
        lines.append(line + ("" if peak["seen"] else ", or more: two stations did not have lock all round it"))
    for each in summary["stations"]:
        shift = f", its clock moved by {each['clock_offset_s']:+.3f} s" if each["clock_offset_s"] else ""
        lines.append(
            f"{each['track']}: residual {each['residual_rms_deg']:.4f}° rms over {each['frames']} frames{shift}"
        )
    return "\n".join(lines)


def triangulate_files(
    stations: Sequence[Sequence[str]],
    out: Path | None,
    target: int,
    alignment_deg: float,
    fit_clocks: bool,
    as_json: bool,
) -> str:
    """Each station is a track and a place. Returns the summary."""
    if len(stations) < 2:
        raise InputError("give two or more stations, each as --station TRACK PLACE")
    if not 0 <= alignment_deg <= 10:
        raise InputError(f"the alignment must be from 0 to 10 degrees, not {alignment_deg:g}")
    paths = [Path(track) for track, _ in stations]
    check_outputs([out] if out else [], [Path(name) for station in stations for name in station])
    places, origin = _places([place for _, place in stations])
    if any(np.linalg.norm(a.position - b.position) < 0.01 for a, b in combinations(places, 2)):
        raise InputError("two of the stations are in the same place")
    tracks = [_locked_angles(path, target) for path in paths]

    # Times are those of the first track.
    epochs = [float(np.median(track["utc"] - track["time_s"])) for track in tracks if "utc" in track]
    shared = len(epochs) == len(tracks)
    sights = []
    for path, place, track in zip(paths, places, tracks, strict=True):
        times, rows = np.unique(track["utc"] - epochs[0] if shared else track["time_s"], return_index=True)
        if len(times) < len(track["time_s"]) / 2:
            raise InputError(f"{path}: its utc column has lost its fractions of a second; delete the column")
        sights.append(
            Sights(place.position, times, directions(place, track["azimuth_deg"], track["elevation_deg"])[rows])
        )
    offsets = [0.0] + [clock_offset(sights[0], each) if fit_clocks or not shared else 0.0 for each in sights[1:]]
    sights = [replace(each, times=each.times + offset) for each, offset in zip(sights, offsets, strict=True)]
    flight = triangulate(sights, math.radians(alignment_deg))

    speeds, heights = np.linalg.norm(flight.velocities, axis=1), flight.positions[:, 2]
    columns = {"time_s": flight.times, **{f"{axis}_m": flight.positions[:, n] for n, axis in enumerate(AXES)}}
    columns |= {f"{axis}_m_s": flight.velocities[:, n] for n, axis in enumerate(AXES)} | {"speed_m_s": speeds}
    columns |= {f"sigma_{axis}_m": flight.position_sigmas[:, n] for n, axis in enumerate(AXES)}
    columns |= {"sigma_speed_m_s": flight.speed_sigmas, "stations": flight.stations}
    residuals = np.degrees(flight.residuals).T
    columns |= {f"residual_{n}_deg": values for n, values in enumerate(residuals)}
    if origin:
        columns |= dict(
            zip(("latitude_deg", "longitude_deg", "height_m"), geodetic(origin, flight.positions), strict=True)
        )
        heights = columns["height_m"] - geodetic(origin, np.zeros((1, 3)))[2]
    if out:
        with out.open("w", newline="", encoding="utf-8") as file:
            TrackTable(file).write(
                rounded(dict(zip(columns, row, strict=True)))
                | ({"utc": utc_text(epochs[0] + row[0])} if shared else {})
                for row in zip(*columns.values(), strict=True)
            )

    summary: dict[str, Any] = {
        "apogee": _peak(flight, heights, flight.position_sigmas[:, 2], "m"),
        "top_speed": _peak(flight, speeds, flight.speed_sigmas, "m_s"),
        "stations": [],
    }
    for path, offset, values in zip(paths, offsets, residuals, strict=True):
        used = values[~np.isnan(values)]
        rms = math.sqrt((used**2).sum() / max(len(used), 1))
        figures = {"track": str(path), "frames": len(used), "residual_rms_deg": rms, "clock_offset_s": offset}
        summary["stations"].append(rounded(figures))
    return json.dumps(summary, indent=2) if as_json else _text(summary)
