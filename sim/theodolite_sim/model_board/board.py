"""The `Model` with a sensor in front of it, the service protocol beside it, and time."""

import math
import zlib
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from enum import Enum, auto
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from theodolite_hdl.protocol import service
from theodolite_hdl.protocol.commands import CRC_BYTES
from theodolite_hdl.protocol.profile import DEFAULT_PROFILE, Profile
from theodolite_hdl.protocol.reports import Kind
from theodolite_hdl.protocol.service import PAGE_BYTES, CameraPins, Drive, Measure, Operation, Reply, Request, Transfer
from theodolite_sim.model_board.device import Device
from theodolite_sim.model_board.motors import Motors
from theodolite_sim.model_board.wiring import Wiring
from theodolite_sim.picture import Picture, Plane
from theodolite_sim.sensors import Sensor, Timing

I2C_BYTE_S = 90e-6


class Flaw(Enum):
    """Of one frame. Each moves the picture, so that a fix made from it is wrong."""

    SHORT_LINES = auto()
    LONG_LINES = auto()
    SHORT_FRAME = auto()
    LONG_FRAME = auto()


FLAW_PIXELS = 3


def _flawed(luma: Plane, flaw: Flaw) -> Plane:
    axis = int(flaw in (Flaw.SHORT_LINES, Flaw.LONG_LINES))
    if flaw in (Flaw.SHORT_LINES, Flaw.SHORT_FRAME):
        return np.delete(luma, range(FLAW_PIXELS), axis)
    return np.insert(luma, [0] * FLAW_PIXELS, luma[0, 0], axis)


def _picture(bus: Plane, pins: CameraPins) -> Picture:
    if pins.mono:
        return Picture(bus)
    cb, cr = (bus[:, start - pins.chroma_first :: 4] for start in (1, 3))
    return Picture(bus[:, pins.chroma_first :: 2], lambda: (cb.repeat(2, axis=1), cr.repeat(2, axis=1)))


class _Seen(NamedTuple):
    """What the board makes of VSYNC and HREF over a frame."""

    levels: int
    lines: int | None  # None if no frame ever ends
    line_bytes: int | None


def _seen(wiring: Wiring, timing: Timing, pins: CameraPins) -> _Seen:
    spans = wiring.spans(timing)
    framed = {span.vsync ^ pins.invert_vsync for span in spans} == {0, 1}
    lines = [span.clocks for span in spans if span.href != pins.invert_href and span.vsync == pins.invert_vsync]
    levels = sum({1 << 2 * span.vsync + span.href for span in spans})
    return _Seen(levels, len(lines) if framed else None, lines[-1] if lines else None)


