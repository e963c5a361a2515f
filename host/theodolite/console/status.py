"""What the page shows, in a form that JSON can hold."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from theodolite.link.bodies import decode_counts
from theodolite.media.frames import Plane
from theodolite.media.table import rounded
from theodolite.outputs.frame_view import FrameView, to_jpeg
from theodolite.session.core import Session
from theodolite_hdl.protocol.registers import Features, Label
from theodolite_hdl.protocol.reports import Kind

PICTURE_SIDE, PICTURE_QUALITY = 1280, 85
BINS = 64


def session_status(session: Session, health: Mapping[str, Any]) -> dict[str, Any]:
    """Describes the session for the page. Only the loop's thread may call this."""
    loop, exposure, latest, frame_s = session.mount_loop, session.exposure, session.latest, session.tracker.frame_s
    counts = {"frames_a_second": 1 / frame_s if frame_s else None, **session.counts(), **health}
    mount = None
    if loop:
        safety = loop.pointer.safety
        azimuth, elevation = loop.sky.boresight(latest.time_s) if latest else (None, None)
        mount = rounded({"azimuth_deg": azimuth, "elevation_deg": elevation, "field_deg": float(loop.pose.field_deg)})
        mount |= {"engaged": bool(safety.engaged), "mode": loop.pointer.mode, "fault": safety.fault}
        mount["jog_deg_s"] = float(loop.pointer.jog_deg_s)
        if session.setup.pointing and session.setup.pointing.launch:
            following = safety.engaged and loop.pointer.mode != "jogging"
            mount["armed"] = bool(following and loop.sky.launch_armed(session.tracker.tracks.get(0)))
    return {
        "health": rounded(counts),
        "mount": mount,
        "picked": list(session.tracker.tracks),  # known before the next frame's rows are
        "can_search": not session.tracker.seeking,
        "searching": session.tracker.finder is not None,
        "exposure": exposure and {"ms": 1e3 * exposure.exposure_s, "gain": exposure.gain, "auto": exposure.automatic},
    }


def _histograms(view: FrameView, image: Plane) -> dict[str, list[int]]:
    """Returns grey-level histograms: the device's, or failing that, ones counted in the picture around target 0."""
    tracked = view.tracked
    for report in tracked.reports:
        current = report.kind is Kind.HISTOGRAMS and report.frame == tracked.frame
        if current and tracked.programs[report.window].features == Features():
            counts = decode_counts(report.body).reshape(len(Label), BINS, -1).sum(axis=2)
            return {label.name.lower(): counts[label].tolist() for label in Label}

    def count(area: Plane) -> np.ndarray:
        grey = cv2.cvtColor(area, cv2.COLOR_RGB2GRAY) if area.size else np.zeros(0, np.uint8)
        return np.bincount(grey.ravel() // (256 // BINS), minlength=BINS)

    row = view.rows[0]
    if row["x"] is None:
        return {"background": count(image[::4, ::4]).tolist()}

    def about(reach: float) -> Plane:
        (top, bottom), (left, right) = (
            [max(round(row[centre] + side * reach * (row[size] + 1)), 0) for side in (-1, 1)]
            for centre, size in (("y", "height"), ("x", "width"))
        )
        return image[top:bottom, left:right]

    target = count(about(0.5))
    return {"background": (count(about(1.5)) - target).tolist(), "target": target.tolist()}


def render(view: FrameView) -> tuple[dict[str, Any], bytes]:
    """Returns a frame's description for the page, and its picture as a JPEG."""
    image = view.backdrop()
    about = {
        "frame": view.frame_seen,
        "width": view.width,
        "height": view.height,
        "targets": [row for row in view.rows if row["x"] is not None],
        "preview": bool(view.preview),
        "rotation_deg": float(view.tracked.rows[0].rotation_deg),
        "histograms": _histograms(view, image),
    }
    return about, to_jpeg(view.draw(image), PICTURE_SIDE, PICTURE_QUALITY)
