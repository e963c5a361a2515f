"""The projection accumulation module."""

from amaranth import Array, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.parts import delayed, pipelined_sum, pushed, sum_latency
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.ram import Counters, Ram
from theodolite_hdl.video import streams


def entry_layout(profile: Profile) -> data.StructLayout:
    """A column or a row: its number, its projected pixels and, for a row, the sum of their column numbers."""
    side = max(profile.max_width, profile.max_height)
    sum_x = range(profile.max_width * (profile.max_width - 1) // 2 + 1)
    return data.StructLayout({"position": range(side), "count": range(side + 1), "sum_x": sum_x})


def cursor_signature(profile: Profile) -> wiring.Signature:
    """Reads a finished window: first its columns, then its `rows`, then `release`s it.

    `rewind` goes to the axis's first occupied entry, or a few before. Each `fetch` answers with the next entry, and
    `ready` is high from then until the next fetch.
    """
    return wiring.Signature(
        {
            "finished": Out(1),
            "size": Out(range(profile.max_pixels + 1)),
            "rows": In(1),
            "rewind": In(1),
            "fetch": In(1),
            "ready": Out(1),
            "entry": Out(entry_layout(profile)),
            "release": In(1),
        }
    )


class Projections(wiring.Component):
    """Counts marked pixels by column and by row. Fetching a column clears it.

    Latency: the cursor is `finished` 5 + log2(lanes) cycles after the input is; a fetch takes `FETCH_LATENCY`.
    Rate: a beat a cycle. RAM: `max_width` column counts, split over the lanes, and `max_height` counts with sums.
    """

    FETCH_LATENCY = Ram.LATENCY + 2

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        marked = data.StructLayout({"marks": profile.lanes, "place": streams.place(profile), "finished": 1})
        super().__init__({"i": In(pushed(marked)), "cursor": Out(cursor_signature(profile))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        profile, cursor, lanes = self.profile, self.cursor, self.profile.lanes
        place = self.i.p.place
        marks = Mux(self.i.valid, self.i.p.marks, 0)

        position = Signal.like(cursor.entry.position)
        beat = Signal.like(place.beat)
        lane = Signal(range(lanes))
        taking = cursor.fetch & ~cursor.rows
        columns = []
        for n in range(lanes):
            m.submodules[f"columns{n}"] = bank = Counters(profile.max_beats, profile.max_height.bit_length())
            m.d.sync += [
                bank.add.eq(marks[n]),
                bank.take.eq(taking & (lane == n)),
                bank.address.eq(Mux(taking, beat, place.beat)),
            ]
            columns.append(bank.count)

        # The leftmost marked beat and the topmost marked row spare the reader a walk over empty entries.
        first = Signal(streams.place(profile))
        occupied = Signal()
        marked, marked_place = delayed(m, marks.any()), delayed(m, place)
        with m.If(marked):
            m.d.sync += occupied.eq(1)
            with m.If(~occupied):
                m.d.sync += first.y.eq(marked_place.y)
            with m.If(~occupied | (marked_place.beat < first.beat)):
                m.d.sync += [first.beat.eq(marked_place.beat), first.x.eq(marked_place.x)]

        row_layout = data.StructLayout({"count": range(profile.max_width + 1), "sum_x": cursor.entry.sum_x.shape()})
        m.submodules.rows = rows = Ram(row_layout, profile.max_height)
        latency = 1 + sum_latency(lanes)
        count = pipelined_sum(m, [delayed(m, mark) for mark in marks[:lanes]])
        sum_x = pipelined_sum(m, [delayed(m, Mux(marks[n], place.x + n, 0)) for n in range(lanes)])
        row = Signal(row_layout)
        m.d.sync += [
            row.count.eq(Mux(rows.write, 0, row.count) + count),
            row.sum_x.eq(Mux(rows.write, 0, row.sum_x) + sum_x),
            cursor.size.eq(cursor.size + count),
        ]
        m.d.comb += [
            rows.write.eq(delayed(m, self.i.valid & place.line_end, latency + 1)),
            rows.write_address.eq(delayed(m, place.y, latency + 1)),
            rows.write_data.eq(row),
            rows.read_address.eq(delayed(m, position)),
            cursor.finished.eq(delayed(m, self.i.valid & self.i.p.finished, latency + 4)),
        ]

        with m.If(cursor.rewind):
            m.d.sync += [position.eq(Mux(cursor.rows, first.y, first.x)), beat.eq(first.beat), lane.eq(0)]
        with m.If(cursor.fetch):
            m.d.sync += [position.eq(position + 1), lane.eq(lane + 1), cursor.ready.eq(0)]
            with m.If(lane == lanes - 1):
                m.d.sync += [lane.eq(0), beat.eq(beat + 1)]
        fetched_position, fetched_lane = Signal.like(position), Signal.like(lane)
        with m.If(cursor.fetch):
            m.d.sync += [fetched_position.eq(position), fetched_lane.eq(lane)]
        with m.If(delayed(m, cursor.fetch, self.FETCH_LATENCY - 1)):
            m.d.sync += [
                cursor.ready.eq(1),
                cursor.entry.position.eq(fetched_position),
                cursor.entry.count.eq(Mux(cursor.rows, rows.read_data.count, Array(columns)[fetched_lane])),
                cursor.entry.sum_x.eq(rows.read_data.sum_x),
            ]
        with m.If(cursor.release):
            m.d.sync += [cursor.size.eq(0), occupied.eq(0)]
        return m
