"""A board as a run's source. It keeps the camera going, whatever happens to it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from theodolite.board import exposure
from theodolite.board.bus import BoardReset, CameraFault
from theodolite.board.camera import find
from theodolite.board.link import Link, Silence, Steps, finish
from theodolite.board.port import Port, PortError
from theodolite.errors import InputError
from theodolite.link.preview import layout
from theodolite.options import CameraOptions, Options
from theodolite.session.events import Action, Event, ExposureChanged, Notice, Restart
from theodolite.session.results import Output, Tracked
from theodolite.session.setup import Setup
from theodolite.tracking.pointing import Pointing
from theodolite_hdl.protocol.registers import Settings
from theodolite_hdl.protocol.reports import Kind, wire_bytes
from theodolite_hdl.protocol.service import PAGE_BYTES

REPORT_SHARE, USABLE_SHARE = 0.8, 0.95  # of the link; the preview has what lies between
PAGE_COST = wire_bytes(Kind.PREVIEW, 1 + PAGE_BYTES)
CHECK_S, WITNESS_S, UTC_S, RETRY_S = 0.1, 0.25, 1.0, 0.1
STALL_S, STALL_FRAMES = 0.25, 6
SAMPLE_PAGES, EXPOSURE_ROUNDS = 2, 6
SLOW_TIMER_MS = 2
WAITING_SHARE = 0.2  # of the picture's height: the side of a window that waits at the centre
FAULTS = ("lost_requests", "board_resets", "port_losses", "silences", "camera_faults", "camera_pauses")


_COUNTERS = {BoardReset: "board_resets", PortError: "port_losses", Silence: "silences", CameraFault: "camera_faults"}


class BoardSource:
    """An `EventSource`. Making one starts the camera."""

    def __init__(self, port: Port, options: CameraOptions) -> None:
        self.link = Link(port)
        self.clock, self.faults = self.link.now, self.link.faults
        self._notices: list[str] = []
        self._meter = exposure.Meter() if options.exposure_ms is None and not options.pattern else None
        self._wanted: tuple[float, float] | None = None  # an exposure and a gain
        self._latest: Tracked | None = None
        self._page: int | None = None
        self._sound, self._spare_bytes = False, 0.0
        finish(self._start(options))
        self.board, self.fps = self.link.reply, 1 / self.camera.frame_s
        self.write = self.link.write if self.board.motors else None  # for their commands
        self.name = f"{self.camera.sensor.name} on {port.name}"
        frame_bytes = 1000 * self.board.link_kb_s / self.fps
        self._credit = min(int(REPORT_SHARE * frame_bytes), Settings.credit)
        self._spare_each_frame = USABLE_SHARE * frame_bytes - self._credit

    def _start(self, options: CameraOptions) -> Steps[None]:
        link = self.link
        yield from link.connect()
        if (timer := link.port.latency_timer_ms() or 0) > SLOW_TIMER_MS:
            self._notices.append(f"the port's latency timer delays fixes by up to {timer} ms; see docs/bring-up.md")
        self.camera = camera = yield from find(link, options)
        yield from camera.configure()
        if problem := (yield from camera.read_back(camera.registers)):
            self._notices.append(problem)
        yield from camera.find_polarity()
        if not (yield from camera.find_byte_order()):
            self._notices.append("the byte order could not be measured; if the picture is grey, give --byte-order uyvy")
        step, (rows, columns) = layout(camera.mode.width, camera.mode.height, SAMPLE_PAGES)
        for _ in range(EXPOSURE_ROUNDS):
            sample = yield from camera.capture(step, range(-(-rows * columns // PAGE_BYTES)))
            level = np.quantile(np.frombuffer(sample, np.uint8, rows * columns), exposure.SCENE_SHARE)
            if not (self._meter and (wanted := self._corrected(exposure.correction(float(level))))):
                break
            yield from camera.expose(*wanted)
        if options.exposure_ms:
            self._check_exposure(options.exposure_ms / 1e3, options.gain)
        link.clock.zero()
        yield from link.time()

    def _corrected(self, factor: float) -> tuple[float, float] | None:
        """Returns an exposure and a gain for `factor` times the light, or None if they would not change."""
        camera = self.camera
        light_s, most_s = camera.exposure_s * camera.gain, camera.max_exposure_s * camera.sensor.max_gain
        wanted_s = min(max(factor * light_s, camera.mode.row_s), most_s)
        if math.isclose(wanted_s, light_s):
            return None
        return exposure.split(wanted_s, camera.mode.row_s, camera.max_exposure_s, camera.sensor.max_gain)

    def setup(
        self,
        targets: Sequence[Sequence[float]],
        options: Options,
        unattended: bool = False,
        pointing: Pointing | None = None,
    ) -> Setup:
        """Without the feature stages, the default method is the paper's, and it waits for a target at the centre."""
        board, (width, height) = self.board, self.camera.mode[:2]
        if not board.features:
            if options.method not in ("auto", "gilbert") or options.acquire or options.template:
                raise InputError("this board's build has only --method gilbert, and no --acquire or --template")
            if options.method == "auto":
                self._notices.append("this board's build has only the gilbert method, so that is used")
            options, side = replace(options, method="gilbert"), WAITING_SHARE * height
            targets = targets or [((width - side) / 2, (height - side) / 2, side, side)]
        elif unattended:
            options = replace(options, acquire=True)
        return Setup(
            width,
            height,
            options,
            targets,
            live=True,
            features=bool(board.features),
            lean=bool(board.lean),
            credit=self._credit,
            preview_pages=board.pages,
            metering=True,
            pointing=pointing,
        )

    @property
    def sent_bytes(self) -> int:
        return self.link.sent_bytes

    def clock_reading(self) -> tuple[float, int]:
        """Returns a recent Unix time, and what the board's counter read then."""
        link = self.link
        return link.clock.utc(link.port.utc() - link.port.now()).utc_s, link.clock.counter

    def counts(self) -> dict[str, float]:
        faults = {name: self.faults[name] for name in FAULTS}
        return faults | {
            "round_trip_ms": round(1e3 * self.link.round_trip_s, 2),
            "pulse_per_second": self.link.clock.has_pulses,
        }

    def deliver(self, event: Event, output: Output) -> None:
        if output.commands:
            self.link.write(output.commands)
        self._page = output.page
        for tracked in output.frames:
            if (
                self._latest
                and tracked.time_s - self._latest.time_s > (tracked.frame - self._latest.frame + 0.5) / self.fps
            ):
                self.faults["camera_pauses"] += 1
            self._latest, self._sound = tracked, self._sound or tracked.sound
            self._spare_bytes = min(self._spare_bytes, PAGE_COST) + self._spare_each_frame
            if self._meter and not self._wanted:
                self._wanted = self._corrected(self._meter.correction(tracked))
        if isinstance(event, Action) and event.name == "exposure":
            self._set_exposure(event.values)

    def _set_exposure(self, values: tuple[float, ...]) -> None:
        if not values:
            self._meter, self._wanted = exposure.Meter(), (self.camera.exposure_s, self.camera.gain)
        elif len(values) == 2 and all(0 < value < math.inf for value in values):
            self._meter, self._wanted = None, (values[0] / 1e3, values[1])
        else:
            self._notices.append("an exposure is milliseconds and a gain, both above 0")

    def _check_exposure(self, exposure_s: float, gain: float) -> None:
        """Tells the operator if the camera could not do as it was asked."""
        camera = self.camera
        if abs(camera.exposure_s - exposure_s) > 0.51 * camera.mode.row_s or camera.gain != gain:  # it counts in rows
            self._notices.append(
                f"the camera cannot do {1e3 * exposure_s:g} ms at gain {gain:g}; "
                f"it is set to {1e3 * camera.exposure_s:.3g} ms at gain {camera.gain:g}"
            )

    def events(self) -> Iterator[Event]:
        link, fault = self.link, None
        while True:
            try:
                if fault:
                    yield from self._recover(fault)
                    fault = None
                yield from self._serve()
            except (BoardReset, PortError, Silence, CameraFault) as error:
                if type(error) is not type(fault):  # a retry that fails is the same outage
                    self.faults[_COUNTERS[type(error)]] += 1
                if str(error) != str(fault):
                    yield Notice(link.now(), str(error))
                if isinstance(error, PortError):
                    link.port.close()
                link.passing, fault = False, error

    def _recover(self, fault: Exception) -> Steps[None]:
        link = self.link
        if isinstance(fault, BoardReset):
            link.forget()
            yield Restart((yield from link.time()), link.clock.counter)  # at once, as its motors have lost their places
        else:
            end_s = link.port.now() + RETRY_S
            while link.port.now() < end_s:
                yield from link.poll()
        if isinstance(fault, PortError | Silence):
            yield from link.connect()
            if (link.reply.board, link.reply.features) != (self.board.board, self.board.features):
                raise InputError(f"{link.port.name} is now another board, or has another build")
        yield from self.camera.restore()
        link.statuses.clear()  # frames that began while it was half set up
        if not (yield from self.camera.wait_frames(STALL_FRAMES, lambda: link.statuses)):
            raise CameraFault("the camera sends no frames; check PCLK, HREF and VSYNC")
        yield Notice(link.now(), "the camera is running again")

    def _exposure_event(self) -> ExposureChanged:
        return ExposureChanged(self.link.now(), self.camera.exposure_s, self.camera.gain, self._meter is not None)

    def _serve(self) -> Steps[None]:
        """Yields events, and looks after the camera, until there is a fault."""
        link, camera = self.link, self.camera
        yield Restart(link.clock.time_s, link.clock.counter)
        yield self._exposure_event()
        sound_s = witness_s = yield from link.time()  # and whatever came before its answer is old
        link.start_passing()
        self._latest, check_s, utc_s = None, 0.0, -UTC_S
        while True:
            if link.port.now() >= check_s:
                time_s, check_s = (yield from link.time()), link.port.now() + CHECK_S
                if not link.reply.awake:
                    raise BoardReset
                sound_s, self._sound = time_s if self._sound else sound_s, False
                if time_s - sound_s > max(STALL_S, STALL_FRAMES / self.fps):
                    raise CameraFault("whole frames have stopped coming; check PCLK, HREF and VSYNC")
                if time_s - utc_s >= UTC_S:
                    utc_s = time_s
                    yield link.clock.utc(link.port.utc() - link.port.now())
                if time_s - witness_s >= WITNESS_S:
                    witness_s, witness = time_s, camera.sensor.witness
                    if (yield from camera.read_back({witness: camera.registers[witness]})):
                        raise CameraFault("the sensor has lost its settings; check its power")
            yield from self._next_job()

    def _next_job(self) -> Steps[None]:
        if self._notices:
            yield Notice(self.link.now(), self._notices.pop(0))
        elif wanted := self._wanted:
            yield from self.camera.expose(*wanted)
            if not self._meter:
                self._check_exposure(*wanted)
            if self._meter and self._latest:
                self._meter.restart(self._latest.frame + 2)  # it is one or two behind the camera
            if self._wanted is wanted:
                self._wanted = None
            yield self._exposure_event()
        elif self._page is not None and self._spare_bytes >= PAGE_COST:
            self._spare_bytes -= PAGE_COST
            yield from self.link.page_once(self._page)
        else:
            yield from self.link.poll()
