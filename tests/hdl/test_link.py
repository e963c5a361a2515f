"""Benches for each block between the datapath and the wire."""

import cocotb
import numpy as np
import pytest
from cocotb.triggers import ClockCycles, RisingEdge, Timer

from theodolite.link.decoder import Decoder
from theodolite.link.parser import LinkErrors
from theodolite_hdl.link.committer import Committer
from theodolite_hdl.link.queue import MessageQueue
from theodolite_hdl.link.receiver import Receiver
from theodolite_hdl.link.reporter import Reporter
from theodolite_hdl.link.uart import Uart
from theodolite_hdl.protocol.commands import END, ESCAPE, MAX_AGE, MAX_LEAD, QUEUE_BYTES, CommandHeader, encode_commit
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.registers import Settings
from theodolite_hdl.protocol.reports import PACKET_OVERHEAD, Kind, PacketHeader, wire_bytes
from theodolite_sim.bench import PERIOD_NS, collect, pulse, push, simulate, until, word

END_WORD = 0x100


def messages(words):
    ends = [n for n, each in enumerate(words) if each & END_WORD]
    assert not words or ends[-1] == len(words) - 1
    return [bytes(words[start + 1 : end]) for start, end in zip([-1, *ends], ends, strict=False)]


async def keeps_whole_messages(dut, stall):
    rng = np.random.default_rng(1)
    out, kept, overflows = collect(dut, "o", stall), [], 0
    for _ in range(60):
        message = rng.bytes(int(rng.integers(1, 70)))
        for byte in message:
            dut.byte.value = byte
            await pulse(dut, dut.push)
            await ClockCycles(dut.clk, 2)
        overflows += int(dut.overflow.value)
        keep = not dut.overflow.value and rng.random() < 0.8
        kept += [message] * keep
        await pulse(dut, dut.keep if keep else dut.drop)
        await ClockCycles(dut.clk, int(rng.choice([2, 2, 300])))
    await until(dut, dut.empty)
    assert messages(out) == kept and len(kept) > 10 and overflows > 3


@pytest.mark.parametrize("stall", [0.5, 0.8])
def test_queue(stall):
    simulate(MessageQueue(128), keeps_whole_messages, stall=stall)


def unescaped(command):
    return command[1:-1].replace(b"\xdb\xdc", b"\xc0").replace(b"\xdb\xdd", b"\xdb")


