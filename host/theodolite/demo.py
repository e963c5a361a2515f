"""`theodolite demo`: render a rocket, then track it as any clip is tracked."""

from contextlib import closing
from pathlib import Path

from theodolite.media.video_writer import VideoWriter
from theodolite.options import Options
from theodolite.outputs import Destinations
from theodolite.track_command import track_clip
from theodolite_sim.scenes import FPS, HEIGHT, WIDTH, rocket_flight


def demo(out: Path) -> list[Path]:
    """Returns the files written."""
    out.mkdir(parents=True, exist_ok=True)
    clip, table, video = out / "rocket.mp4", out / "track.csv", out / "track.mp4"
    boxes = []
    with closing(VideoWriter(clip, WIDTH, HEIGHT, FPS)) as writer:
        for number, shot in enumerate(rocket_flight()):
            writer.write(shot.rgb, number / FPS)
            boxes.append(shot.box)
    track_clip(clip, boxes[:1], Options(method="gilbert"), Destinations(table, video=video))
    return [clip, table, video]
