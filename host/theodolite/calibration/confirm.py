"""Confirms an earlier alignment on one known object: the proving move, and a look at where the object is."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from scipy.optimize import least_squares

from theodolite.calibration.routine import START_S, Finished
from theodolite.errors import InputError
from theodolite.mounts import Pair
from theodolite.mounts.pose import Pose
from theodolite.session.events import Event
from theodolite.session.loop import Loop
from theodolite.session.results import Output, Tracked
from theodolite.sky.chart import Rotation, nearest_turn, stretch

MAX_OFF_DEG = 1.0  # for a mount that keeps its own zero


def prove_and_sight(loop: Loop, patient: bool) -> Tracked:
    """Runs the loop until the mount has been proved, and returns the next frame that shows the object."""
    mount_loop = loop.session.mount_loop
    assert mount_loop
    frames: list[Tracked] = []  # the first, and then the one that is wanted

    def observe(event: Event, output: Output) -> None:
        if fault := mount_loop.pointer.safety.fault:
            raise InputError(fault)
        for tracked in output.frames:
            frames[1:] = [tracked]
            if mount_loop.pose.proved and tracked.rows[0].locked:
                raise Finished
            if not patient and mount_loop.pointer.mode != "proving" and tracked.time_s - frames[0].time_s > START_S:
                raise InputError("nothing was found to confirm on; give a --box round the landmark")

    loop.observers = [observe, *loop.observers]
    with suppress(Finished):
        loop.run()
        raise InputError("the pictures ended before the alignment was confirmed")
    return frames[-1]


def offsets(pose: Pose, time_s: float, pixel: complex, place: complex) -> Pair:
    """Returns what must be added to the axes' angles at that time, for `pixel` to look at `place`."""
    axes, ray = np.array([path.load(time_s) for path in pose.paths]), pose.lens(time_s).ray(pixel)

    def misses(more: Sequence[float]) -> Pair:
        off = Rotation.towards(place).undo(pose.gimbal.rotation(*(axes + more))(ray)) / stretch(0j)
        return off.real, off.imag

    counts_from_zero = pose.station.mount.driver == "steppers"
    start = np.subtract(pose.gimbal.axes(place), axes) if counts_from_zero else np.zeros(2)
    first, second = (nearest_turn(float(each), 0) for each in least_squares(misses, start).x)
    if not counts_from_zero and (off := max(abs(first), abs(second))) > MAX_OFF_DEG:
        raise InputError(
            f"the object is {off:.1f} degrees from where it should be; if it is the right one, calibrate again"
        )
    return first, second
