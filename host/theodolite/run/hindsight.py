"""Brings a pick up to date, by tracking it from the picture that the operator saw through the pictures since."""

from collections import deque
from contextlib import suppress
from dataclasses import replace

from theodolite.errors import InputError
from theodolite.options import Options
from theodolite.outputs.frame_view import FrameView
from theodolite.run.library import Run
from theodolite.session.events import Action
from theodolite.tracking.track import Estimate
from theodolite_hdl.protocol.commands import COMMAND_DELAY
from theodolite_sim.picture import Picture

MEMORY_S, MEMORY_BYTES = 5.0, 256 << 20
LEAD_FRAMES = COMMAND_DELAY + 2  # from the newest picture to the first that a pick made now can be looked for in
STRIDE_FRAMES = 5  # over which the speed is taken
JITTER_PIXELS = 2.0  # a smaller shift is noise, which would only move a good pick off a thin target
MAX_ROUNDS = 4  # of catching up, as pictures go on coming


class Hindsight:
    """The loop calls `keep`, and another thread `carry`."""

    def __init__(self) -> None:
        self._kept: deque[tuple[int, float, Picture]] = deque()

    def keep(self, view: FrameView) -> None:
        if view.picture:
            kept, (frame, time_s) = self._kept, view.tracked[:2]
            kept.append((frame, time_s, Picture(view.picture.luma)))
            while kept[0][1] < time_s - MEMORY_S or len(kept) * view.picture.luma.size > MEMORY_BYTES:
                kept.popleft()

    def _follow(self, pick: Action) -> list[Estimate]:
        kept = [each for each in self._kept.copy() if pick.frame is not None and each[0] >= pick.frame]
        if len(kept) < 2 or kept[0][0] != pick.frame:
            return []
        height, width = kept[0][2].luma.shape
        run, rows = Run(width, height, [pick.values], Options()), list[Estimate]()
        for _ in range(MAX_ROUNDS):
            rows += [replace(run.step(picture, time_s)[0], frame=frame) for frame, time_s, picture in kept]
            kept = [each for each in self._kept.copy() if each[0] > rows[-1].frame]
        return rows

    def carry(self, pick: Action) -> Action:
        """Returns the pick as of now. It is unchanged if its picture is not kept, or its object was not held."""
        with suppress(InputError):  # the session will say what is wrong with it
            rows = self._follow(pick)
            if rows and rows[-1].locked:
                first, earlier, last = rows[0], rows[-STRIDE_FRAMES:][0], rows[-1]
                shift = complex(last.x - first.x, last.y - first.y)
                shift += complex(last.x - earlier.x, last.y - earlier.y) * LEAD_FRAMES / (last.frame - earlier.frame)
                if abs(shift) < JITTER_PIXELS:
                    shift = 0j
                x, y, *size = pick.values
                return replace(pick, values=(x + shift.real, y + shift.imag, *size), frame=last.frame)
        return pick
