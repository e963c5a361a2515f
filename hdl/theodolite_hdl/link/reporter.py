"""Decides which reports exist, and collects them from their sources."""

from collections.abc import Sequence

from amaranth import Array, Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.link.framing import Framer
from theodolite_hdl.link.packets import PacketStore
from theodolite_hdl.link.source import REPORT_SOURCE, Serialiser
from theodolite_hdl.parts import BYTES, delayed, layout, less
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.registers import Settings
from theodolite_hdl.protocol.reports import BULK_SLOTS, PACKET_OVERHEAD, Kind, Stamp
from theodolite_hdl.states import States

URGENT_QUEUE_BYTES, LEAN_URGENT_QUEUE_BYTES = 2048, 16384  # projections are far longer than fixes


class Reporter(wiring.Component):
    """Queues each report as soon as it is pending, but for those in `BULK_SLOTS`: they get a turn after `drain`.

    `earn` adds a frame's credit. A bulk report is written on trial and kept if credit and queue both had room for
    it. Once one is skipped, so are the rest of that frame's, and the next frame starts with it: none starves.

    Latency: 13 cycles from `pending` to `start`, when free. Rate: a byte a cycle in, a byte in 11 cycles out.
    RAM: the urgent queue's bytes and the profile's `bulk_queue_bytes`.
    """

    def __init__(self, slots: Sequence[tuple[Kind, int]], profile: Profile) -> None:
        self.prompt_slots = sum(slot not in BULK_SLOTS for slot in slots)
        if any(slot in BULK_SLOTS for slot in slots[: self.prompt_slots]):
            raise ValueError("the slots that take turns must come last")
        self.slots, self.profile = slots, profile
        super().__init__(
            {
                "sources": In(REPORT_SOURCE).array(len(slots)),
                "settings": In(layout(Settings)),
                "frame": In(16),
                "stamp": In(layout(Stamp)),
                "earn": In(1),
                "drain": In(1),
                "drained": Out(1),
                "skipped": Out(8),
                "idle": Out(1),
                "o": Out(BYTES),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        urgent_bytes = LEAN_URGENT_QUEUE_BYTES if self.profile.lean else URGENT_QUEUE_BYTES
        m.submodules.store = store = PacketStore(urgent_bytes, self.profile.bulk_queue_bytes)
        m.submodules.framer = framer = Framer()
        m.submodules.opening = opening = Serialiser(Stamp.length())
        for stored, sent in zip(store.packets, framer.packets, strict=True):
            wiring.connect(m, stored, sent)
        wiring.connect(m, framer.o, wiring.flipped(self.o))

        slot = Signal(range(len(self.slots)))
        in_turn = Signal()

        def of_slot(values: list[int]) -> Signal:
            return delayed(m, Array(values)[slot])

        free_of_charge = of_slot([kind.service for kind, _ in self.slots])
        # Only the started source speaks, so their outputs are simply merged.
        speakers = [opening, *self.sources]
        merged = 0
        for speaker in speakers:
            merged |= Mux(speaker.valid, speaker.byte, 0)
        m.d.comb += [
            opening.word.eq(self.stamp),
            store.label.kind.eq(of_slot([int(kind) for kind, _ in self.slots])),
            store.label.window.eq(of_slot([window for _, window in self.slots])),
            store.label.frame.eq(self.frame),
            store.urgent.eq(of_slot([kind.urgent for kind, _ in self.slots])),
            store.push.eq(delayed(m, Cat(speaker.valid for speaker in speakers).any())),
            store.byte.eq(delayed(m, merged)),
        ]
        done = delayed(m, Cat(source.done for source in self.sources).any(), 4)
        overdrawn = 0 if self.profile.lean else self._keep_credit(m, store, opening.start, free_of_charge)

        first_turn = Signal.like(slot, init=self.prompt_slots)
        turn = Signal.like(slot)
        turns_left = Signal(range(len(self.slots) - self.prompt_slots + 2))  # one more than are still to be asked
        skipping = Signal()
        pending = Cat(source.pending for source in self.sources)
        any_prompt, wanted = delayed(m, pending[: self.prompt_slots].any()), delayed(m, pending.bit_select(slot, 1))
        first_prompt = Signal.like(slot)
        for n in reversed(range(self.prompt_slots)):
            with m.If(pending[n]):
                m.d.sync += first_prompt.eq(n)
        pulses = store.keep, store.drop, opening.start, self.drained, *(source.start for source in self.sources)
        m.d.sync += [pulse.eq(0) for pulse in pulses]
        fsm = States(m, "choose look ask opening body close seal")
        with fsm.state("choose"):
            with m.If(any_prompt):
                m.d.sync += [slot.eq(first_prompt), in_turn.eq(0)]
                fsm.go("look")
            with m.Elif(turns_left == 1):
                m.d.sync += [turns_left.eq(0), self.drained.eq(1)]
            with m.Elif(turns_left != 0):
                following = Mux(turn == len(self.slots) - 1, self.prompt_slots, turn + 1)
                m.d.sync += [slot.eq(turn), in_turn.eq(1), turn.eq(following), turns_left.eq(turns_left - 1)]
                fsm.go("look")
        with fsm.state("look"):
            fsm.go("ask")
        with fsm.state("ask"):
            fsm.go("choose")
            with m.If(wanted):
                m.d.sync += opening.start.eq(1)
                fsm.go("opening")
        with fsm.state("opening"), m.If(opening.last):
            m.d.sync += [source.start.eq(slot == n) for n, source in enumerate(self.sources)]
            fsm.go("body")
        with fsm.state("body"), m.If(done):
            kept = ~store.overflow & ~(in_turn & (overdrawn | skipping))
            m.d.sync += [store.keep.eq(kept), store.drop.eq(~kept)]
            fsm.go("close")
        with fsm.state("close"):
            with m.If(store.drop & ~free_of_charge):
                m.d.sync += self.skipped.eq(self.skipped + 1)
            with m.If(store.drop & in_turn & ~skipping):
                m.d.sync += [skipping.eq(1), first_turn.eq(slot)]
            fsm.go("seal")
        with fsm.state("seal"), m.If(store.ready):
            fsm.go("choose")
        with m.If(self.drain):
            m.d.sync += [turn.eq(first_turn), turns_left.eq(len(self.slots) - self.prompt_slots + 1), skipping.eq(0)]
        m.d.sync += self.idle.eq(fsm["choose"] & framer.idle)
        return m

    def _keep_credit(self, m: Module, store: PacketStore, opening: Signal, free_of_charge: Signal) -> Signal:
        """Returns whether the report under way costs more than there is."""
        credit = Signal(16)
        balance = Signal(range(-(1 << 17), 1 << 17))  # the credit, less what that report costs so far
        pushed, paid = delayed(m, store.push), delayed(m, store.keep & ~free_of_charge)
        with m.If(opening):
            m.d.sync += balance.eq(credit)
        with m.Elif(pushed):
            m.d.sync += balance.eq(balance - Mux(store.opened, 1 + PACKET_OVERHEAD, 1))
        earned = delayed(m, credit + self.settings.credit)
        capped = delayed(m, less(self.settings.credit_limit, earned))
        with m.If(self.earn):
            m.d.sync += credit.eq(Mux(capped, self.settings.credit_limit, earned))
        with m.Elif(paid):
            m.d.sync += credit.eq(Mux(balance < 0, 0, balance))
        return balance < 0
