"""Gradients by central differences."""

from amaranth import Cat, Module, Mux, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.features.grid import Neighbourhood, follow, grid
from theodolite_hdl.parts import delayed, less
from theodolite_hdl.protocol.reports import DIRECTIONS, TAN_22_5

GRADIENT = data.StructLayout({"magnitude": 8, "direction": range(DIRECTIONS)})


class Gradients(wiring.Component):
    """For each square off the rim and each plane: the nearest of 8 directions, clockwise from the right, and the
    magnitude as the larger difference plus half the smaller, at most 255.

    Latency: `LATENCY` cycles. Rate: a square a cycle. RAM: `columns` words of 16 bits for each plane.
    """

    LATENCY = Neighbourhood.LATENCY + 4

    def __init__(self, planes: int, columns: int) -> None:
        self.shape, self.columns = data.ArrayLayout(8, planes), columns
        gradients = grid(data.ArrayLayout(GRADIENT, planes))
        super().__init__({"i": In(grid(self.shape)), "o": Out(gradients)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.blocks = blocks = Neighbourhood(self.shape, self.columns)
        wiring.connect(m, wiring.flipped(self.i), blocks.i)
        block, (rise, run) = blocks.o.p.value, TAN_22_5

        def scaled(value: Value, factor: int) -> Value:
            """Multiplies by shifts and adds, to spare the hardware multipliers."""
            return delayed(m, sum(value << bit for bit in range(factor.bit_length()) if factor >> bit & 1))

        results = []
        for n in range(self.shape.length):
            gx, gy = delayed(m, block[1][2][n] - block[1][0][n]), delayed(m, block[2][1][n] - block[0][1][n])
            across, down = (delayed(m, abs(difference), shape=8) for difference in (gx, gy))
            total = delayed(m, Mux(less(down, across), across + (down >> 1), down + (across >> 1)))
            sideways, upright = (
                less(scaled(down, rise), scaled(across, run)),
                less(scaled(across, rise), scaled(down, run)),
            )
            left, up = delayed(m, gx < 0, 2), delayed(m, gy < 0, 2)
            diagonal = Mux(up, Mux(left, 5, 7), Mux(left, 3, 1))
            direction = Mux(upright, Mux(sideways, diagonal, Mux(up, 6, 2)), Mux(left, 4, 0))
            results.append(delayed(m, Cat(Mux(total[8], 255, total[:8]), direction)))
        follow(m, blocks.o, self.o, Cat(results), 4)
        return m
