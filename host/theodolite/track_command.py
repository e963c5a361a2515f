"""`theodolite track`: a run, and the files that it leaves."""

import json
import os
from collections.abc import Sequence
from contextlib import ExitStack, closing
from itertools import chain, combinations
from pathlib import Path

from tqdm import tqdm

from theodolite.errors import InputError
from theodolite.media.clips import Clip
from theodolite.media.table import TrackTable
from theodolite.media.video_writer import VideoWriter
from theodolite.offline import Run
from theodolite.options import Options


def _same_file(one: Path, other: Path) -> bool:
    return one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()


def _check_outputs(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """All of them, before any is opened: one bad name must not cost the others their old contents."""
    for output in outputs:
        if output.is_dir():
            raise InputError(f"{output}: is a folder")
        if not output.parent.is_dir():
            raise InputError(f"{output}: its folder does not exist")
        if not os.access(output if output.exists() else output.parent, os.W_OK):
            raise InputError(f"{output}: cannot be written")
        if output.exists() and any(_same_file(output, path) for path in inputs):
            raise InputError(f"{output}: is the input, which would be overwritten")
    for one, other in combinations(outputs, 2):
        if _same_file(one, other):
            raise InputError(f"{other}: is named for two outputs")


def track_to_files(
    source: Path,
    targets: Sequence[Sequence[float]],
    options: Options,
    out: Path,
    stats: Path | None = None,
    video: Path | None = None,
) -> None:
    """However the run ends, the files hold all that was tracked."""
    clip = Clip(source, options.fps)
    _check_outputs(
        [path for path in (out, stats, video) if path],
        clip.files + ([Path(options.template)] if options.template else []),
    )
    with ExitStack() as stack:
        frames = stack.enter_context(closing(clip.frames()))
        first = next(frames)
        run = Run(first.width, first.height, targets, options)
        writer = video and stack.enter_context(closing(VideoWriter(video, first.width, first.height, clip.fps)))
        table = None
        progress = tqdm(chain([first], frames), total=clip.length, unit=" frames", disable=None, leave=False)
        for frame in stack.enter_context(progress):
            estimates = run.step_frame(frame)
            if table is None:
                table = TrackTable(stack.enter_context(out.open("w", newline="", encoding="utf-8")))
                if stats:
                    stack.callback(lambda: stats.write_text(json.dumps(run.stats.summary(), indent=2) + "\n"))
            table.write(estimates)
            if writer:
                writer.write(run.annotate(frame.rgb()), frame.time_s)
