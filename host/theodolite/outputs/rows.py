"""Turns a frame's estimates into the rows that every output holds."""

from collections.abc import Callable, Mapping

from theodolite.media.table import ANGLES, COLUMNS, Row, rounded, utc_text
from theodolite.session.results import Tracked
from theodolite.session.setup import Setup

MoreColumns = Callable[[int, int], Mapping[str, float]]  # for a frame and a target


def rows_of(tracked: Tracked, setup: Setup, more: MoreColumns | None = None) -> list[Row]:
    columns, utc = COLUMNS + (ANGLES if setup.pointing else ()), {}
    if tracked.utc_s is not None or setup.live:
        utc["utc"] = None if tracked.utc_s is None else utc_text(tracked.utc_s)
    return [
        rounded(
            {name: getattr(row, name) for name in columns} | dict(more(row.frame, row.target) if more else {}) | utc
        )
        for row in tracked.rows
    ]
