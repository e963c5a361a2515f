"""The direct USB port, against a full-speed host that works on the two wires."""

from itertools import groupby
from types import SimpleNamespace

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.crc.catalog import CRC5_USB, CRC16_USB
from amaranth.lib.wiring import In, Out
from cocotb.clock import Clock
from cocotb.triggers import Timer

from theodolite.link.decoder import Decoder
from theodolite.link.parser import LinkErrors
from theodolite_boards.catalogue import DIRECT_USB_IDS
from theodolite_boards.usb import UsbSerial
from theodolite_hdl.device import Device
from theodolite_hdl.protocol.commands import encode
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.reports import Kind
from theodolite_hdl.protocol.service import PAGE_BYTES, Operation, Reply, Request
from theodolite_sim.bench import simulate

BIT_PS = 83_336
SE0, K, J = range(3)  # D+ in bit 1, D- in bit 0
OUT, IN, SETUP, DATA0, DATA1, ACK, NAK = 0x1, 0x9, 0xD, 0x3, 0xB, 0x2, 0xA
DATA_ENDPOINT = 4


class UsbDevice(wiring.Component):
    def __init__(self):
        super().__init__({"host": In(2), "line": Out(2), "driving": Out(1), "pullup": Out(1)})

    def elaborate(self, platform):
        m = Module()
        minus, plus = (SimpleNamespace(i=self.line[n], o=Signal(), oe=Signal()) for n in range(2))
        m.submodules.usb = usb = UsbSerial(SimpleNamespace(d_p=plus, d_n=minus, pullup=SimpleNamespace(o=self.pullup)))
        m.submodules.device = device = Device(Profile(16, 8, lean=True), 48_000_000, Reply(usb=1, pages=1))
        wiring.connect(m, usb.received, device.commands)
        wiring.connect(m, device.reports, usb.send)
        m.d.comb += [self.driving.eq(plus.oe), self.line.eq(self.host)]
        with m.If(plus.oe):
            m.d.comb += self.line.eq(plus.o << 1 | minus.o)
        return m


class Host:
    def __init__(self, dut):
        self.dut, self.address = dut, 0

    async def hold(self, level, bits=1):
        self.dut.host.value = level
        await Timer(bits * BIT_PS, "ps")

    async def send(self, pid, payload=b""):
        await self.hold(J, 3)
        level, ones = J, 0
        for bit in (byte >> n & 1 for byte in bytes([0x80, pid | (pid ^ 15) << 4]) + payload for n in range(8)):
            ones = ones + 1 if bit else 0
            for changes in [not bit] + [True] * (ones == 6):
                level ^= 3 * changes
                await self.hold(level)
            ones %= 6
        await self.hold(SE0, 2)
        await self.hold(J)

    async def receive(self):
        levels = []
        for _ in range(4 * 18):  # the longest that a device may take to answer
            if self.dut.line.value == K:
                break
            await Timer(BIT_PS // 4, "ps")
        await Timer(BIT_PS // 4, "ps")
        while self.dut.driving.value and self.dut.line.value != SE0:
            levels.append(int(self.dut.line.value))
            await Timer(BIT_PS, "ps")
        await self.hold(J, 2)
        bits = "".join(str(int(level == before)) for before, level in zip([J, *levels], levels, strict=False))
        assert max(len(list(run)) for bit, run in groupby(bits) if bit == "1") <= 6
        bits = bits.replace("1111110", "111111")
        sync, pid, *data = (int(bits[n : n + 8][::-1], 2) for n in range(0, len(bits), 8))
        assert sync == 0x80 and (not data or CRC16_USB(8).compute(data[:-2]) == data[-2] | data[-1] << 8)
        return pid & 15, bytes(data[:-2])

    async def token(self, pid, endpoint):
        target = self.address | endpoint << 7
        await self.send(pid, (target | CRC5_USB(11).compute([target]) << 11).to_bytes(2, "little"))

    async def write(self, token, endpoint, pid, data):
        answer = NAK
        while answer == NAK:
            await self.token(token, endpoint)
            await self.send(pid, data + CRC16_USB(8).compute(data).to_bytes(2, "little"))
            answer, _ = await self.receive()
        assert answer == ACK

    async def read(self, endpoint):
        """A transfer: up to a short packet."""
        data = b""
        while True:
            await self.token(IN, endpoint)
            pid, packet = await self.receive()
            if pid != NAK:
                assert pid in (DATA0, DATA1)
                await self.send(ACK)
                data += packet
                if len(packet) < 64:
                    return data

    async def control(self, request, value, length=0):
        await self.write(
            SETUP, 0, DATA0, bytes([0x80 * bool(length), request, value & 255, value >> 8, 0, 0, length, 0])
        )
        data = await self.read(0)
        if length:
            await self.write(OUT, 0, DATA1, b"")
        return data


async def enumerates_and_carries_reports(dut):
    for domain, period in (("usb_io", BIT_PS // 4), ("usb", BIT_PS)):
        dut[f"{domain}_rst"].value = 0
        Clock(dut[f"{domain}_clk"], period, unit="ps").start()
    host = Host(dut)
    await host.hold(J, 20)
    assert dut.pullup.value
    await host.hold(SE0, 120)
    await host.hold(J, 20)
    descriptor = await host.control(6, 0x100, 18)
    assert (int.from_bytes(descriptor[8:10], "little"), int.from_bytes(descriptor[10:12], "little")) == DIRECT_USB_IDS
    await host.control(5, 9)
    host.address = 9
    configuration = await host.control(6, 0x200, 255)
    assert len(configuration) == configuration[2] and bytes([7, 5, 0x80 | DATA_ENDPOINT, 2, 64]) in configuration
    await host.control(9, 1)

    decoder = Decoder()
    await host.write(OUT, DATA_ENDPOINT, DATA0, encode(Request(tag=5).pack()))
    (report,) = decoder.feed(await host.read(DATA_ENDPOINT))
    assert (Reply.unpack(report.body).tag, Reply.unpack(report.body).usb) == (5, 1)
    await host.write(OUT, DATA_ENDPOINT, DATA1, encode(Request(operation=Operation.PAGE).pack()))
    (report,) = decoder.feed(await host.read(DATA_ENDPOINT))
    assert (report.kind, len(report.body), decoder.errors) == (Kind.PREVIEW, 1 + PAGE_BYTES, LinkErrors())


def test_the_port_enumerates_and_carries_reports():
    simulate(UsbDevice(), enumerates_and_carries_reports, max_cycles=100_000)