async def passes_only_intact_commands(dut):
    out, refusals = collect(dut, "o"), []

    async def count_refusals():
        while True:
            refusals.append(await until(dut, dut.refused))

    cocotb.start_soon(count_refusals())
    good = encode_commit(CommandHeader(), [(0, bytes([END, ESCAPE, ESCAPE, 0xDC, 0xDD, END]))])
    huge = encode_commit(CommandHeader(), [(0, bytes(256))] * (QUEUE_BYTES // 256))
    bad = [good[:5] + good[6:], good[:5] + good[4:], good[:6] + b"?" + good[7:], bytes([END, 0, 0, 0, 0, END]), huge]
    await push(dut, "i", good + b"".join(each + good for each in bad), gap=lambda: Receiver.BYTE_CYCLES - 1)
    await ClockCycles(dut.clk, 300)
    assert messages(out) == [unescaped(good)] * (len(bad) + 1) and len(refusals) == len(bad)


def test_receiver():
    simulate(Receiver(), passes_only_intact_commands)


async def applies_what_is_due(dut):
    writes = collect(dut, "writes")

    async def offer(command):
        dut.empty.value = 0
        await push(dut, "i", [*command, END_WORD])
        dut.empty.value = 1

    async def between_frames(next_frame, commit_frame=None):
        """Returns whether anything was written."""
        writes.clear()
        dut.tick.value = 1
        await ClockCycles(dut.clk, next_frame - int(dut.next_frame.value) & 0xFFFF)
        dut.tick.value = 0
        if commit_frame is not None:
            header = CommandHeader(commit=commit_frame & 0xFF, frame=commit_frame & 0xFFFF)
            cocotb.start_soon(offer(unescaped(encode_commit(header, [(0x1FF, b"ab"), (7, b"c")]))))
        await ClockCycles(dut.clk, 4)
        await pulse(dut, dut.run)
        await until(dut, dut.done)
        await ClockCycles(dut.clk, 4)
        assert writes in ([], [0x1FF | ord("a") << 16, 0x200 | ord("b") << 16, 7 | ord("c") << 16])
        return bool(writes)

    base = 0xFFFC  # the frame number wraps part of the way through
    dut.next_frame.value = base - 1
    await RisingEdge(dut.clk)
    assert await between_frames(base, base) and dut.age.value == 0
    assert not await between_frames(base + 1, base + 3)
    assert not await between_frames(base + 2)
    assert await between_frames(base + 3) and dut.commit.value == (base + 3) & 0xFF
    assert await between_frames(base + 8, base + 5) and dut.age.value == 3
    assert await between_frames(base + 9, base + 5) and dut.age.value == 4
    assert not await between_frames(base + 10, base + 4)
    assert not await between_frames(base + 11, base + 12 + MAX_LEAD)
    assert await between_frames(base + 12, base + 12)
    assert not await between_frames(base + 200) and dut.age.value == MAX_AGE


def test_committer():
    simulate(Committer(), applies_what_is_due)


SLOTS = [(Kind.FIX, 1), (Kind.HISTOGRAMS, 0), (Kind.HISTOGRAMS, 1)]
SMALL_QUEUE = Profile(8, 8, bulk_queue_bytes=1024)


async def offer_report(dut, slot, body):
    port = f"sources_{slot}"
    dut[f"{port}_pending"].value = 1
    await until(dut, dut[f"{port}_start"])
    dut[f"{port}_pending"].value = 0
    for byte in body:
        dut[f"{port}_byte"].value = byte
        await pulse(dut, dut[f"{port}_valid"])
    await pulse(dut, dut[f"{port}_done"])


async def run_frame(dut, frame, bodies):
    dut.frame.value = frame
    await ClockCycles(dut.clk, 4)
    await pulse(dut, dut.earn)
    for slot, body in bodies.items():
        cocotb.start_soon(offer_report(dut, slot, body))
    await pulse(dut, dut.drain)
    await until(dut, dut.drained)


async def shares_the_credit(dut, length):
    """The credit is exactly that of one report, so the two slots must take turns."""
    out, body = collect(dut, "o", stall=0.3), bytes(range(length))
    cost = wire_bytes(Kind.HISTOGRAMS, length)
    for frame, credit in enumerate([cost] * 4 + [cost - 1]):
        dut.settings.value = word(Settings(credit=credit, credit_limit=credit).pack())
        await run_frame(dut, frame, {1: body, 2: body})
        await ClockCycles(dut.clk, 30)
        await until(dut, dut.idle)
    reports = Decoder().feed(bytes(out))
    assert [(each.frame, each.window, each.body) for each in reports] == [(n, n % 2, body) for n in range(4)]
    assert (len(out), dut.skipped.value) == (4 * cost, 6)


@pytest.mark.parametrize("length", [1, 47, 48, 49, 102, 103])
def test_reporter_credit(length):
    simulate(Reporter(SLOTS, SMALL_QUEUE), shares_the_credit, length=length)


async def puts_the_fix_first(dut):
    dut.settings.value = word(Settings(credit=60_000, credit_limit=60_000).pack())
    out, decoder = collect(dut, "o", stall=0.95), Decoder()
    bulk, fix, queued_at = bytes(200), bytes(range(76)), []
    for frame in range(6):
        await run_frame(dut, frame, {1: bulk, 2: bulk})
        await offer_report(dut, 0, fix)
        await ClockCycles(dut.clk, 20)
        queued_at.append(len(out))
        await ClockCycles(dut.clk, 5000)
    await until(dut, dut.idle)
    reports = decoder.feed(bytes(out))
    assert decoder.errors == LinkErrors()
    assert [each.body for each in reports if each.kind is Kind.FIX] == [fix] * 6
    sent = [each.body for each in reports if each.kind is Kind.HISTOGRAMS]
    assert sent == [bulk] * (12 - int(dut.skipped.value)) and 2 < len(sent) < 12

    at, fix_starts = 0, []
    while at < len(out):
        header = PacketHeader.unpack(bytes(out[at:]))
        assert header.size + PACKET_OVERHEAD <= (96 if header.kind == Kind.FIX else 64)
        fix_starts += [at] * (header.kind == Kind.FIX)
        at += header.size + PACKET_OVERHEAD
    assert all(start - queued <= 64 for start, queued in zip(fix_starts, queued_at, strict=True))


def test_reporter_on_a_slow_link():
    simulate(Reporter(SLOTS, SMALL_QUEUE), puts_the_fix_first)


DIVISOR = 32
TEXT = bytes([0x00, 0xFF, 0x55, 0xAA, 0x01, 0x80, 0xC3])


async def receives(dut, clock_error):
    bit_ps = round(DIVISOR * PERIOD_NS * 1000 * (1 + clock_error))

    async def wave(*levels, each_ps=bit_ps):
        for level in levels:
            dut.rx.value = level
            await Timer(each_ps, "ps")

    received = collect(dut, "received")
    await wave(*[1] * 12)
    await wave(0, each_ps=bit_ps // 5)  # a glitch
    await wave(1)
    for byte in TEXT:
        await wave(0, *(byte >> n & 1 for n in range(8)), 1)
    await wave(*[0] * 10, 1, 1)  # no stop bit
    assert bytes(received) == TEXT


@pytest.mark.parametrize("clock_error", [-0.03, 0, 0.03])
def test_uart_receives(clock_error):
    simulate(Uart(DIVISOR), receives, clock_error=clock_error)


async def transmits(dut):
    cocotb.start_soon(push(dut, "send", TEXT))
    while dut.tx.value:
        await RisingEdge(dut.clk)
    for level in (bit for byte in TEXT for bit in (0, *(byte >> n & 1 for n in range(8)), 1)):
        for _ in range(DIVISOR):
            assert dut.tx.value == level
            await RisingEdge(dut.clk)


def test_uart_transmits_without_gaps():
    simulate(Uart(DIVISOR), transmits)
