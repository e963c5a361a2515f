"""`theodolite demo`: follow a rocket on the virtual range, and render a clip to try `track` on."""

from contextlib import closing
from pathlib import Path

from theodolite.media.video_writer import VideoWriter
from theodolite.options import Options
from theodolite.outputs import Destinations
from theodolite.run.scenarios import make_scenario
from theodolite.run.simulation import Simulation, simulate
from theodolite_sim.scenes import FPS, HEIGHT, WIDTH, rocket_flight


def demo(out: Path) -> list[Path]:
    """Returns the files written."""
    out.mkdir(parents=True, exist_ok=True)
    table, video, plot, clip = (out / name for name in ("track.csv", "track.mp4", "errors.png", "rocket.mp4"))
    simulate(Simulation(make_scenario("rocket", 0), Options()), Destinations(out=table, video=video), plot)
    with closing(VideoWriter(clip, WIDTH, HEIGHT, FPS)) as writer:
        for number, shot in enumerate(rocket_flight()):
            writer.write(shot.rgb, number / FPS)
    return [table, video, plot, clip]
