"""The link's control blocks, for every input that their neighbours can give."""

from amaranth import Cat, Mux, Signal, signed

from tests.hdl.proofs import Proof
from theodolite_hdl.link.committer import Committer
from theodolite_hdl.link.framing import SEQUENCE_AT, SIZE_AT, Framer
from theodolite_hdl.link.packets import HEADER_BYTES
from theodolite_hdl.link.receiver import Receiver
from theodolite_hdl.link.reporter import Reporter
from theodolite_hdl.protocol.commands import COMMIT, END, MAX_LEAD
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.reports import PACKET_OVERHEAD, URGENT_PAYLOAD, Kind


def test_framing_and_the_choice_of_packet(tmp_path):
    dut = Framer()
    p, (bulk, urgent) = Proof(dut), dut.packets
    m, chose_urgent, offset = p.m, p["chose_urgent"], p["offset"]
    for n, ring in enumerate(dut.packets):
        p.assume(f"a_packet_waits_until_released_{n}", ring.waiting, p.past(ring.waiting & ~ring.release))
        p.assume(f"sizes_are_legal_{n}", (ring.byte > 0) & (ring.byte <= URGENT_PAYLOAD), p.past(offset, 2) == SIZE_AT)

    # A receiver, which knows where packets end only from the bytes.
    offered = dut.o.valid & ~p.past(dut.o.valid)
    seen, size, packets = Signal(8), Signal(8), Signal(8)
    ends = offered & (seen > SIZE_AT) & (seen == size + PACKET_OVERHEAD - 1)
    with m.If(offered):
        m.d.sync += [seen.eq(Mux(ends, 0, seen + 1)), packets.eq(packets + ends)]
        with m.If(seen == SIZE_AT):
            m.d.sync += size.eq(dut.o.payload)
    sent, known_size = seen + offered, Mux(offered & (seen == SIZE_AT), dut.o.payload, size)
    choosing, in_packet, in_crc = (p.state(name) for name in ("choose", "packet", "crc"))
    begins = in_packet & p.past(choosing)

    p.always(
        "a_byte_holds_until_taken",
        dut.o.valid & (dut.o.payload == p.past(dut.o.payload)),
        p.past(dut.o.valid & ~dut.o.ready),
    )
    p.always("packets_are_as_long_as_their_size_says", Mux(offered, ends, seen == 0), choosing)
    p.always("sequence_numbers_count_packets", dut.o.payload == packets, offered & (seen == SEQUENCE_AT))
    p.always("every_byte_enters_the_crc_once", (p["add"] == offered) & ~(offered & p["check.busy"]))
    p.always("urgent_packets_go_first", chose_urgent == p.past(urgent.waiting), begins)
    p.always("packets_never_interleave", chose_urgent == p.past(chose_urgent), ~p.past(choosing))
    p.always("only_a_waiting_packet_is_read", Mux(chose_urgent, urgent.waiting, bulk.waiting), in_packet)
    p.always("a_packet_is_released_once", (urgent.release | bulk.release) == (in_crc & p.past(in_packet)))

    p.always("lemma_size", (known_size > 0) & (known_size <= URGENT_PAYLOAD), in_crc | (in_packet & (offset > SIZE_AT)))
    p.always("lemma_offset", sent == offset, in_packet)
    payload_sent = Mux(offset > HEADER_BYTES, offset - HEADER_BYTES, 0)
    left = p["payload_left"]
    p.always("lemma_left", (left + payload_sent == known_size) & (left > 0), in_packet & (offset > SIZE_AT))
    p.always("lemma_crc", Mux(in_crc, sent == known_size + HEADER_BYTES + p["crc_sent"], p["crc_sent"] == 0))
    p.always("lemma_sequence", p["sequence"] == (packets + (in_crc | ends))[:8])

    p.cover("an_urgent_packet_overtakes", begins & chose_urgent & bulk.waiting)
    p.cover("a_size_is_sent", offered & (seen == SIZE_AT))
    p.run(tmp_path, depth=6, cover_depth=35)


def test_the_command_parser(tmp_path):
    depth = 64
    dut = Receiver(depth)
    p = Proof(dut)
    m, gap = p.m, Signal(range(Receiver.BYTE_CYCLES), init=Receiver.BYTE_CYCLES - 1)
    m.d.sync += gap.eq(Mux(dut.i.valid, 0, gap + (gap != gap.init)))
    p.assume("bytes_keep_their_distance", gap == gap.init, dut.i.valid)
    delimiter, keep, drop = dut.i.valid & (dut.i.payload == END), p["keep"], p["drop"]
    head, kept, tail = (p[f"queue.{name}"] for name in ("head", "kept", "tail"))
    used, checked = ((pointer - tail)[: len(tail)] for pointer in (head, kept))

    p.always("only_intact_commits_are_kept", p.past(p["check.intact"]) & (dut.commands.kind == COMMIT), keep)
    p.always(
        "only_intact_commands_act",
        p.past(p["check.intact"]) & (dut.commands.index >= dut.SHORTEST),
        dut.commands.accepted,
    )
    p.always("a_commit_that_overflowed_is_not_kept", ~p["queue.overflow"], keep)
    p.always("each_delimiter_keeps_or_drops", (keep + drop) == p.past(delimiter, 2))
    fresh = (dut.commands.index == 0) & ~p["escaped"] & (p["check.crc"] == 0) & ~p["queue.overflow"] & (head == kept)
    p.always("a_delimiter_wipes_the_slate", fresh, p.past(delimiter, 4))
    p.always("the_crc_misses_no_byte", ~p["check.busy"], dut.commands.valid | p.past(delimiter))
    p.always("unchecked_bytes_are_never_read", checked != 0, p["queue.fetching"][0])
    p.always("unread_bytes_are_never_overwritten", used < depth - 1)

    p.always("lemma_gap", gap <= gap.init)
    p.always("lemma_order", checked <= used)
    quiet, reach = gap == gap.init, (head - (tail & ~3))[: len(tail)]  # from the start of the tail's sixteenth
    p.always("lemma_room", (reach >= tail[:2]) & (reach <= depth - 4 + (head == kept)), quiet)
    p.always("lemma_trial", (head != kept) | p["queue.overflow"], quiet & (dut.commands.index != 0))

    p.cover("a_command_is_refused", dut.refused)
    p.cover("a_byte_is_unescaped", dut.commands.valid & (dut.commands.byte == END))
    p.run(tmp_path, depth=2 * Receiver.BYTE_CYCLES + 4, cover_depth=30)


