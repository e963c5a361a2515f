"""A window's classification RAM."""

from amaranth import Module
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.link.committer import WRITES
from theodolite_hdl.parts import delayed
from theodolite_hdl.protocol.registers import LEVELS
from theodolite_hdl.ram import Ram


class Classifier(wiring.Component):
    """Looks each value up in the table that commits write at `address`.

    Latency: `LATENCY` cycles. Rate: a beat a cycle. RAM: 256 bytes for each lane.
    """

    LATENCY = Ram.LATENCY

    def __init__(self, lanes: int, address: int) -> None:
        if address % LEVELS:
            raise ValueError(f"a table's address must be a multiple of {LEVELS}")
        self.page = address // LEVELS
        plane = data.ArrayLayout(8, lanes)
        super().__init__({"writes": In(WRITES), "values": In(plane), "entries": Out(plane)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        write = delayed(m, self.writes.valid & (self.writes.p.address[8:] == self.page))
        written = delayed(m, self.writes.p)
        for lane, (value, entry) in enumerate(zip(self.values, self.entries, strict=True)):
            m.submodules[f"lane{lane}"] = table = Ram(8, LEVELS)
            m.d.comb += [
                table.write.eq(write),
                table.write_address.eq(written.address),
                table.write_data.eq(written.byte),
                table.read_address.eq(value),
                entry.eq(table.read_data),
            ]
        return m
