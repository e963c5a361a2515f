"""Pictures as the gateware's pixel stream carries them."""

import numpy as np

from theodolite_sim.picture import Picture, Plane


def pack_beats(picture: Picture, lanes: int) -> Plane:
    """A row of bytes for each beat: the payload of `streams.beats(lanes)`, least significant byte first."""
    height, width = picture.luma.shape
    per_line = -(-width // lanes)

    def by_beat(plane: np.ndarray) -> np.ndarray:
        return np.pad(plane, ((0, 0), (0, per_line * lanes - width))).reshape(len(plane), per_line, lanes)

    def flags(frame_start: bool) -> Plane:
        bits = np.zeros((per_line, lanes + 2), bool)
        bits[:, :lanes] = by_beat(np.ones((1, width), bool))[0]
        bits[0, lanes] = frame_start
        bits[-1, lanes + 1] = True
        return np.packbits(bits, axis=1, bitorder="little")

    marks = np.repeat(flags(False)[None], height, axis=0)
    marks[0] = flags(True)
    planes = [by_beat(np.asarray(plane)) for plane in (picture.luma, *picture.chroma)]
    return np.concatenate([*planes, marks], axis=2).reshape(height * per_line, -1)
