"""Stores reports as finished packets, in two rings: one urgent and one bulk."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.parts import at_least, delayed, layout
from theodolite_hdl.protocol.reports import BULK_PAYLOAD, SYNC, URGENT_PAYLOAD, PacketHeader
from theodolite_hdl.ram import Ram

HEADER, HEADER_BYTES = layout(PacketHeader), PacketHeader.length()
OFFSET = range(HEADER_BYTES + URGENT_PAYLOAD + 1)

# Reads the oldest packet of a ring. `byte` comes `Ram.LATENCY` cycles after its `offset`, with `valid` low if the
# RAM was being written. `waiting` is out of date for two cycles after `release`.
RING = wiring.Signature({"waiting": Out(1), "offset": In(OFFSET), "valid": Out(1), "byte": Out(8), "release": In(1)})


class Ring:
    """Slots of a packet each. Those from `tail` to `sealed` can be sent; those from there to `head` are on trial."""

    def __init__(self, payload: int, size: int) -> None:
        self.end = HEADER_BYTES + payload
        self.offset_bits = (self.end - 1).bit_length()
        if size & (size - 1) or size >> self.offset_bits < 4:
            raise ValueError("a ring's size must be a power of two, and hold at least four packets")
        self.ram = Ram(8, size, single_port=True)
        slots = range(size >> self.offset_bits)
        self.head, self.sealed, self.tail = (Signal(slots, name=name) for name in ("head", "sealed", "tail"))


class PacketStore(wiring.Component):
    """While `ready`, bytes are pushed on trial into the ring that `urgent` names. `keep` gives each of their packets
    a header, with the kind, window and frame of `label`; `drop` forgets them. A report has at least one byte.

    `overflow` says, from the cycle after a push, that the report did not fit and must be dropped. `opened` pulses
    after the push that begins each packet. `urgent` and `label` must hold from the first push until `ready`.

    Latency: 10 cycles from `keep` to the first packet. Rate: a byte a cycle, and 7 cycles to seal each packet.
    RAM: `urgent_bytes` + `bulk_bytes`.
    """

    def __init__(self, urgent_bytes: int, bulk_bytes: int) -> None:
        self.rings = Ring(BULK_PAYLOAD, bulk_bytes), Ring(URGENT_PAYLOAD, urgent_bytes)
        super().__init__(
            {
                "urgent": In(1),
                "label": In(HEADER),
                "push": In(1),
                "byte": In(8),
                "keep": In(1),
                "drop": In(1),
                "ready": Out(1),
                "overflow": Out(1),
                "opened": Out(1),
                "packets": Out(RING).array(2),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bulk, urgent = self.rings
        # A byte is written in the cycle after its push.
        offset, size = Signal(OFFSET), Signal(range(URGENT_PAYLOAD + 1))
        room = Signal()  # the packet under way can take another byte
        write, byte, sealing, first, advance = (Signal(n) for n in (1, 8, 1, 1, 1))

        def chosen(flags: list[Signal]) -> Signal:
            return Mux(self.urgent, flags[1], flags[0])

        full = delayed(m, chosen([delayed(m, (ring.head + 1)[: len(ring.head)] == ring.tail) for ring in self.rings]))
        last = chosen([delayed(m, (ring.sealed + 1)[: len(ring.head)] == ring.head) for ring in self.rings])
        header = Signal(HEADER)
        m.d.comb += [
            header.eq(self.label),
            header.sync.eq(SYNC),
            header.size.eq(Mux(last, size, Mux(self.urgent, URGENT_PAYLOAD, BULK_PAYLOAD))),
            header.first.eq(first),
            header.last.eq(last),
        ]
        index = Signal(range(HEADER_BYTES + 2))
        m.d.sync += [write.eq(0), advance.eq(0), self.opened.eq(0)]
        m.d.comb += self.ready.eq(~sealing)
        with m.If(sealing):
            m.d.sync += [index.eq(index + 1), offset.eq(index), byte.eq(header.as_value().word_select(index, 8))]
            m.d.sync += write.eq(~at_least(index, HEADER_BYTES))
            with m.If(index == HEADER_BYTES - 1):
                m.d.sync += advance.eq(1)
            with m.If(advance):
                m.d.sync += [index.eq(0), first.eq(0), sealing.eq(~last)]
        with m.Elif(self.keep | self.drop):
            m.d.sync += [sealing.eq(self.keep), first.eq(1), room.eq(0), self.overflow.eq(0)]
        with m.Elif(self.push):
            m.d.sync += byte.eq(self.byte)
            with m.If(room):
                ending = offset == Mux(self.urgent, urgent.end - 2, bulk.end - 2)
                m.d.sync += [write.eq(1), offset.eq(offset + 1), size.eq(size + 1), room.eq(~ending)]
            with m.Elif(full | self.overflow):
                m.d.sync += self.overflow.eq(1)
            with m.Else():
                m.d.sync += [write.eq(1), offset.eq(HEADER_BYTES), size.eq(1), room.eq(1), self.opened.eq(1)]

        for is_urgent, (ring, port) in enumerate(zip(self.rings, self.packets, strict=True)):
            m.submodules[("bulk", "urgent")[is_urgent]] = ram = ring.ram
            ours = self.urgent == is_urgent
            filling = Signal.like(ring.head)
            with m.If(ours & self.drop):
                m.d.sync += ring.head.eq(ring.sealed)
            with m.Elif(ours & self.opened):
                m.d.sync += ring.head.eq(ring.head + 1)
            with m.If(~room):
                m.d.sync += filling.eq(Mux(sealing, ring.sealed, ring.head))
            with m.If(ours & advance):
                m.d.sync += ring.sealed.eq(ring.sealed + 1)
            with m.If(port.release):
                m.d.sync += ring.tail.eq(ring.tail + 1)
            m.d.sync += port.waiting.eq(ring.sealed != ring.tail)
            m.d.comb += [
                ram.write.eq(write & ours),
                ram.write_address.eq(Cat(offset[: ring.offset_bits], filling)),
                ram.write_data.eq(byte),
                ram.read_address.eq(Cat(port.offset[: ring.offset_bits], ring.tail)),
                port.valid.eq(delayed(m, ~ram.write, Ram.LATENCY)),
                port.byte.eq(ram.read_data),
            ]
        return m
