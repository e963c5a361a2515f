"""Reduces a probe's rectangle to the means of its squares."""

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.features.grid import grid
from theodolite_hdl.multiplier import multiplied
from theodolite_hdl.parts import at_least, delayed, layout, less, pushed
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.registers import GAIN_BITS, MAX_PROBE_ROWS, MAX_STEP, Probe, Settings, Window, mean_gain
from theodolite_hdl.protocol.reports import Grid
from theodolite_hdl.ram import Ram
from theodolite_hdl.video import streams
from theodolite_hdl.video.motion import MOTION, moving

# For each bit of the gain, the steps that have it set. Yosys would put an adder in front of an array.
_GAIN_TABLES = [
    sum((mean_gain(step) >> bit & 1) << step for step in range(MAX_STEP + 1)) for bit in range(GAIN_BITS + 1)
]


def probe_inputs(profile: Profile, probe: type[Probe], planes: int) -> dict[str, wiring.Member]:
    """The ports that every block built on a decimator has."""
    return {
        "i": In(pushed(data.StructLayout({"planes": data.ArrayLayout(8, planes), "place": streams.place(profile)}))),
        "probe": In(layout(probe)),
        "window": In(layout(Window)),
        "settings": In(layout(Settings)),
        "motion": In(MOTION),
    }


class Decimator(wiring.Component):
    """`finished` pulses once a frame if the probe is on, after its last square; `grid` then holds until the next.

    Latency: `LATENCY` cycles from a square's last pixel. Rate: a pixel a cycle.
    RAM: `columns` words of 18 bits for each plane. Multipliers: one for each plane.
    """

    LATENCY = 8

    def __init__(self, profile: Profile, probe: type[Probe], planes: int, columns: int) -> None:
        self.planes, self.columns = planes, columns
        self.inputs = probe_inputs(profile, probe, planes)
        squares = grid(data.ArrayLayout(8, planes))
        super().__init__({**self.inputs, "o": Out(squares), "grid": Out(layout(Grid)), "finished": Out(1)})

    def share_inputs(self, m: Module, owner: wiring.Component) -> None:
        for name, member in self.inputs.items():
            if member.is_port:
                m.d.comb += getattr(self, name).eq(getattr(owner, name))
            else:
                wiring.connect(m, wiring.flipped(getattr(owner, name)), getattr(self, name))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        probe, place = self.probe, self.i.p.place
        last_step = delayed(m, probe.step - 1, shape=len(probe.step))
        on = delayed(m, probe.step != 0)

        def extent(start: Signal, velocity: Signal, size: Signal, limit: Signal, corner: Signal) -> Signal:
            """Sets `corner`, and returns the first pixel past the rectangle."""
            wanted, furthest = moving(m, self.motion, start, velocity), delayed(m, limit - size)
            nearer = delayed(m, Mux(delayed(m, less(furthest, wanted)), furthest, wanted))
            m.d.sync += corner.eq(Mux(nearer < 0, 0, nearer)[:13])
            return delayed(m, corner + size)

        right = extent(probe.x, self.window.vx, probe.width, self.settings.width, self.grid.x)
        bottom = extent(probe.y, self.window.vy, probe.height, self.settings.height, self.grid.y)

        # Stage 1: inside or not. Stage 2: sums along the line.
        across = delayed(m, self.i.valid & on & ~less(place.x, self.grid.x) & less(place.x, right))
        down = delayed(m, ~less(place.y, self.grid.y) & less(place.y, bottom))
        last_line = delayed(m, ~less(place.y, delayed(m, bottom - 1)))
        pixel = delayed(m, self.i.p)
        dx, dy = Signal(range(-1, MAX_STEP)), Signal.like(last_step)  # `dx` counts down to -1 across a square
        first_dx = delayed(m, probe.step - 2)
        column, row = Signal(range(self.columns + 1)), Signal(range(MAX_PROBE_ROWS + 1))
        runs = Signal(data.ArrayLayout(range(255 * MAX_STEP + 1), self.planes), reset_less=True)
        run_done, run_starts, rows_left = Signal(), Signal(init=1), Signal(init=1)
        m.d.sync += run_done.eq(0)
        with m.If(across & down & ~at_least(column, self.columns) & rows_left):
            m.d.sync += [run.eq(Mux(run_starts, 0, run) + value) for run, value in zip(runs, pixel.planes, strict=True)]
            m.d.sync += [dx.eq(dx - 1), run_starts.eq(0)]
            with m.If(dx < 0):
                m.d.sync += [dx.eq(first_dx), run_starts.eq(1), column.eq(column + 1), run_done.eq(1)]
        bottom_line, last_row = delayed(m, dy == last_step), delayed(m, row == MAX_PROBE_ROWS - 1)
        over, finished = Signal(), Signal()
        m.d.sync += finished.eq(0)
        line_ends = delayed(m, self.i.valid & on & place.line_end)
        with m.If(line_ends | self.motion.rewind):
            m.d.sync += dx.eq(first_dx)
        with m.If(line_ends):
            m.d.sync += [
                run_starts.eq(1),
                column.eq(0),
                over.eq(last_line),
                finished.eq((last_line | pixel.place.frame_end) & ~over),
            ]
            with m.If(down):
                m.d.sync += dy.eq(Mux(bottom_line, 0, dy + 1))
                with m.If(bottom_line):
                    m.d.sync += [row.eq(row + 1), rows_left.eq(rows_left & ~last_row)]
        with m.If(delayed(m, self.i.valid & place.frame_end)):
            m.d.sync += [dy.eq(0), row.eq(0), rows_left.eq(1), over.eq(0)]

        # Stages 3 to 5: sums down the square. Stages 6 to 8: their means.
        m.submodules.sums = sums = Ram(data.ArrayLayout(range(255 * MAX_STEP**2 + 1), self.planes), self.columns)
        m.d.comb += sums.read_address.eq(delayed(m, column))
        top_line, runs = delayed(m, dy == 0, 3), delayed(m, runs, 2)
        gain = delayed(m, Cat(Const(table, MAX_STEP + 1).bit_select(probe.step, 1) for table in _GAIN_TABLES), 2)
        m.d.sync += [sums.write.eq(delayed(m, run_done, 2)), sums.write_address.eq(delayed(m, sums.read_address, 2))]
        for above, run, total, mean in zip(sums.read_data, runs, sums.write_data, self.o.p.value, strict=True):
            m.d.sync += total.eq(Mux(top_line, 0, above) + run)
            product = multiplied(m, total, gain)[: GAIN_BITS + 8]
            m.d.sync += mean.eq(product[GAIN_BITS:] + product[GAIN_BITS - 1])
        m.d.comb += [
            self.o.valid.eq(delayed(m, sums.write & delayed(m, bottom_line, 3), 3)),
            self.o.p.starts_row.eq(delayed(m, sums.write_address == 0, 3)),
            self.o.p.starts_grid.eq(self.grid.rows == 0),
            self.finished.eq(delayed(m, finished, 7)),
        ]
        with m.If(self.motion.rewind):
            m.d.sync += [self.grid.columns.eq(0), self.grid.rows.eq(0)]
        with m.If(self.o.valid):
            m.d.sync += self.grid.columns.eq(Mux(self.o.p.starts_row, 1, self.grid.columns + 1)[: len(column)])
            m.d.sync += self.grid.rows.eq((self.grid.rows + self.o.p.starts_row)[: len(row)])
        return m
