"""The device from pins to pins: a parallel camera, the datapath, a microsecond clock and a UART."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.camera import PINS, ParallelCamera
from theodolite_hdl.datapath import Datapath
from theodolite_hdl.link.committer import register
from theodolite_hdl.link.uart import Uart
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.registers import PANEL_ADDRESS
from theodolite_hdl.protocol.service import Camera

MEGAHERTZ = 1_000_000


class Device(wiring.Component):
    """`camera` is sampled in the `pixel` domain; the rest runs in `sync`, at `clock_hz`.

    Latency, rate and RAM: those of its parts.
    """

    def __init__(self, profile: Profile, clock_hz: int, baud: int) -> None:
        if profile.lanes != 1:
            raise ValueError("a parallel camera feeds one lane")
        if clock_hz % baud or clock_hz % MEGAHERTZ:
            raise ValueError("the clock must be a whole multiple of the baud rate and of 1 MHz")
        self.profile, self.clock_hz, self.baud = profile, clock_hz, baud
        super().__init__({"camera": In(PINS), "rx": In(1, init=1), "tx": Out(1, init=1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.camera = camera = ParallelCamera()
        m.submodules.datapath = datapath = Datapath(self.profile)
        m.submodules.uart = uart = Uart(self.clock_hz // self.baud)
        wiring.connect(m, camera.o, datapath.pixels)
        wiring.connect(m, uart.received, datapath.commands)
        wiring.connect(m, datapath.reports, uart.send)
        m.d.comb += [
            camera.pins.eq(self.camera),
            camera.settings.eq(register(m, datapath.writes, PANEL_ADDRESS, Camera)),
            uart.rx.eq(self.rx),
            self.tx.eq(uart.tx),
        ]
        prescaler = Signal(range(self.clock_hz // MEGAHERTZ))
        m.d.sync += prescaler.eq(prescaler + 1)
        with m.If(prescaler == self.clock_hz // MEGAHERTZ - 1):
            m.d.sync += [prescaler.eq(0), datapath.timestamp.eq(datapath.timestamp + 1)]
        return m
