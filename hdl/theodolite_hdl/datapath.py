"""The whole device in one clock domain: beats and command bytes in, report bytes out."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.features.deviation import TEXTURE, Deviation
from theodolite_hdl.link.committer import WRITES, Committer, register
from theodolite_hdl.link.receiver import Receiver
from theodolite_hdl.link.reporter import Reporter
from theodolite_hdl.link.source import RecordSource
from theodolite_hdl.parts import BYTES, delayed, layout, pushed
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.registers import SETTINGS_ADDRESS, WINDOWS, Settings
from theodolite_hdl.protocol.reports import BULK_SLOTS, PLANE_WORDS, Kind, Status
from theodolite_hdl.sequencer import Sequencer
from theodolite_hdl.video import streams
from theodolite_hdl.video.fix import ProjectionProcessor
from theodolite_hdl.video.histograms import Histograms
from theodolite_hdl.video.raster import Raster
from theodolite_hdl.video.window import TrackingWindow


class Datapath(wiring.Component):
    """`ready` says that a frame may begin, `idle` that nothing is left to send. `writes` serves outside registers.

    Latency: a fix is complete `ProjectionProcessor`'s latency after its window's last row. Rate: a beat a cycle,
    with no gap needed between lines; docs/gateware.md gives the gap needed between frames. RAM: that of its parts.
    """

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        super().__init__(
            {
                "pixels": In(streams.beats(profile.lanes)),
                "timestamp": In(32),
                "commands": In(pushed(8)),
                "reports": Out(BYTES),
                "writes": Out(WRITES),
                "ready": Out(1),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        profile = self.profile
        m.submodules.receiver = receiver = Receiver()
        m.submodules.committer = committer = Committer()
        deepest_ram = max(Histograms.DEPTH, profile.max_beats, max(PLANE_WORDS) * profile.features)
        m.submodules.sequencer = sequencer = Sequencer(wipe_cycles=deepest_ram)
        m.submodules.raster = raster = Raster(profile)
        m.submodules.processor = processor = ProjectionProcessor(profile)
        m.submodules.status = status = RecordSource(layout(Status))
        wiring.connect(m, wiring.flipped(self.commands), receiver.i)
        wiring.connect(m, receiver.o, committer.i)
        wiring.connect(m, committer.writes, wiring.flipped(self.writes))
        settings = register(m, committer.writes, SETTINGS_ADDRESS, Settings)
        texture, lead = Signal(TEXTURE), 0
        if profile.features:
            # The beats are held back so that each leaves the raster together with its deviation.
            m.submodules.deviation = deviation = Deviation(profile.max_width)
            wiring.connect(m, wiring.flipped(self.pixels), deviation.i)
            texture, lead = deviation.o, Deviation.LATENCY - Raster.LATENCY
        m.d.comb += [
            raster.i.valid.eq(delayed(m, self.pixels.valid, lead)),
            raster.i.p.eq(delayed(m, self.pixels.p, lead)),
        ]

        sources = {(Kind.STATUS, 0): status.report}
        for index in range(WINDOWS):
            m.submodules[f"window{index}"] = window = TrackingWindow(profile, index)
            wiring.connect(m, raster.o, window.i)
            wiring.connect(m, committer.writes, window.writes)
            wiring.connect(m, sequencer.motion, window.motion)
            wiring.connect(m, window.cursor, processor.cursors[index])
            m.d.comb += [
                processor.enable[index].eq(window.fix),
                window.texture.eq(texture),
                window.settings.eq(settings),
            ]
            sources[Kind.FIX, index] = processor.reports[index]
            sources |= {(kind, index): report for kind, report in zip(window.kinds, window.reports, strict=True)}

        slots = [slot for slot in sources if slot[0].urgent] + [slot for slot in BULK_SLOTS if slot in sources]
        m.submodules.reporter = reporter = Reporter(slots, profile.bulk_queue_bytes)
        for slot, port in zip(slots, reporter.sources, strict=True):
            wiring.connect(m, sources[slot], port)
        wiring.connect(m, reporter.o, wiring.flipped(self.reports))

        m.d.comb += [
            raster.settings.eq(settings),
            raster.ready.eq(sequencer.ready),
            sequencer.started.eq(raster.started),
            sequencer.missed.eq(raster.missed),
            sequencer.frame_end.eq(raster.o.valid & raster.o.p.place.frame_end),
            sequencer.drained.eq(reporter.drained),
            sequencer.commit_waiting.eq(committer.waiting),
            sequencer.committed.eq(committer.done),
            sequencer.age.eq(committer.age),
            committer.empty.eq(receiver.empty),
            committer.run.eq(sequencer.commit),
            reporter.settings.eq(settings),
            reporter.earn.eq(raster.started),
            reporter.drain.eq(sequencer.drain),
            reporter.stamp.commit.eq(committer.commit),
            reporter.stamp.damaged.eq(raster.damaged),
            status.capture.eq(raster.started),
            status.record.skipped.eq(reporter.skipped),
            self.ready.eq(sequencer.ready),
            self.idle.eq(sequencer.ready & reporter.idle),
        ]

        timestamp = Signal(32)
        m.d.comb += reporter.stamp.timestamp.eq(timestamp)
        with m.If(raster.started):
            m.d.sync += [reporter.frame.eq(committer.next_frame), timestamp.eq(self.timestamp)]
        m.d.sync += committer.next_frame.eq(committer.next_frame + (raster.started | raster.missed))
        events = {
            "missed": raster.missed,
            "applied": committer.applied,
            "refused": receiver.refused + committer.refused,
        }
        for name, event in events.items():
            counter = Signal.like(status.record[name], name=name)
            m.d.sync += counter.eq(counter + event)
            m.d.comb += status.record[name].eq(counter)
        return m
