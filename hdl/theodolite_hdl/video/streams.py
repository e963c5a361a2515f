"""The pixel stream, as it comes from a camera and as it passes from stage to stage. Nothing may stall it."""

from amaranth.lib import data, stream

from theodolite_hdl.parts import pushed
from theodolite_hdl.protocol.profile import Profile


def _pixels(lanes: int) -> dict[str, object]:
    plane = data.ArrayLayout(8, lanes)
    return {"luma": plane, "cb": plane, "cr": plane, "present": lanes}


def beats(lanes: int) -> stream.Signature:
    """`lanes` pixels, leftmost in lane 0. Only a line's last beat may have lanes that are not `present`."""
    return pushed(data.StructLayout({**_pixels(lanes), "frame_start": 1, "line_end": 1}))


def place(profile: Profile) -> data.StructLayout:
    """Where a beat lies. `x` is lane 0's column; `frame_end` comes with `line_end`."""
    return data.StructLayout(
        {
            "beat": range(profile.max_beats),
            "x": range(profile.max_width),
            "y": range(profile.max_height),
            "line_end": 1,
            "frame_end": 1,
        }
    )


def scan(profile: Profile) -> stream.Signature:
    """Beats that know their place. Pixels outside the set frame size are not `present`."""
    return pushed(data.StructLayout({**_pixels(profile.lanes), "place": place(profile)}))
