"""Sends stored packets, urgent ones first."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.link.checksum import Checksum
from theodolite_hdl.link.packets import HEADER, HEADER_BYTES, OFFSET, RING
from theodolite_hdl.parts import BYTES, at_least, delayed
from theodolite_hdl.protocol.commands import CRC_BYTES
from theodolite_hdl.ram import Ram
from theodolite_hdl.states import States

SEQUENCE_AT, SIZE_AT = (HEADER[name].offset // 8 for name in ("sequence", "size"))


class Framer(wiring.Component):
    """Sends whole packets, from the second ring whenever it has one, each with its sequence number and CRC.

    Latency: an urgent packet waits for at most the one packet under way. Rate: a byte in 11 cycles. RAM: none.
    """

    def __init__(self) -> None:
        super().__init__({"packets": In(RING).array(2), "o": Out(BYTES), "idle": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.check = check = Checksum()
        bulk, urgent = self.packets
        chose_urgent = Signal()
        sequence = Signal(8)
        offset = Signal(OFFSET)
        payload_left = Signal(OFFSET)
        crc_sent = Signal(range(CRC_BYTES))
        settled = Signal(Ram.LATENCY)  # fills with ones once `offset` has stopped moving
        fetched, free, in_crc, release = Signal(), Signal(), Signal(), Signal()
        at_size, in_payload, at_end = (
            delayed(m, each) for each in (offset == SIZE_AT, at_least(offset, HEADER_BYTES), payload_left == 1)
        )
        byte = Signal(8)
        m.d.sync += [
            settled.eq(Cat(1, settled)),
            fetched.eq(settled[-1] & Mux(chose_urgent, urgent.valid, bulk.valid)),
            free.eq(~self.o.valid & ~check.busy & ~check.add),
            byte.eq(Mux(offset == SEQUENCE_AT, sequence, Mux(chose_urgent, urgent.byte, bulk.byte))),
            check.add.eq(0),
            release.eq(0),
        ]
        # Feeding the register its own low byte moves the next one down.
        m.d.comb += check.byte.eq(Mux(in_crc, ~self.o.payload, self.o.payload))
        for is_urgent, ring in enumerate(self.packets):
            m.d.comb += [ring.offset.eq(offset), ring.release.eq(release & (chose_urgent == is_urgent))]
        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)

        def send(value: Signal) -> None:
            m.d.sync += [self.o.payload.eq(value), self.o.valid.eq(1), check.add.eq(1), free.eq(0)]

        fsm = States(m, "choose packet crc")
        # Choosing only once the last byte has left lets a late fix still go next.
        with fsm.state("choose"), m.If(free):
            m.d.comb += self.idle.eq(~urgent.waiting & ~bulk.waiting)
            m.d.sync += [chose_urgent.eq(urgent.waiting), offset.eq(0), settled.eq(0), fetched.eq(0), in_crc.eq(0)]
            with m.If(urgent.waiting | bulk.waiting):
                fsm.go("packet")
        with fsm.state("packet"), m.If(free & fetched):
            send(byte)
            m.d.sync += [offset.eq(offset + 1), settled.eq(0), fetched.eq(0)]
            with m.If(at_size):
                m.d.sync += payload_left.eq(byte)
            with m.If(in_payload):
                m.d.sync += payload_left.eq(payload_left - 1)
                with m.If(at_end):
                    m.d.sync += [release.eq(1), sequence.eq(sequence + 1)]
                    fsm.go("crc")
        with fsm.state("crc"), m.If(free):
            send(check.crc[:8])
            m.d.sync += [in_crc.eq(1), crc_sent.eq(crc_sent + 1)]
            with m.If(crc_sent == CRC_BYTES - 1):
                fsm.go("choose")
        m.d.sync += check.clear.eq(fsm["choose"] & free)
        return m
