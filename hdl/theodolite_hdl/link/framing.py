"""Cuts queued reports into packets and sends them, urgent ones first."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import crc, data, stream, wiring
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.wiring import In, Out

from theodolite_hdl.link.queue import MESSAGES
from theodolite_hdl.parts import BYTES, delayed, layout
from theodolite_hdl.protocol.commands import CRC_BYTES
from theodolite_hdl.protocol.reports import SYNC, PacketHeader

HEADER = layout(PacketHeader)
PACKETS = stream.Signature(data.StructLayout({"byte": 8, "last": 1}))

# A queued report begins with the header's bytes from `kind` on. The bytes before them differ from packet to packet.
LABEL_OFFSET = HEADER["kind"].offset
LABEL_BYTES = (HEADER.size - LABEL_OFFSET) // 8


def crc32() -> crc.Processor:
    return CRC32_ISO_HDLC(8).create()


class Packetiser(wiring.Component):
    """Turns each message into packets of at most `max_payload` bytes, as yet without sequence number or CRC.

    Latency: 3 cycles after the message's label. Rate: a byte a cycle. RAM: none.
    """

    def __init__(self, max_payload: int) -> None:
        self.max_payload = max_payload
        super().__init__({"i": In(MESSAGES), "o": Out(PACKETS), "idle": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        header = Signal(HEADER, init={"sync": SYNC})
        label = header.as_value()[LABEL_OFFSET:]
        index = Signal(range(PacketHeader.length()))
        unsent = Signal(range(self.max_payload + 1))
        first = Signal()
        with m.FSM():
            with m.State("label"):
                m.d.comb += [self.i.ready.eq(1), self.idle.eq(1)]
                with m.If(self.i.valid):
                    m.d.sync += [label.eq(Cat(label[8:], self.i.p.byte)), index.eq(index + 1), first.eq(1)]
                    with m.If(index == LABEL_BYTES - 1):
                        m.next = "measure"
            with m.State("measure"), m.If(self.i.valid):
                m.d.sync += [header.last.eq(self.i.p.after < self.max_payload), header.first.eq(first), first.eq(0)]
                m.next = "size"
            with m.State("size"):
                m.d.sync += [header.size.eq(Mux(header.last, self.i.p.after + 1, self.max_payload)), index.eq(0)]
                m.next = "header"
            with m.State("header"):
                m.d.comb += [self.o.valid.eq(1), self.o.p.byte.eq(header.as_value().word_select(index, 8))]
                with m.If(self.o.ready):
                    m.d.sync += [index.eq(index + 1), unsent.eq(header.size)]
                    with m.If(index == PacketHeader.length() - 1):
                        m.next = "payload"
            with m.State("payload"):
                m.d.comb += [
                    self.o.valid.eq(self.i.valid),
                    self.o.p.byte.eq(self.i.p.byte),
                    self.o.p.last.eq(unsent == 1),
                    self.i.ready.eq(self.o.ready),
                ]
                with m.If(self.i.valid & self.o.ready):
                    m.d.sync += [unsent.eq(unsent - 1), index.eq(0)]
                    with m.If(self.o.p.last & header.last):
                        m.next = "label"
                    with m.Elif(self.o.p.last):
                        m.next = "measure"
        return m


class Framer(wiring.Component):
    """Sends whole packets, from `urgent` whenever it has one, and gives each its sequence number and CRC.

    Latency: an urgent packet waits for at most the one packet under way. Rate: a byte in 2 cycles. RAM: none.
    """

    def __init__(self) -> None:
        super().__init__({"urgent": In(PACKETS), "bulk": In(PACKETS), "o": Out(BYTES), "idle": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.check = check = crc32()
        from_urgent = Signal()
        sequence = Signal(8)
        position = Signal(max(CRC_BYTES, HEADER["sequence"].offset // 8 + 1))  # one-hot, then zero
        ended = Signal()
        summed = delayed(m, ended)
        m.d.comb += check.data.eq(self.o.payload)
        m.d.sync += check.valid.eq(0)
        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)

        def send(byte: Signal) -> None:
            m.d.sync += [self.o.payload.eq(byte), self.o.valid.eq(1), position.eq(position << 1)]

        with m.FSM():
            # Choosing only once the last byte has left lets a late fix still go next.
            with m.State("choose"), m.If(~self.o.valid):
                m.d.comb += [check.start.eq(1), self.idle.eq(1)]
                m.d.sync += [from_urgent.eq(self.urgent.valid), position.eq(1), ended.eq(0)]
                with m.If(self.urgent.valid | self.bulk.valid):
                    m.next = "packet"
            with m.State("packet"):
                for source, chosen in ((self.urgent, from_urgent), (self.bulk, ~from_urgent)):
                    m.d.comb += source.ready.eq(chosen & ~self.o.valid & ~ended)
                    with m.If(source.ready & source.valid):
                        send(Mux(position[HEADER["sequence"].offset // 8], sequence, source.p.byte))
                        m.d.sync += [check.valid.eq(1), ended.eq(source.p.last)]
                with m.If(ended & summed):
                    m.d.sync += [position.eq(1), sequence.eq(sequence + 1)]
                    m.next = "crc"
            with m.State("crc"), m.If(~self.o.valid):
                byte = 0
                for n in range(CRC_BYTES):
                    byte |= Mux(position[n], check.crc.word_select(n, 8), 0)
                send(byte)
                with m.If(position[CRC_BYTES - 1]):
                    m.next = "choose"
        return m
