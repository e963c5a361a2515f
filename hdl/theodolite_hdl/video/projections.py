"""The projection accumulation module."""

from amaranth import Array, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.parts import delayed, less, pipelined_sum, pushed, sum_latency
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.ram import Counters, Ram
from theodolite_hdl.video import streams


def entry_layout(profile: Profile) -> data.StructLayout:
    """A column or a row: its number, its projected pixels and, for a row, the sum of their column numbers."""
    side = max(profile.max_width, profile.max_height)
    sum_x = range(profile.max_width * (profile.max_width - 1) // 2 + 1)
    return data.StructLayout({"position": range(side), "count": range(side + 1), "sum_x": sum_x})


def cursor_signature(profile: Profile) -> wiring.Signature:
    """Reads a finished window, then `release`s it. Nothing is marked before `first_column` or `first_row`.

    `count` and `sum_x` are those of column or row `position`, from `FETCH_LATENCY` cycles after `fetch` until the
    position changes. Rows past `last_row` may be left from an earlier frame.
    """
    entry = entry_layout(profile)
    position = entry["position"].shape
    return wiring.Signature(
        {
            "finished": Out(1),
            "size": Out(range(profile.max_pixels + 1)),
            "first_column": Out(position),
            "first_row": Out(position),
            "last_row": Out(position),
            "rows": In(1),
            "position": In(position),
            "fetch": In(1),
            "count": Out(entry["count"].shape),
            "sum_x": Out(entry["sum_x"].shape),
            "release": In(1),
        }
    )


class Projections(wiring.Component):
    """Counts marked pixels by column and by row. Fetching a column clears it.

    Latency: the cursor is `finished` 3 + log2(lanes) cycles after the input is; a fetch takes `FETCH_LATENCY`.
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

        lane, beat = cursor.position[: profile.lane_bits], cursor.position[profile.lane_bits :]
        taking = cursor.fetch & ~cursor.rows
        columns = []
        for n in range(lanes):
            bank = Counters(profile.max_beats, profile.max_height.bit_length(), runs=False, wipe=not profile.lean)
            m.submodules[f"columns{n}"] = bank
            m.d.sync += [
                bank.add.eq(marks[n]),
                bank.take.eq(taking & (lane == n)),
                bank.address.eq(Mux(taking, beat, place.x[profile.lane_bits :])),
            ]
            columns.append(bank.count)

        # The leftmost marked beat and the topmost marked row spare the reader a walk over empty entries.
        # Only a line's first mark can be the leftmost, and it is judged once that line has ended.
        occupied, line_marked, line_first = Signal(), Signal(), Signal.like(place.x)
        line_end, marked = self.i.valid & place.line_end, marks.any()
        y = Signal.like(place.y)
        m.d.sync += line_marked.eq((line_marked | marked) & ~line_end)
        with m.If(~line_marked):
            m.d.sync += line_first.eq(place.x)
        with m.If(line_end):
            m.d.sync += y.eq(place.y)
        further_left, leftmost = delayed(m, less(line_first, cursor.first_column)), delayed(m, line_first)
        with m.If(delayed(m, line_end & (line_marked | marked), 2)):
            m.d.sync += occupied.eq(1)
            with m.If(~occupied):
                m.d.sync += cursor.first_row.eq(y)
            with m.If(~occupied | further_left):
                m.d.sync += cursor.first_column.eq(leftmost)

        row_layout = data.StructLayout({"count": range(profile.max_width + 1), "sum_x": cursor.sum_x.shape()})
        m.submodules.rows = rows = Ram(row_layout, profile.max_height)
        latency = 1 + sum_latency(lanes)
        count = pipelined_sum(m, [delayed(m, mark) for mark in marks[:lanes]])
        sum_x = pipelined_sum(m, [delayed(m, Mux(marks[n], place.x | n, 0)) for n in range(lanes)])
        row = Signal(row_layout)
        m.d.sync += [
            row.count.eq(Mux(rows.write, 0, row.count) + count),
            row.sum_x.eq(Mux(rows.write, 0, row.sum_x) + sum_x),
            cursor.size.eq(cursor.size + count),
        ]
        with m.If(cursor.finished):
            m.d.sync += cursor.last_row.eq(y)
        m.d.comb += [
            rows.write.eq(delayed(m, line_end, latency + 1)),
            rows.write_address.eq(y),
            rows.write_data.eq(row),
            rows.read_address.eq(cursor.position),
            cursor.sum_x.eq(rows.read_data.sum_x),
            cursor.finished.eq(delayed(m, self.i.valid & self.i.p.finished, latency + 2)),
        ]
        with m.If(delayed(m, cursor.fetch, self.FETCH_LATENCY - 1)):
            m.d.sync += cursor.count.eq(Mux(cursor.rows, rows.read_data.count, Array(columns)[lane]))
        with m.If(cursor.release):
            m.d.sync += [cursor.size.eq(0), occupied.eq(0)]
        return m
