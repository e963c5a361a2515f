"""Lays the report out."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template

import numpy as np

from theodolite.errors import InputError
from theodolite.media.table import utc_text
from theodolite.recording.tracks import Track, read_tracks
from theodolite.report.charts import path_chart, time_chart
from theodolite.report.figures import Loss, Series, angle_errors, losses, rate, unwrapped

LISTED_LOSSES = 100


def _has_angles(track: Track) -> bool:
    return "azimuth_deg" in track and "elevation_deg" in track


def _has_truth(track: Track) -> bool:
    return _has_angles(track) and "true_azimuth_deg" in track and "true_elevation_deg" in track


def _path(track: Track) -> dict[str, Series]:
    if _has_angles(track):
        return {"azimuth": unwrapped(track["azimuth_deg"]), "elevation": track["elevation_deg"]}
    return {name: track[name] for name in "xy"} if "x" in track and "y" in track else {}


def _table(rows: Iterable[Sequence[object]], headings: Sequence[str] = ()) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>\n" if cells else ""

    return "<table>\n" + line("th", headings) + "".join(line("td", row) for row in rows) + "</table>"


def _summary(track: Track, lost: Sequence[Loss], unit: str) -> Iterator[tuple[str, str]]:
    times, locked = track["time_s"], track["locked"] != 0
    if "utc" in track:
        yield "Began", utc_text(float(np.nanmin(track["utc"])))
    yield "Frames", f"{len(times)} in {times[-1] - times[0]:.2f} s"
    if not locked.any():
        yield "Locked", "never"
        return
    yield "Locked", f"from {times[locked][0]:.2f} s, then on {locked[locked.argmax() :].mean():.1%} of the frames"
    longest = max((loss.end_s - loss.start_s for loss in lost), default=0)
    yield "Losses", f"{len(lost)}, the longest {longest:.2f} s" if lost else "none"
    if "confidence" in track:
        yield "Mean confidence while locked", f"{track['confidence'][locked].mean():.2f}"
    if _has_angles(track):
        highest = np.nan_to_num(np.where(locked, track["elevation_deg"], np.nan), nan=-np.inf).argmax()
        yield "Highest elevation", f"{track['elevation_deg'][highest]:.3f}° at {times[highest]:.2f} s"
    if path := _path(track):
        across, up = (rate(track, values) for values in path.values())
        speeds = np.nan_to_num(
            np.hypot(across * (np.cos(np.radians(path["elevation"])) if "elevation" in path else 1), up)
        )
        yield "Top rate", f"{speeds.max():.2f} {unit}/s at {times[speeds.argmax()]:.2f} s"
    if _has_truth(track):
        yield "Error from the simulated truth", f"{np.sqrt(np.nanmean(angle_errors(track) ** 2)):.5f}° rms"


def _charts(track: Track, lost: Sequence[Loss], unit: str) -> Iterator[tuple[str, str]]:
    times, path = track["time_s"], _path(track)
    if path:
        across, up = ((f"{name}, {unit}", values) for name, values in path.items())
        yield "Trajectory", path_chart(across, up, track["locked"], downwards="y" in path)
        yield "Position", time_chart(times, unit, path, lost)
        yield "Rates", time_chart(times, f"{unit}/s", {name: rate(track, each) for name, each in path.items()}, lost)
    if "confidence" in track:
        yield "Confidence", time_chart(times, "confidence", {"confidence": track["confidence"]}, lost)
    if _has_angles(track) and "x" in track and "y" in track:
        yield "Place in the picture", time_chart(times, "pixels", {name: track[name] for name in "xy"}, lost)
    if _has_truth(track):
        yield "Error from the simulated truth", time_chart(times, unit, {"error": angle_errors(track)}, lost)


def _section(target: int, track: Track) -> str:
    lost, unit = losses(track), "degrees" if _has_angles(track) else "pixels"
    parts = [f"<h2>Target {target}</h2>", _table(_summary(track, lost, unit)), '<div class="charts">']
    for name, image in _charts(track, lost, unit):
        parts.append(f'<figure><figcaption>{name}</figcaption><img alt="{name}" src="{image}"></figure>')
    parts.append("</div>")
    if lost:
        listed = sorted(sorted(lost, key=lambda loss: -loss.frames)[:LISTED_LOSSES])
        which = f" These are the {len(listed)} longest." if len(listed) < len(lost) else ""
        rows = [
            (f"{start:.2f}", f"{end - start:.2f}", frames, "yes" if regained else "no")
            for start, end, frames, regained in listed
        ]
        parts.append(f"<h3>Losses</h3><p>They are grey in the charts.{which}</p>")
        parts.append(_table(rows, ("From, s", "For, s", "Frames", "Found again")))
    return "\n".join(parts)


def report(path: Path) -> str:
    tracks = read_tracks(path)
    if not any(_path(track) or "confidence" in track for track in tracks.values()):
        raise InputError(f"{path}: has neither x and y, nor azimuth_deg and elevation_deg, for target 0 or 1")
    page = Template((files(__package__) / "page.html").read_text(encoding="utf-8"))
    return page.substitute(title=escape(path.name), targets="\n".join(_section(*each) for each in tracks.items()))
