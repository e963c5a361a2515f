"""Turns a pixel's planes into the one value that its window counts and classifies."""

from amaranth import Cat, Module, Mux
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.features.deviation import TEXTURE
from theodolite_hdl.parts import at_least, delayed, layout
from theodolite_hdl.protocol.registers import Features

PLANES = data.ArrayLayout(8, 3)


class Quantiser(wiring.Component):
    """As `Features` defines. `last_bin` is the largest value that it can give.

    Latency: `LATENCY` cycles. Rate: a pixel a cycle. RAM: none.
    """

    LATENCY = 3

    def __init__(self) -> None:
        super().__init__(
            {
                "features": In(layout(Features)),
                "colour": In(PLANES),
                "texture": In(TEXTURE),
                "value": Out(8),
                "last_bin": Out(8),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        features = self.features
        depths_after = [
            delayed(m, sum(features.depths[k] for k in range(n + 1, 3)) + features.depths[0][:0]) for n in range(3)
        ]
        textured = self.texture.middle, self.texture.deviation, self.colour[2]
        value = last_bin = 0
        for n, depth_after in enumerate(depths_after):
            depth, shift = features.depths[n], features.shifts[n]
            top = delayed(m, Cat(at_least(depth, bit + 1) for bit in range(8)))
            reach = delayed(m, depth + shift)
            too_high = delayed(m, Cat(~at_least(reach, bit + 1) for bit in range(8)))
            above = delayed(m, Mux(features.texture, textured[n], self.colour[n]) - features.offsets[n])
            level = delayed(m, Mux(above < 0, 0, Mux((above & too_high).any(), top, above[:8] >> shift)))
            for places in range(8):
                chosen = delayed(m, depth_after == places)
                value |= Mux(chosen, level << places, 0)
                last_bin |= Mux(chosen, top << places, 0)
        m.d.sync += [self.value.eq(value), self.last_bin.eq(last_bin)]
        return m
