"""The device, from a camera's and two motors' pins to the bytes of a link."""

from dataclasses import replace

from amaranth import Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.camera import PINS, ParallelCamera
from theodolite_hdl.datapath import Datapath
from theodolite_hdl.link.committer import register
from theodolite_hdl.parts import BYTES, delayed, pushed, rose, ticker
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.registers import PANEL_ADDRESS, Panel
from theodolite_hdl.protocol.reports import Kind
from theodolite_hdl.protocol.service import Reply
from theodolite_hdl.service.i2c import LINE
from theodolite_hdl.service.motors import MOTOR_PINS, Motors
from theodolite_hdl.service.preview import Preview
from theodolite_hdl.service.requests import Requests

MEGAHERTZ = 1_000_000
LAMPS = data.StructLayout({"frames": 1, "link": 1, "locked": 1, "blink": 1})
BLINK_BIT = 17  # of the microsecond clock: about 4 Hz


class Device(wiring.Component):
    """`camera` is sampled in the `pixel` domain; the rest runs in `sync`, at `clock_hz`.

    `identity` is the reply's account of the board, the link, the preview and whether there are motors. A lamp stays
    lit for a quarter to half a second after the latest frame or intact command.

    Latency, rate and RAM: those of its parts.
    """

    def __init__(self, profile: Profile, clock_hz: int, identity: Reply) -> None:
        if profile.lanes != 1:
            raise ValueError("a parallel camera feeds one lane")
        if clock_hz % MEGAHERTZ:
            raise ValueError("the clock must be a whole multiple of 1 MHz")
        self.profile, self.clock_hz = profile, clock_hz
        build = {name: getattr(profile, name) for name in ("features", "lean", "max_width", "max_height")}
        self.identity = replace(identity, clock_mhz=clock_hz // MEGAHERTZ, **build)
        super().__init__(
            {
                "camera": In(PINS),
                "awake": Out(1),
                "released": Out(1),
                "scl": Out(LINE),
                "sda": Out(LINE),
                "pulse": In(1),
                "motors": Out(MOTOR_PINS),
                "lamps": Out(LAMPS),
                "commands": In(pushed(8)),
                "reports": Out(BYTES),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        kinds = [Kind.AXES] * self.identity.motors + [Kind.REPLY, Kind.PREVIEW]
        m.submodules.camera = camera = ParallelCamera()
        m.submodules.datapath = datapath = Datapath(self.profile, kinds)
        m.submodules.requests = requests = Requests(self.identity, self.clock_hz)
        m.submodules.preview = preview = Preview(self.profile, self.identity.pages)
        services = dict(zip(kinds, datapath.services, strict=True))
        for source, sink in (
            (camera.o, datapath.pixels),
            (camera.samples, requests.samples),
            (wiring.flipped(self.commands), datapath.commands),
            (datapath.reports, wiring.flipped(self.reports)),
            (datapath.overheard, requests.commands),
            (datapath.scan, preview.i),
            (requests.report, services[Kind.REPLY]),
            (preview.report, services[Kind.PREVIEW]),
            (requests.scl, wiring.flipped(self.scl)),
            (requests.sda, wiring.flipped(self.sda)),
        ):
            wiring.connect(m, source, sink)

        now, microsecond = datapath.timestamp, delayed(m, ticker(m, self.clock_hz // MEGAHERTZ))
        with m.If(microsecond):
            m.d.sync += now.eq(now + 1)
        panel = register(m, datapath.writes, PANEL_ADDRESS, Panel)
        blink_starts = rose(m, now[BLINK_BIT])

        def lately(event: Signal) -> Signal:
            recent = Signal(2)
            with m.If(event):
                m.d.sync += recent.eq(0b11)
            with m.Elif(blink_starts):
                m.d.sync += recent.eq(recent >> 1)
            return recent[0]

        m.d.comb += [
            camera.pins.eq(self.camera),
            camera.settings.eq(requests.camera),
            self.awake.eq(requests.camera.awake),
            self.released.eq(requests.camera.released),
            requests.now.eq(now),
            requests.pulse.eq(self.pulse),
            requests.page_sent.eq(preview.report.done),
            preview.ask.eq(requests.ask),
            preview.page.eq(requests.page),
            preview.step.eq(panel.preview_step),
            self.lamps.frames.eq(lately(datapath.started)),
            self.lamps.link.eq(lately(datapath.overheard.accepted)),
            self.lamps.blink.eq(now[BLINK_BIT]),
        ]
        m.d.comb += self.lamps.locked.eq(delayed(m, panel.locked & self.lamps.link & self.lamps.frames))
        if self.identity.motors:
            m.submodules.motors = motors = Motors(self.clock_hz)
            wiring.connect(m, datapath.overheard, motors.commands)
            wiring.connect(m, motors.report, services[Kind.AXES])
            wiring.connect(m, motors.pins, wiring.flipped(self.motors))
            m.d.comb += [motors.now.eq(now), motors.microsecond.eq(microsecond), motors.frame.eq(datapath.started)]
        return m
