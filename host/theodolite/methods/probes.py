"""Places probes within the link's budget, and reads positions between their squares."""

from theodolite.methods.base import Situation
from theodolite.methods.windows import velocity_registers
from theodolite.motion.bounds import clamp
from theodolite_hdl.protocol.profile import MAX_SIDE
from theodolite_hdl.protocol.registers import MAX_STEP, WINDOWS, Settings, Window
from theodolite_hdl.protocol.reports import (
    BULK_PAYLOAD,
    MAX_PEAKS,
    PACKET_OVERHEAD,
    Grid,
    Kind,
    Peak,
    Stamp,
    Status,
    wire_bytes,
)

MIN_CELL_CREDIT = 600  # a smaller thumbnail shows too little, so it is better to skip frames
_URGENT_BYTES = wire_bytes(Kind.STATUS, Status.length()) + WINDOWS * wire_bytes(
    Kind.PEAKS, Grid.length() + MAX_PEAKS * Peak.length()
)


def cell_bytes(windows: float, credit: int = Settings.credit) -> int:
    """Returns the most that a cells report may hold, if it is to be sent every frame on so many windows' share."""
    packets = int(max(credit - _URGENT_BYTES, MIN_CELL_CREDIT) * windows / WINDOWS) // (BULK_PAYLOAD + PACKET_OVERHEAD)
    return packets * BULK_PAYLOAD - Stamp.length() - Grid.length()


def step_near(pixels: float) -> int:
    return round(clamp(pixels, 1, MAX_STEP))


def rectangle(centre: complex, columns: int, rows: int, step: int) -> tuple[int, int, int, int, int]:
    """The fields of a `Probe` of so many squares about `centre`."""
    width, height = min(columns * step, MAX_SIDE), min(rows * step, MAX_SIDE)
    x, y = (round(clamp(edge, 0, MAX_SIDE)) for edge in (centre.real - width / 2, centre.imag - height / 2))
    return x, y, width, height, step


def carrier(situation: Situation) -> Window:
    """Returns a window that measures nothing itself, and only moves its probes."""
    vx, vy = velocity_registers(situation)
    return Window(vx=vx, vy=vy)


def vertex(before: float, at: float, after: float) -> float:
    """Where the parabola through three even samples is highest, from -1 to 1."""
    bend = 2 * at - before - after
    return clamp((after - before) / (2 * bend), -1, 1) if bend > 1e-6 else float(after > before) - float(after < before)
