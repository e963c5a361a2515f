"""The pixel stream, as it comes from a camera and as it passes from stage to stage. Nothing may stall it."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream

from theodolite_hdl.parts import pushed
from theodolite_hdl.protocol.profile import Profile

MIN_LINE_CYCLES = 8  # from one line's start to the next: a RAM's word must be written before that line reads it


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
            "x": range(profile.max_width),
            "y": range(profile.max_height),
            "line_end": 1,
            "frame_end": 1,
        }
    )


def locate(m: Module, profile: Profile, valid: Value, line_end: Value, frame_end: Value) -> data.View:
    """Counts beats into their places, which is cheaper than delaying those. Between beats it gives the next place."""
    located = Signal(place(profile))
    beat, y = Signal(range(profile.max_beats)), Signal.like(located.y)
    with m.If(valid):
        m.d.sync += beat.eq(Mux(line_end, 0, beat + 1))
        with m.If(line_end):
            m.d.sync += y.eq(Mux(frame_end, 0, y + 1))
    m.d.comb += [
        located.x.eq(Cat(Const(0, profile.lane_bits), beat)),
        located.y.eq(y),
        located.line_end.eq(line_end),
        located.frame_end.eq(frame_end),
    ]
    return located


def scan(profile: Profile) -> stream.Signature:
    """Beats that know their place. Pixels outside the set frame size are not `present`."""
    return pushed(data.StructLayout({**_pixels(profile.lanes), "place": place(profile)}))
