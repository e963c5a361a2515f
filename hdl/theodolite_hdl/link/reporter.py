"""Decides which reports exist, and collects them from their sources."""

from collections.abc import Sequence

from amaranth import Array, Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.link.framing import HEADER, LABEL_BYTES, LABEL_OFFSET, Framer, Packetiser
from theodolite_hdl.link.queue import MessageQueue
from theodolite_hdl.link.source import REPORT_SOURCE, Serialiser
from theodolite_hdl.parts import BYTES, delayed, layout
from theodolite_hdl.protocol.registers import Settings
from theodolite_hdl.protocol.reports import BULK_PAYLOAD, PACKET_OVERHEAD, URGENT_PAYLOAD, Kind, Stamp

URGENT_QUEUE_BYTES = 512


class Reporter(wiring.Component):
    """Queues each urgent report as soon as it is pending and, after `drain`, gives every bulk slot one turn.

    `earn` adds a frame's credit. A bulk report is written on trial and kept if credit and queue both had room for
    it. Once one is skipped, so are the rest of that frame's, and the next frame starts with it: none starves.

    Latency: 14 cycles from `pending` to `start`, when free. Rate: a byte a cycle in, a byte in 4 cycles out.
    RAM: `URGENT_QUEUE_BYTES` + `bulk_queue_bytes`.
    """

    def __init__(self, slots: Sequence[tuple[Kind, int]], bulk_queue_bytes: int) -> None:
        self.urgent_slots = sum(kind.urgent for kind, _ in slots)
        if not all(kind.urgent for kind, _ in slots[: self.urgent_slots]):
            raise ValueError("urgent slots must come before bulk slots")
        self.slots, self.bulk_queue_bytes = slots, bulk_queue_bytes
        super().__init__(
            {
                "sources": In(REPORT_SOURCE).array(len(slots)),
                "settings": In(layout(Settings)),
                "frame": In(16),
                "stamp": In(layout(Stamp)),
                "earn": In(1),
                "drain": In(1),
                "drained": Out(1),
                "skipped": Out(16),
                "idle": Out(1),
                "o": Out(BYTES),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.urgent_queue = urgent_queue = MessageQueue(URGENT_QUEUE_BYTES)
        m.submodules.bulk_queue = bulk_queue = MessageQueue(self.bulk_queue_bytes)
        m.submodules.urgent_packets = urgent_packets = Packetiser(URGENT_PAYLOAD)
        m.submodules.bulk_packets = bulk_packets = Packetiser(BULK_PAYLOAD)
        m.submodules.framer = framer = Framer()
        m.submodules.opening = opening = Serialiser(LABEL_BYTES + Stamp.length())
        wiring.connect(m, urgent_queue.o, urgent_packets.i)
        wiring.connect(m, bulk_queue.o, bulk_packets.i)
        wiring.connect(m, urgent_packets.o, framer.urgent)
        wiring.connect(m, bulk_packets.o, framer.bulk)
        wiring.connect(m, framer.o, wiring.flipped(self.o))
        empty = urgent_queue.empty & bulk_queue.empty
        m.d.sync += self.idle.eq(empty & urgent_packets.idle & bulk_packets.idle & framer.idle)

        slot = Signal(range(len(self.slots)))
        urgent = Signal()
        header = Signal(HEADER)
        m.d.comb += [
            header.kind.eq(Array(int(kind) for kind, _ in self.slots)[slot]),
            header.window.eq(Array(window for _, window in self.slots)[slot]),
            header.frame.eq(self.frame),
            opening.word.eq(Cat(header.as_value()[LABEL_OFFSET:], self.stamp)),
        ]

        # Only the started source speaks, so their outputs are simply merged.
        speakers = [opening, *self.sources]
        push = delayed(m, Cat(speaker.valid for speaker in speakers).any())
        merged = 0
        for speaker in speakers:
            merged |= Mux(speaker.valid, speaker.byte, 0)
        byte = delayed(m, merged)
        done = delayed(m, Cat(source.done for source in self.sources).any(), 2)
        keep, drop = Signal(), Signal()
        m.d.sync += [keep.eq(0), drop.eq(0), self.drained.eq(0)]
        for queue, chosen in ((urgent_queue, urgent), (bulk_queue, ~urgent)):
            m.d.comb += [
                queue.push.eq(push & chosen),
                queue.byte.eq(byte),
                queue.keep.eq(keep & chosen),
                queue.drop.eq(drop & chosen),
            ]

        credit = Signal(16)
        balance = Signal(range(-(1 << 17), 1 << 17))  # the credit, less what the report under way costs so far
        room = Signal(range(URGENT_PAYLOAD + LABEL_BYTES + 1))  # bytes until another packet is needed
        with m.If(push):
            m.d.sync += [room.eq(room - 1), balance.eq(balance - 1)]
            with m.If(room == 0):
                m.d.sync += [room.eq(BULK_PAYLOAD - 1), balance.eq(balance - 1 - PACKET_OVERHEAD)]
        earned = delayed(m, credit + self.settings.credit)
        capped = delayed(m, earned > self.settings.credit_limit)
        with m.If(self.earn):
            m.d.sync += credit.eq(Mux(capped, self.settings.credit_limit, earned))

        first_bulk = Signal.like(slot, init=self.urgent_slots)
        turn = Signal.like(slot)
        turns_left = Signal(range(len(self.slots) + 2))  # one more than the slots still to be asked
        skipping = Signal()
        pending = Cat(source.pending for source in self.sources)
        m.d.sync += [source.start.eq(0) for source in self.sources]
        with m.FSM():
            with m.State("choose"):
                with m.If(pending[: self.urgent_slots].any()):
                    for n in reversed(range(self.urgent_slots)):
                        with m.If(pending[n]):
                            m.d.sync += slot.eq(n)
                    m.d.sync += urgent.eq(1)
                    m.next = "open"
                with m.Elif(turns_left == 1):
                    m.d.sync += [turns_left.eq(0), self.drained.eq(1)]
                with m.Elif(turns_left != 0):
                    following = Mux(turn == len(self.slots) - 1, self.urgent_slots, turn + 1)
                    m.d.sync += [slot.eq(turn), urgent.eq(0), turn.eq(following), turns_left.eq(turns_left - 1)]
                    with m.If(pending.bit_select(turn, 1)):
                        m.next = "open"
            with m.State("open"):
                m.d.comb += opening.load.eq(1)
                m.d.sync += [
                    room.eq(Mux(urgent, URGENT_PAYLOAD, BULK_PAYLOAD) + LABEL_BYTES),
                    balance.eq(credit - (PACKET_OVERHEAD - LABEL_BYTES)),
                ]
                m.next = "opening"
            with m.State("opening"), m.If(opening.last):
                m.d.sync += [source.start.eq(slot == n) for n, source in enumerate(self.sources)]
                m.next = "body"
            with m.State("body"), m.If(done):
                overdrawn = balance < 0
                with m.If(Mux(urgent, urgent_queue.overflow, bulk_queue.overflow | overdrawn | skipping)):
                    m.d.sync += [drop.eq(1), self.skipped.eq(self.skipped + 1)]
                    with m.If(~urgent & ~skipping):
                        m.d.sync += [skipping.eq(1), first_bulk.eq(slot)]
                with m.Else():
                    m.d.sync += [keep.eq(1), credit.eq(Mux(overdrawn, 0, balance))]
                m.next = "close"
            with m.State("close"):
                m.next = "choose"
        with m.If(self.drain):
            m.d.sync += [turn.eq(first_bulk), turns_left.eq(len(self.slots) - self.urgent_slots + 1), skipping.eq(0)]
        return m