def test_the_commit_logic(tmp_path):
    dut = Committer()
    p = Proof(dut)
    m, header = p.m, p["header"]
    frame, commit = header[16:], header[8:16]
    lateness = Signal(signed(16))
    m.d.comb += lateness.eq(dut.next_frame - frame)
    running, licensed = Signal(), Signal()  # between `run` and `done`; in a commit that was applied
    m.d.sync += running.eq(dut.run | (running & ~dut.done))
    m.d.sync += licensed.eq((licensed | dut.applied) & ~(dut.i.valid & dut.i.ready & dut.i.p.end))
    p.assume("run_waits_for_done", ~running, dut.run)
    was_late_by, was_aged = p.past(lateness), p.past(dut.age)

    p.always("registers_change_only_between_frames", running & ~dut.done, dut.writes.valid | dut.applied)
    p.always("only_an_applied_commit_writes", licensed, dut.writes.valid)
    p.always("no_commit_acts_early", was_late_by >= 0, dut.applied)
    p.always("no_commit_replaces_a_later_one", was_late_by <= was_aged, dut.applied)
    p.always("no_due_commit_is_refused", (was_late_by < -MAX_LEAD) | (was_late_by > was_aged), dut.refused)
    p.always("reports_name_the_commit_and_its_age", (dut.commit == commit) & (dut.age == was_late_by), dut.applied)
    held = p["holding"] & ~p.past(p["holding"])
    p.always("nothing_is_held_for_long", (was_late_by < 0) & (was_late_by >= -MAX_LEAD), held)

    p.always("lemma_running", (running & ~dut.done) == ~p.state("idle"))
    p.always("lemma_licensed", (licensed | dut.applied) == p.state("write", "bytes", "step"))

    p.cover("a_late_commit_writes", dut.writes.valid & (dut.age == 3))
    p.cover("a_held_commit_is_applied", dut.applied & p.past(p["holding"]))
    p.cover("a_commit_is_refused", dut.refused)
    p.run(tmp_path, depth=5, cover_depth=25)


def test_the_choice_of_report(tmp_path):
    slots = [(Kind.STATUS, 0), (Kind.FIX, 0), (Kind.HISTOGRAMS, 0), (Kind.HISTOGRAMS, 1)]
    dut = Reporter(slots, Profile(8, 8, bulk_queue_bytes=256))
    p = Proof(dut)
    m, slot = p.m, p["slot"]
    starts, pending = Cat(each.start for each in dut.sources), Cat(each.pending for each in dut.sources)
    speaking = Signal(len(slots))
    m.d.sync += speaking.eq((speaking | starts) & ~Cat(each.done for each in dut.sources))
    for n, source in enumerate(dut.sources):
        p.assume(f"pending_holds_until_started_{n}", source.pending, p.past(source.pending & ~source.start))
        p.assume(f"only_a_started_source_speaks_{n}", speaking[n], source.valid | source.done)
    chose = p.state("look")

    p.always("one_source_speaks_at_a_time", (speaking == 0) & (starts == 1 << slot), starts != 0)
    p.always("only_a_pending_source_is_started", (starts & ~pending) == 0)
    p.always("bulk_waits_for_what_is_prompt", (slot < 2) & ~p["in_turn"], chose & (p.past(pending[:2], 2) != 0))
    p.always("the_status_goes_before_all", slot == 0, chose & p.past(pending[0], 2))
    p.always("a_report_is_kept_or_dropped_not_both", (p["keep"] + p["drop"]) == p.state("close"))
    p.always(
        "an_urgent_report_is_dropped_only_for_want_of_room", p.past(p["store.overflow"]), p["drop"] & ~p["in_turn"]
    )

    p.always("lemma_speaking", p.state("body") & (speaking == 1 << slot), speaking != 0)
    p.always("lemma_pending", pending.bit_select(slot, 1), p.state("opening"))

    p.cover("a_fix_overtakes_a_turn", starts[1] & pending[2] & (p["turns_left"] > 1))
    p.cover("bulk_is_skipped_for_want_of_credit", p["drop"] & p["in_turn"])
    p.run(tmp_path, depth=8, cover_depth=30)
