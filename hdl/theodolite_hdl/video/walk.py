"""What the two readers of the projections share."""

from amaranth import Array, Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.link.source import REPORT_SOURCE, Serialiser, hold_pending
from theodolite_hdl.parts import delayed
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.registers import WINDOWS
from theodolite_hdl.video.projections import Projections, cursor_signature


def reader_signature(profile: Profile) -> dict[str, wiring.Member]:
    """A reader makes a report of each finished window that is enabled."""
    return {
        "enable": In(WINDOWS),
        "cursors": In(cursor_signature(profile)).array(WINDOWS),
        "reports": Out(REPORT_SOURCE).array(WINDOWS),
    }


class Walk:
    """Joins `reader` and its `out` to the window whose report has `started`, until the reader is `done`.

    The reader sets `rows` and `position` and pulses `fetch`; the entry is there once `ready`.
    """

    def __init__(self, m: Module, reader: wiring.Component, out: Serialiser) -> None:
        self._cursors, self._window = reader.cursors, Signal(range(WINDOWS))
        self.rows, self.fetch, self.done = Signal(name="rows"), Signal(name="fetch"), Signal(name="done")
        self.position = Signal.like(reader.cursors[0].position)
        self.started = delayed(m, Cat(report.start for report in reader.reports).any())
        for n, (cursor, report) in enumerate(zip(reader.cursors, reader.reports, strict=True)):
            hold_pending(m, report, cursor.finished & reader.enable[n])
            with m.If(report.start):
                m.d.sync += self._window.eq(n)
            chosen = self._window == n
            m.d.comb += [
                cursor.rows.eq(self.rows),
                cursor.position.eq(self.position),
                cursor.fetch.eq(self.fetch & chosen),
                cursor.release.eq(self.done & chosen),
                report.valid.eq(out.valid & chosen),
                report.byte.eq(out.byte),
                report.done.eq(self.done & chosen),
            ]
        landed = Signal(init=1)
        m.d.sync += landed.eq(~self.fetch & (landed | delayed(m, self.fetch, Projections.FETCH_LATENCY - 1)))
        self.ready = landed & ~self.fetch

    def chosen(self, port: str) -> Value:
        return Value.cast(Array(getattr(cursor, port) for cursor in self._cursors)[self._window])
