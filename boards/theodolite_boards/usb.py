"""The direct USB port: a full-speed serial device, through LUNA."""

from amaranth import Module, Signal
from amaranth.lib import fifo, wiring
from amaranth.lib.wiring import In, Out
from luna.gateware.usb.devices.acm import USBSerialDevice

from theodolite_boards.catalogue import DIRECT_USB_IDS
from theodolite_hdl.link.receiver import Receiver
from theodolite_hdl.parts import BYTES, delayed, pushed, ticker

CLOCKS = {"usb_io": 48_000_000, "usb": 12_000_000}
BYTES_A_SECOND = 800_000  # two thirds of what bulk transfers can carry, as the host and the bus have other work
FLUSH_CYCLES = 31


class UsbSerial(wiring.Component):
    """Has the UART's streams. `bus` is what LUNA takes: the port's pins, or a UTMI interface.

    Latency: a part-filled packet is offered `FLUSH_CYCLES` of the `usb` clock after its last byte. Rate: that of
    the bus. RAM: LUNA's packet buffers, and 2 x 4 bytes.
    """

    def __init__(self, bus: object) -> None:
        self.bus = bus
        super().__init__({"received": Out(pushed(8)), "send": In(BYTES)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        vendor, product = DIRECT_USB_IDS
        m.submodules.serial = serial = USBSerialDevice(
            bus=self.bus,
            idVendor=vendor,
            idProduct=product,
            manufacturer_string="theodolite",
            product_string="theodolite",
        )
        m.submodules.inward = inward = fifo.AsyncFIFO(width=8, depth=4, w_domain="usb", r_domain="sync")
        m.submodules.outward = outward = fifo.AsyncFIFO(width=8, depth=4, w_domain="sync", r_domain="usb")
        wiring.connect(m, wiring.flipped(self.send), outward.w_stream)
        m.d.comb += [
            serial.connect.eq(1),
            inward.w_data.eq(serial.rx.payload),
            inward.w_en.eq(serial.rx.valid),
            serial.rx.ready.eq(inward.w_rdy),
            inward.r_en.eq(ticker(m, Receiver.BYTE_CYCLES)),
            self.received.valid.eq(delayed(m, inward.r_en & inward.r_rdy)),
            self.received.payload.eq(delayed(m, inward.r_data)),
        ]

        # A byte is held back until the next one, or a pause, shows whether it ends a transfer.
        held, waited = Signal(), Signal(range(FLUSH_CYCLES + 1))
        m.d.comb += [
            outward.r_en.eq(~held),
            serial.tx.last.eq(~outward.r_rdy),
            serial.tx.valid.eq(held & (outward.r_rdy | (waited == FLUSH_CYCLES))),
        ]
        with m.If(~held):
            m.d.usb += [held.eq(outward.r_rdy), serial.tx.payload.eq(outward.r_data), waited.eq(0)]
        with m.Elif(serial.tx.valid & serial.tx.ready):
            m.d.usb += held.eq(0)
        with m.Elif(waited != FLUSH_CYCLES):
            m.d.usb += waited.eq(waited + 1)
        return m
