"""Keeps a reduced copy of one frame."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.link.source import REPORT_SOURCE, hold_pending
from theodolite_hdl.parts import delayed
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.service import PAGE_BYTES
from theodolite_hdl.ram import Ram
from theodolite_hdl.video import streams


class Preview(wiring.Component):
    """Stores frames as `Panel` defines. After `ask`, reports the number `page` and that page, which must hold still.

    Latency: 3 cycles from the report's start. Rate: a pixel a cycle in, a byte a cycle out. RAM: `pages` pages.
    """

    def __init__(self, profile: Profile, pages: int) -> None:
        self.pages = pages
        super().__init__(
            {"i": In(streams.scan(profile)), "step": In(5), "ask": In(1), "page": In(8), "report": Out(REPORT_SOURCE)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.ram = ram = Ram(8, self.pages * PAGE_BYTES, single_port=True)
        place = self.i.p.place
        address = Signal(len(ram.write_address) + 1)  # its top bit says that the memory is full
        dx, dy = Signal(5, init=1), Signal(5, init=1)
        on_column, on_line = Signal(init=1), Signal(init=1)
        with m.If(self.i.valid):
            for count, on, moves, restarts in (
                (dx, on_column, 1, place.line_end),
                (dy, on_line, place.line_end, place.frame_end),
            ):
                with m.If(moves):
                    m.d.sync += [count.eq(count + 1), on.eq(0)]
                    with m.If(restarts | (count == self.step)):
                        m.d.sync += [count.eq(1), on.eq(1)]
        wanted = delayed(m, self.i.valid & on_column & on_line & (self.step != 0))
        with m.If(delayed(m, self.i.valid & place.frame_end)):
            m.d.sync += address.eq(0)
        with m.Elif(ram.write):
            m.d.sync += address.eq(address + 1)

        offset = Signal(range(PAGE_BYTES + 1), init=PAGE_BYTES)
        m.d.sync += offset.eq(Mux(self.report.start, 0, offset + ~offset[-1]))
        hold_pending(m, self.report, self.ask)
        heading, reading = delayed(m, self.report.start), delayed(m, ~offset[-1], Ram.LATENCY)
        m.d.comb += [
            ram.write.eq(wanted & ~address[-1]),
            ram.write_address.eq(address),
            ram.write_data.eq(delayed(m, self.i.p.luma[0])),
            ram.read_address.eq(Cat(offset[:-1], self.page)),
        ]
        m.d.sync += [
            self.report.valid.eq(heading | reading),
            self.report.byte.eq(Mux(heading, self.page, ram.read_data)),
            self.report.done.eq(delayed(m, reading) & ~reading),
        ]
        return m
