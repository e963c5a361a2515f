"""The whole device in one clock domain: beats and command bytes in, report bytes out."""

from collections.abc import Sequence

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.features.deviation import TEXTURE, Deviation
from theodolite_hdl.link.committer import WRITES, Committer, register
from theodolite_hdl.link.receiver import COMMANDS, Receiver
from theodolite_hdl.link.reporter import Reporter
from theodolite_hdl.link.source import REPORT_SOURCE, report_record
from theodolite_hdl.parts import BYTES, delayed, layout, pushed
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.registers import SETTINGS_ADDRESS, WINDOWS, Settings
from theodolite_hdl.protocol.reports import BULK_SLOTS, PLANE_WORDS, Kind, Status
from theodolite_hdl.sequencer import Sequencer
from theodolite_hdl.video import streams
from theodolite_hdl.video.fix import ProjectionProcessor
from theodolite_hdl.video.histograms import Histograms
from theodolite_hdl.video.raster import Raster
from theodolite_hdl.video.tallies import Tallies
from theodolite_hdl.video.window import TrackingWindow


class Datapath(wiring.Component):
    """`ready` says that a frame may begin, `idle` that nothing is left to send.

    The rest is for blocks outside: the commits' `writes`, every command as `overheard`, the frames as `scan`, and a
    report source for each of `services`.

    Latency: a fix is complete `ProjectionProcessor`'s latency after its window's last row. Rate: a beat a cycle,
    with no gap needed between lines; docs/gateware.md gives the gap needed between frames. RAM: that of its parts.
    """

    def __init__(self, profile: Profile, services: Sequence[Kind] = ()) -> None:
        self.profile, self.service_kinds = profile, services
        super().__init__(
            {
                "pixels": In(streams.beats(profile.lanes)),
                "timestamp": In(32),
                "commands": In(pushed(8)),
                "reports": Out(BYTES),
                "writes": Out(WRITES),
                "overheard": Out(COMMANDS),
                "scan": Out(streams.scan(profile)),
                "started": Out(1),
                "services": In(REPORT_SOURCE).array(len(services)),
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
        m.submodules.sequencer = sequencer = Sequencer(wipe_cycles=0 if profile.lean else deepest_ram)
        m.submodules.raster = raster = Raster(profile)
        m.submodules.processor = processor = (Tallies if profile.lean else ProjectionProcessor)(profile)
        wiring.connect(m, wiring.flipped(self.commands), receiver.i)
        wiring.connect(m, receiver.o, committer.i)
        wiring.connect(m, receiver.commands, wiring.flipped(self.overheard))
        wiring.connect(m, raster.o, wiring.flipped(self.scan))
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

        ends = raster.o.valid, raster.o.p.place.line_end, raster.o.p.place.frame_end
        late_valid, *late_ends = (delayed(m, flag, TrackingWindow.LATENCY) for flag in ends)
        late_place = streams.locate(m, profile, late_valid, *late_ends)
        status = Signal(layout(Status))
        sources = {(Kind.STATUS, 0): REPORT_SOURCE.create()}
        report_record(m, sources[Kind.STATUS, 0], status, raster.started)
        for index in range(WINDOWS):
            m.submodules[f"window{index}"] = window = TrackingWindow(profile, index)
            wiring.connect(m, raster.o, window.i)
            wiring.connect(m, committer.writes, window.writes)
            wiring.connect(m, sequencer.motion, window.motion)
            wiring.connect(m, window.cursor, processor.cursors[index])
            m.d.comb += [
                processor.enable[index].eq(window.fix),
                window.late.valid.eq(late_valid),
                window.late.p.eq(late_place),
                window.texture.eq(texture),
                window.settings.eq(settings),
            ]
            sources[Kind.PROJECTIONS if profile.lean else Kind.FIX, index] = processor.reports[index]
            sources |= {(kind, index): report for kind, report in zip(window.kinds, window.reports, strict=True)}

        for kind, port in zip(self.service_kinds, self.services, strict=True):
            sources[kind, 0] = wiring.flipped(port)
        slots = [slot for slot in sources if slot not in BULK_SLOTS] + [slot for slot in BULK_SLOTS if slot in sources]
        m.submodules.reporter = reporter = Reporter(slots, profile)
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
            committer.tick.eq(delayed(m, raster.started | raster.missed)),
            status.skipped.eq(reporter.skipped),
            self.started.eq(raster.started),
            self.ready.eq(sequencer.ready),
            self.idle.eq(sequencer.ready & reporter.idle),
        ]

        timestamp = Signal(32)
        m.d.comb += reporter.stamp.timestamp.eq(timestamp)
        with m.If(raster.started):
            m.d.sync += [reporter.frame.eq(committer.next_frame), timestamp.eq(self.timestamp)]
        events = {
            "missed": raster.missed,
            "applied": committer.applied,
            "refused": receiver.refused + committer.refused,
            "damaged": raster.started & raster.damaged,
        }
        for name, event in events.items():
            counter = Signal.like(status[name], name=name)
            m.d.sync += counter.eq(counter + event)
            m.d.comb += status[name].eq(counter)
        return m
