"""Tells whether a mount has kept its power, and so its alignment, since an earlier time."""

from theodolite.sky.chart import nearest_turn
from theodolite.station import PowerUp

CLOCK_WRAP_S = 2**32 / 1e6
CLOCK_SLACK_S, CLOCK_DRIFT = 0.2, 200e-6
MAX_AGE_S = 24 * 3600.0  # after this, a board's clock may have drifted too far to tell
UNMOVED_DEG = 0.05


def clock_ran_on(elapsed_s: float, earlier_us: int, later_us: int) -> bool:
    """Whether a board's microsecond counter has counted all of `elapsed_s`. It starts again at each reset."""
    gained_s = ((later_us - earlier_us) / 1e6 - elapsed_s + CLOCK_WRAP_S / 2) % CLOCK_WRAP_S - CLOCK_WRAP_S / 2
    return abs(gained_s) < CLOCK_SLACK_S + CLOCK_DRIFT * elapsed_s


def same_power_up(earlier: PowerUp, later: PowerUp) -> bool:
    """A mount with its own controller does not show its clock, so it must still read what it did."""
    elapsed_s = later.utc_s - earlier.utc_s
    if not 0 <= elapsed_s < MAX_AGE_S:
        return False
    if earlier.clock_us is not None and later.clock_us is not None:
        return clock_ran_on(elapsed_s, earlier.clock_us, later.clock_us)
    if earlier.axes_deg is None or later.axes_deg is None:
        return False
    moves = (nearest_turn(now - then, 0) for then, now in zip(earlier.axes_deg, later.axes_deg, strict=True))
    return max(map(abs, moves)) < UNMOVED_DEG