class ModelBoard:
    """Times are the world's, in seconds. `build` is the fields of `Reply` that say what the board is."""

    def __init__(
        self, sensor: Sensor, profile: Profile = DEFAULT_PROFILE, wiring: Wiring | None = None, **build: int
    ) -> None:
        self.sensor, self.profile, self.wiring = sensor, profile, wiring or Wiring()
        size = {"max_width": profile.max_width, "max_height": profile.max_height}
        usual = {"board": 1, "clock_mhz": 96, "link_kb_s": 300, "pages": 64, "motors": 1}
        self.build = Reply(**size | usual | {"features": profile.features, "lean": profile.lean} | build)
        self.time_s = 0.0
        self.drift = 0.0  # of its crystal
        self.pulses = False  # a pulse-per-second is wired in, on the world's whole seconds
        self.configured = True  # it has its bitstream
        self.flaws: deque[Flaw] = deque()  # for the next frames
        self._seen = lru_cache(1)(lambda timing, pins: _seen(self.wiring, timing, CameraPins.unpack(pins)))
        self.reset()

    def reset(self, counter: int = 0) -> None:
        self._device, self._zero_s = Device(self.profile), self.time_s - counter / 1e6
        self.motors = Motors()
        self._preview = bytearray(self.build.pages * PAGE_BYTES)
        self._in_frame: deque[tuple[float, Callable[[], None]]] = deque()  # what the frame under way has yet to do
        self._paused_s = 0.0
        self._frame_start_s = self._link_free_s = self._measure_s = self.time_s
        self._answer: tuple[float, Reply] | None = None
        self._measure, self._sequence, self._miss_next = Measure.CLOCKS, 0, False
        self._sent = bytearray()
        self._set_pins(CameraPins())

    def pause_pixel_clock(self, seconds: float) -> None:
        self._frame_start_s += seconds
        self._paused_s += seconds

    def counter(self, time_s: float) -> int:
        return round((time_s - self._zero_s) * (1 + self.drift) * 1e6) % 2**32

    def next_s(self) -> float:
        """When something next happens by itself."""
        frame_s = self._in_frame[0][0] + self._paused_s if self._in_frame else self._frame_start_s
        packet_s = self._link_free_s if self._device.urgent or self._device.bulk else math.inf
        return max(min(frame_s, packet_s, self._answer[0] if self._answer else math.inf), self.time_s)

    def advance(self, time_s: float) -> bytes:
        """Returns the packets that began to leave on the way."""
        while (next_s := self.next_s()) <= time_s:
            self.time_s = next_s
            if self._answer and self._answer[0] <= next_s:
                self._reply(self._answer[1])
            elif self._in_frame and self._in_frame[0][0] + self._paused_s <= next_s:
                self._in_frame.popleft()[1]()
            elif not self._in_frame and self._frame_start_s <= next_s:
                self._begin_frame()
            else:
                self._send((self._device.urgent or self._device.bulk).popleft())
        self.time_s, sent, self._sent = time_s, bytes(self._sent), bytearray()
        return sent if self.configured else b""

    def _send(self, packet: bytes) -> None:
        packet, self._sequence = packet[:1] + bytes([self._sequence]) + packet[2:], (self._sequence + 1) % 256
        self._sent += packet + zlib.crc32(packet).to_bytes(CRC_BYTES, "little")
        self._link_free_s = self.time_s + (len(packet) + CRC_BYTES) / (1000 * self.build.link_kb_s)

    def _begin_frame(self) -> None:
        timing = self.sensor.timing()
        self._frame_start_s = self.time_s + (timing.frame_s if timing else 0.002)
        if not timing or self.wiring.clock_hz(timing) != timing.pclk_hz:
            return
        seen = self._seen(timing, self._pins.pack())
        if not (seen.lines and seen.line_bytes):
            return
        if self._miss_next:
            self._miss_next = False
            self._device.miss()
            return
        axes = self.motors.advance(self.time_s) if self.motors.drive else None
        bus = self.sensor.frame(self.time_s)[: seen.lines, : seen.line_bytes]
        picture = _picture(bus if self.wiring == Wiring() else self.wiring.bytes_arriving[bus], self._pins)
        if self.flaws:
            self._miss_next = self.flaws[0] is Flaw.SHORT_FRAME  # it ends only where the next begins
            picture = Picture(_flawed(picture.luma, self.flaws.popleft()))
        self._process(picture, timing)
        if axes:
            self._device.queue(Kind.AXES, axes.pack())

    def _process(self, picture: Picture, timing: Timing) -> None:
        device = self._device
        if step := device.preview_step:
            reduced = picture.luma[::step, ::step].tobytes()[: len(self._preview)]
            self._preview[: len(reduced)] = reduced
        jobs: list[tuple[int, Callable[[], None]]] = [
            (rows, partial(device.queue, kind, body, window))
            for rows, kind, body, window in device.begin(picture, self.counter(self.time_s))
        ]
        jobs.append((timing.active_lines, device.end))
        self._in_frame.extend((self.time_s + rows * timing.line_s, job) for rows, job in jobs)
        self._paused_s = 0.0

    def receive(self, data: bytes) -> None:
        for command in self._device.take(data) if self.configured else ():
            if command[0] == service.DRIVE:
                self.motors.take(Drive.unpack(command), self.time_s)
            elif command[0] == service.REQUEST and not self._answer:
                self._serve(Request.unpack(command))

    def _serve(self, request: Request) -> None:
        reply, delay_s = replace(self.build, operation=request.operation, tag=request.tag, data=request.data), 0.0
        if request.operation == Operation.PAGE:
            page = self._preview[request.flags * PAGE_BYTES :][:PAGE_BYTES]
            self._device.queue(Kind.PREVIEW, bytes([request.flags]) + page)
            return
        if request.operation == Operation.CLOCK:
            reply.data = self.counter(self.time_s)
        elif request.operation == Operation.CAMERA:
            self._set_pins(CameraPins.unpack(bytes([request.flags])))
        elif request.operation == Operation.MEASURE:
            self._measure, self._measure_s = Measure(request.flags), self.time_s
        else:
            transfer = Transfer.unpack(bytes([request.flags]))
            self._transfer(transfer, reply)
            delay_s = (transfer.extra + 1) * I2C_BYTE_S
        self._answer = self.time_s + delay_s, reply

    def _set_pins(self, pins: CameraPins) -> None:
        self._pins = pins
        self.sensor.pins(*self.wiring.carry(RESET=pins.released, PWDN=1 - pins.awake))

    def _transfer(self, transfer: Transfer, reply: Reply) -> None:
        if self.wiring.spoils("SCL", "SDA", "XCLK"):
            reply.unanswered = self.wiring.stuck.get("SDA", 1)
            return
        self.sensor.start()
        for n in range(transfer.extra + 1):
            byte = reply.data >> 24
            if n and transfer.read:
                byte &= self.sensor.read()
            else:
                reply.unanswered |= not self.sensor.write(byte)
            reply.data = (reply.data << 8 | byte) % 2**32
        if transfer.stop:
            self.sensor.stop()

    def _reply(self, reply: Reply) -> None:
        reply.scl, reply.sda = self.wiring.carry(SCL=1, SDA=1)
        reply.awake = self._pins.awake
        if self.pulses:
            reply.pulse = self.counter(math.floor(self.time_s)) % 2**service.PULSE_BITS
        self._read_meter(reply)
        self._answer = None
        self._device.queue(Kind.REPLY, reply.pack())

    def _read_meter(self, reply: Reply) -> None:
        """Each figure takes as long as it might on a board."""
        timing, elapsed_s = self.sensor.timing(), self.time_s - self._measure_s
        hertz, gate_s = self.wiring.clock_hz(timing) if timing else 0, service.METER_GATE_US / 1e6
        count = round(hertz * gate_s) if self._measure is Measure.CLOCKS and elapsed_s > gate_s else None
        if timing and hertz:
            seen = self._seen(timing, self._pins.pack())
            reply.levels = seen.levels if elapsed_s > timing.frame_s else seen.levels & -seen.levels
            if self._measure is not Measure.CLOCKS and elapsed_s > 2 * timing.frame_s:
                count = seen.lines if self._measure is Measure.LINES else seen.line_bytes
        reply.measured, reply.meter = count is not None, (count or 0) % 2**16
