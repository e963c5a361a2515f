"""The ULX3S, with a parallel camera on an angled female header at J1."""

from amaranth import ClockDomain, Elaboratable, Module, Signal
from amaranth.build import Attrs, Clock, Pins, Platform, Resource, Subsignal
from amaranth.lib import io

from theodolite_boards.ecp5 import pll_domain
from theodolite_hdl.device import Device
from theodolite_hdl.protocol.profile import Profile

CLOCK_HZ = 96_000_000
XCLK_HZ = 24_000_000
BAUD = 3_000_000


def camera_resource(pixel_clock_hz: int) -> Resource:
    def pins(names: str, direction: str) -> Pins:
        return Pins(names, dir=direction, conn=("gpio", 0))

    weak = Attrs(DRIVE="4")  # the FPGA's 3.3 V is above the sensor's I/O rail
    return Resource(
        "camera",
        0,
        Subsignal("pclk", pins("2+", "i"), Clock(pixel_clock_hz)),
        Subsignal("vsync", pins("1-", "i")),
        Subsignal("href", pins("1+", "i")),
        Subsignal("data", pins("10+ 10- 9+ 9- 8+ 8- 7+ 7-", "i")),
        Subsignal("xclk", pins("2-", "o"), weak),
        Subsignal("reset_n", pins("3-", "o"), weak),
        Subsignal("power_down", pins("3+", "o"), weak),
        Attrs(IO_TYPE="LVCMOS33"),
    )


class Top(Elaboratable):
    """`clocks_hz` lists the clocks that its logic runs on. LED 0 shows that the PLL is locked."""

    def __init__(self, profile: Profile, pixel_clock_hz: int) -> None:
        self.profile, self.pixel_clock_hz = profile, pixel_clock_hz
        self.clocks_hz = CLOCK_HZ, pixel_clock_hz

    def elaborate(self, platform: Platform) -> Module:
        m = Module()
        platform.add_resources([camera_resource(self.pixel_clock_hz)])
        camera, uart = platform.request("camera", dir="-"), platform.request("uart", dir="-")

        def pin(direction: str, port: io.PortLike, domain: str | None = None) -> Signal:
            """Registered in the I/O cell if a domain is given."""
            registered = {f"{direction}_domain": domain}
            buffer = io.FFBuffer(direction, port, **registered) if domain else io.Buffer(direction, port)
            m.submodules += buffer
            return getattr(buffer, direction)

        m.domains.sync = sync = ClockDomain(reset_less=True)
        m.domains.pixel = pixel = ClockDomain(reset_less=True)
        locked = pll_domain(m, pin("i", platform.request("clk25", dir="-")), sync, CLOCK_HZ)
        m.submodules.device = device = Device(self.profile, CLOCK_HZ, BAUD)

        xclk = Signal(range(CLOCK_HZ // XCLK_HZ))
        # The sensor is held in reset for over 1 ms with its clock running.
        power_on = Signal(range(2 * CLOCK_HZ // 1000 << 1))
        m.d.sync += [xclk.eq(xclk + 1), power_on.eq(power_on + ~power_on[-1])]
        m.d.comb += [
            pixel.clk.eq(pin("i", camera.pclk)),
            *(device.camera[name].eq(pin("i", getattr(camera, name), "pixel")) for name in ("data", "href", "vsync")),
            pin("o", camera.xclk, "sync").eq(xclk[-1]),
            pin("o", camera.reset_n).eq(power_on[-1]),
            pin("o", camera.power_down).eq(0),
            device.rx.eq(pin("i", uart.rx)),
            pin("o", uart.tx).eq(device.tx),
            pin("o", platform.request("led", 0, dir="-")).eq(locked),
        ]
        return m
