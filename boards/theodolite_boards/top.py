"""Puts the device on a board's pins."""

import importlib
from types import ModuleType, SimpleNamespace
from typing import Any

from amaranth import Cat, ClockDomain, Elaboratable, Module, Mux, Signal
from amaranth.build import Attrs, Clock, Pins, Platform, Resource
from amaranth.lib import io, wiring

from theodolite_boards.board import Board
from theodolite_hdl.device import Device
from theodolite_hdl.link.uart import FRAME_BITS, Uart
from theodolite_hdl.protocol.service import AXES, XCLK_HZ, Reply


def family_of(board: Board) -> ModuleType:
    return importlib.import_module(f"theodolite_boards.{board.family}")


def platform_of(board: Board, primitives: bool = True) -> Platform:
    """With `primitives`, the family's own stand in for the portable RAMs and multipliers."""
    module, name = board.platform.split(":")
    platform = getattr(importlib.import_module(module), name)()
    if primitives:
        vars(platform).update({name: hook for name, hook in vars(family_of(board)).items() if name.startswith("get_")})
    return platform


class Top(Elaboratable):
    """`clocks_hz` lists the clocks that its logic runs on.

    Four LEDs show clock lock, camera frames, link and target lock. With two, the first is lit for the clock and
    blinks for frames; the second blinks for the link and is lit for a target.
    """

    def __init__(self, board: Board, header: str | None, link: str, pixel_clock_hz: int) -> None:
        if link == "usb" and not board.direct_usb:
            raise ValueError(f"the {board.name} has no direct USB port")
        self.board, self.pins, self.pixel_clock_hz = board, board.pin_map(header), pixel_clock_hz
        self.family = family_of(board)
        self.usb = importlib.import_module("theodolite_boards.usb") if link == "usb" else None  # LUNA is slow to load
        self.clocks = {"sync": board.clock_hz, **(self.usb.CLOCKS if self.usb else {})}
        self.clocks_hz = *self.clocks.values(), pixel_clock_hz
        bytes_a_second = self.usb.BYTES_A_SECOND if self.usb else board.baud // FRAME_BITS
        self.identity = Reply(
            board=board.number,
            usb=bool(self.usb),
            motors="enable" in self.pins,
            link_kb_s=bytes_a_second // 1000,
            pages=board.preview_pages,
        )

    def elaborate(self, platform: Platform) -> Module:
        m, family = Module(), self.family

        def buffer(direction: str, port: io.PortLike, domain: str | None = None) -> io.Buffer:
            """Registered in the I/O cell if a domain is given."""
            registered = {f"{direction}_domain": domain}
            cell = io.FFBuffer(direction, port, **registered) if domain else io.Buffer(direction, port)
            m.submodules += cell
            return cell

        def pin(name: str, direction: str, attrs: Attrs, *clock: Clock, domain: str | None = None) -> io.Buffer:
            platform.add_resources([Resource(name, 0, Pins(self.pins[name].connector, dir=direction), *clock, attrs)])
            return buffer(direction, platform.request(name, dir="-"), domain)

        domains = {name: ClockDomain(name, reset_less=True) for name in (*self.clocks, "pixel")}
        m.domains += domains.values()
        locked = family.start_clocks(m, platform, {domains[name]: hz for name, hz in self.clocks.items()})
        m.submodules.device = device = Device(self.board.profile, self.board.clock_hz, self.identity)

        xclk = Signal(range(self.board.clock_hz // XCLK_HZ))
        m.d.sync += xclk.eq(Mux(xclk == self.board.clock_hz // XCLK_HZ - 1, 0, xclk + 1))
        sampled = [*(f"d{n}" for n in range(8)), "href", "vsync"]
        m.d.comb += [
            domains["pixel"].clk.eq(pin("pclk", "i", family.CLOCK_INPUT, Clock(self.pixel_clock_hz)).i),
            device.camera.eq(Cat(pin(name, "i", family.INPUT, domain="pixel").i for name in sampled)),
            pin("xclk", "o", family.OUTPUT, domain="sync").o.eq(xclk < self.board.clock_hz // XCLK_HZ // 2),
            pin("reset", "o", family.OUTPUT).o.eq(device.released),
            pin("pwdn", "o", family.OUTPUT).o.eq(~device.awake),
            device.pulse.eq(pin("pps", "i", family.PULLED_UP).i),
        ]
        for name, line in (("scl", device.scl), ("sda", device.sda)):
            open_drain = pin(name, "io", family.PULLED_UP)
            m.d.comb += [open_drain.o.eq(0), open_drain.oe.eq(line.low), line.level.eq(open_drain.i)]
        if self.identity.motors:
            m.d.comb += pin("enable", "o", family.OUTPUT).o.eq(~device.motors.enable)
            for n in range(AXES):
                m.d.comb += [
                    pin(f"step{n}", "o", family.OUTPUT).o.eq(device.motors.step[n]),
                    pin(f"direction{n}", "o", family.OUTPUT).o.eq(device.motors.direction[n]),
                    device.motors.end_stop[n].eq(pin(f"end_stop{n}", "i", family.PULLED_UP).i),
                ]

        lamps = device.lamps
        leds = [locked, lamps.frames, lamps.link, lamps.locked]
        if self.board.leds < len(leds):
            leds = [locked & ~(lamps.frames & lamps.blink), lamps.locked | (lamps.link & lamps.blink)]
        m.d.comb += [buffer("o", platform.request("led", n, dir="-")).o.eq(led) for n, led in enumerate(leds)]

        link: Any
        if self.usb:
            # The board file leaves the data pins pulled down, which would fight the pull-up that shows the device.
            for signal in platform.lookup("usb").ios[:2]:
                signal.attrs["PULLMODE"] = "NONE"
            port = platform.request("usb", dir="-")
            bus = {"d_p": buffer("io", port.d_p), "d_n": buffer("io", port.d_n), "pullup": buffer("o", port.pullup)}
            link = self.usb.UsbSerial(SimpleNamespace(**bus))
        else:
            link, port = Uart(self.board.clock_hz // self.board.baud), platform.request("uart", dir="-")
            m.d.comb += [link.rx.eq(buffer("i", port.rx).i), buffer("o", port.tx).o.eq(link.tx)]
        m.submodules.link = link
        wiring.connect(m, link.received, device.commands)
        wiring.connect(m, device.reports, link.send)
        return m
