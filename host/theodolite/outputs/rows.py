"""Turns a frame's estimates into the rows that every output holds."""

from collections.abc import Callable, Mapping

from theodolite.media.table import ANGLES, COLUMNS, Row, rounded, utc_text
from theodolite.session.results import Tracked
from theodolite.session.setup import Setup

MoreColumns = Callable[[int, int], Mapping[str, float]]  # for a frame and a target


def rows_of(tracked: Tracked, setup: Setup, more: MoreColumns | None = None) -> list[Row]:
    columns = COLUMNS + (ANGLES if setup.pointing else ())
    utcs: list[Row] = [{"utc": utc_text(utc_s)} for utc_s in tracked.exposed_utc_s]
    utcs = utcs or [{"utc": None} if setup.live else {}] * len(tracked.rows)
    return [
        rounded(
            {name: getattr(row, name) for name in columns} | dict(more(row.frame, row.target) if more else {}) | utc
        )
        for row, utc in zip(tracked.rows, utcs, strict=True)
    ]
