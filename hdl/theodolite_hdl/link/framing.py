"""Sends stored packets, urgent ones first."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.link.checksum import Checksum
from theodolite_hdl.link.packets import HEADER, HEADER_BYTES, OFFSET, RING
from theodolite_hdl.parts import BYTES
from theodolite_hdl.protocol.commands import CRC_BYTES
from theodolite_hdl.ram import Ram

SEQUENCE_AT, SIZE_AT = (HEADER[name].offset // 8 for name in ("sequence", "size"))


class Framer(wiring.Component):
    """Sends whole packets, from the second ring whenever it has one, each with its sequence number and CRC.

    Latency: an urgent packet waits for at most the one packet under way. Rate: a byte in 10 cycles. RAM: none.
    """

    def __init__(self) -> None:
        self.check = Checksum()
        self.urgent, self.sequence, self.offset = Signal(), Signal(8), Signal(OFFSET)
        self.payload_left, self.crc_sent = Signal(OFFSET), Signal(range(CRC_BYTES))
        super().__init__({"packets": In(RING).array(2), "o": Out(BYTES), "idle": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.check = check = self.check
        bulk, urgent = self.packets
        offset, left = self.offset, self.payload_left
        settled = Signal(Ram.LATENCY + 1)  # fills with ones once `offset` has stopped moving
        fetched, in_crc, release = Signal(), Signal(), Signal()
        byte = Signal(8)
        m.d.sync += [
            settled.eq(Cat(1, settled)),
            fetched.eq(Mux(self.urgent, urgent.valid, bulk.valid)),
            byte.eq(Mux(offset == SEQUENCE_AT, self.sequence, Mux(self.urgent, urgent.byte, bulk.byte))),
            check.add.eq(0),
            release.eq(0),
        ]
        # Feeding the register its own low byte moves the next one down.
        m.d.comb += check.byte.eq(Mux(in_crc, ~self.o.payload, self.o.payload))
        for is_urgent, ring in enumerate(self.packets):
            m.d.comb += [ring.offset.eq(offset), ring.release.eq(release & (self.urgent == is_urgent))]
        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        free = ~self.o.valid & ~check.busy & ~check.add

        def send(value: Signal) -> None:
            m.d.sync += [self.o.payload.eq(value), self.o.valid.eq(1), check.add.eq(1)]

        with m.FSM() as self.fsm:
            # Choosing only once the last byte has left lets a late fix still go next.
            with m.State("choose"), m.If(free):
                m.d.comb += self.idle.eq(~urgent.waiting & ~bulk.waiting)
                m.d.sync += [self.urgent.eq(urgent.waiting), offset.eq(0), settled.eq(0), in_crc.eq(0)]
                with m.If(urgent.waiting | bulk.waiting):
                    m.next = "packet"
            with m.State("packet"), m.If(free & settled[-1] & fetched):
                send(byte)
                m.d.sync += [offset.eq(offset + 1), settled.eq(0)]
                with m.If(offset == SIZE_AT):
                    m.d.sync += left.eq(byte)
                with m.If(offset >= HEADER_BYTES):
                    m.d.sync += left.eq(left - 1)
                    with m.If(left == 1):
                        m.d.sync += [release.eq(1), self.sequence.eq(self.sequence + 1)]
                        m.next = "crc"
            with m.State("crc"), m.If(free):
                send(check.crc[:8])
                m.d.sync += [in_crc.eq(1), self.crc_sent.eq(self.crc_sent + 1)]
                with m.If(self.crc_sent == CRC_BYTES - 1):
                    m.next = "choose"
        m.d.sync += check.clear.eq(self.fsm.ongoing("choose") & free)
        return m
