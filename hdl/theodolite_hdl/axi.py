"""The datapath behind AXI4-Stream ports, for other people's designs."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.datapath import Datapath
from theodolite_hdl.link.receiver import Receiver
from theodolite_hdl.parts import delayed, ticker
from theodolite_hdl.protocol.profile import Profile

PIXEL_BYTES = 3
PIPELINE_BITS = 5  # a beat has reached the raster within 2^5 cycles


class AxiDatapath(wiring.Component):
    """Video comes as Y, Cb and Cr bytes for each lane, lowest first; `tuser` begins a frame and `tlast` ends a line.
    Lines must be whole beats.

    A frame's first beat is held off until the datapath is ready for it; no other beat ever waits. So a source that
    can wait loses no frame, and one that cannot must leave the gap that docs/gateware.md gives.

    Latency: a cycle more than the datapath's. Rate: a beat a cycle, and a command byte in `Receiver.BYTE_CYCLES`.
    RAM: the datapath's.
    """

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        plain = {"tdata": Out(8), "tvalid": Out(1), "tready": In(1)}
        video = plain | {"tdata": Out(8 * PIXEL_BYTES * profile.lanes), "tuser": Out(1), "tlast": Out(1)}
        super().__init__(
            {
                "s_axis_video": In(wiring.Signature(video)),
                "s_axis_command": In(wiring.Signature(plain)),
                "m_axis_report": Out(wiring.Signature(plain)),
                "microseconds": In(32),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.datapath = datapath = Datapath(self.profile)
        video, command, report, beat = self.s_axis_video, self.s_axis_command, self.m_axis_report, datapath.pixels
        # A frame that was cut short ends only when the next begins, so after a pause that one is let in.
        in_frame, waited = Signal(), Signal(PIPELINE_BITS + 1)
        ended = datapath.scan.valid & datapath.scan.p.place.frame_end
        m.d.sync += in_frame.eq(datapath.started | (in_frame & ~ended))
        m.d.sync += waited.eq(Mux(beat.valid, 0, waited + ~waited[-1]))
        m.d.comb += [
            video.tready.eq(~video.tuser | (waited[-1] & (datapath.ready | in_frame))),
            command.tready.eq(ticker(m, Receiver.BYTE_CYCLES)),
            datapath.commands.valid.eq(delayed(m, command.tvalid & command.tready)),
            datapath.commands.payload.eq(delayed(m, command.tdata)),
            datapath.timestamp.eq(self.microseconds),
            datapath.reports.ready.eq(report.tready),
            report.tvalid.eq(datapath.reports.valid),
            report.tdata.eq(datapath.reports.payload),
        ]
        m.d.sync += [
            beat.valid.eq(video.tvalid & video.tready),
            beat.p.present.eq(-1),
            beat.p.frame_start.eq(video.tuser),
            beat.p.line_end.eq(video.tlast),
        ]
        for n, plane in enumerate((beat.p.luma, beat.p.cb, beat.p.cr)):
            m.d.sync += plane.eq(Cat(video.tdata.word_select(PIXEL_BYTES * lane + n, 8) for lane in range(len(plane))))
        return m
