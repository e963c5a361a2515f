"""The `Model` with a sensor in front of it, the service protocol beside it, and time."""

import math
import zlib
from collections import deque
from dataclasses import replace
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from theodolite_hdl.protocol import registers, service
from theodolite_hdl.protocol.commands import CRC_BYTES
from theodolite_hdl.protocol.profile import DEFAULT_PROFILE, Profile
from theodolite_hdl.protocol.registers import Panel, Settings
from theodolite_hdl.protocol.reports import Kind, PacketHeader, Stamp, Status
from theodolite_hdl.protocol.service import PAGE_BYTES, Camera, Drive, Measure, Operation, Reply, Request, Transfer
from theodolite_sim.model.device import Model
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


def _picture(bus: Plane, pins: Camera) -> Picture:
    if pins.mono:
        return Picture(bus)
    cb, cr = (bus[:, start - pins.chroma_first :: 4] for start in (1, 3))
    return Picture(bus[:, pins.chroma_first :: 2], lambda: (cb.repeat(2, axis=1), cr.repeat(2, axis=1)))


class _Seen(NamedTuple):
    """What the board makes of VSYNC and HREF over a frame."""

    levels: int
    lines: int | None  # None if no frame ever ends
    line_bytes: int | None


def _seen(wiring: Wiring, timing: Timing, pins: Camera) -> _Seen:
    spans = wiring.spans(timing)
    framed = {span.vsync ^ pins.invert_vsync for span in spans} == {0, 1}
    lines = [span.clocks for span in spans if span.href != pins.invert_href and span.vsync == pins.invert_vsync]
    levels = sum({1 << 2 * span.vsync + span.href for span in spans})
    return _Seen(levels, len(lines) if framed else None, lines[-1] if lines else None)


class _Device(Model):
    """Makes a frame's reports at its end, when commits are applied on a board, and its status at its start."""

    def __init__(self, profile: Profile) -> None:
        super().__init__(profile)
        self.urgent: deque[bytes] = deque()
        self.bulk: deque[bytes] = deque()
        self.missed = self.damaged = 0
        self._stamp, self._number = Stamp(), 0

    def _packets(self, kind: Kind, window: int, report: bytes) -> bytes:
        if kind is not Kind.STATUS:
            self.queue(kind, report[Stamp.length() :], window)
        return b""

    def queue(self, kind: Kind, body: bytes, window: int = 0) -> None:
        frame, self._frame = self._frame, self._number
        data, self._frame = super()._packets(kind, window, self._stamp.pack() + body), frame
        while data:
            size = PacketHeader.length() + data[2]
            (self.urgent if kind.urgent else self.bulk).append(data[:size])
            data = data[size + CRC_BYTES :]

    def take(self, commands: bytes) -> list[bytes]:
        immediate = self.registers.stage(commands)
        if self._frame == 0 and not self._stamp.timestamp:
            self.registers.apply_due(0)
        return immediate

    def begin(self, timestamp: int) -> None:
        self._stamp, self._number = Stamp(timestamp, self.registers.commit), self._frame
        counts = self._skipped, self.missed, self.registers.applied, self.registers.refused, self.damaged
        self.queue(Kind.STATUS, Status(*(count & 0xFF for count in counts)).pack())

    def end(self, picture: Picture) -> int:
        """Returns the preview's step."""
        settings, step = self._read(Settings, registers.SETTINGS_ADDRESS), self._read(Panel, registers.PANEL_ADDRESS)
        (height, width), shape = picture.luma.shape, (settings.height, settings.width)
        if (height, width) != shape:
            # The fix has left before a missing or extra line is known of.
            self._stamp.damaged, self.damaged = width != settings.width, self.damaged + 1
            short = [(0, max(wanted - side, 0)) for wanted, side in zip(shape, (height, width), strict=True)]
            picture = Picture(np.pad(picture.luma, short, "edge")[: settings.height, : settings.width])
        if picture.luma.size:
            self.expose(picture, self._stamp.timestamp)
        else:
            self.skip()
        return step.preview_step

    def skip(self) -> None:
        self._frame += 1
        self.registers.apply_due(self._frame)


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
        self._seen = lru_cache(1)(lambda timing, pins: _seen(self.wiring, timing, Camera.unpack(pins)))
        self.reset()

    def reset(self, counter: int = 0) -> None:
        self._device, self._zero_s = _Device(self.profile), self.time_s - counter / 1e6
        self.motors = Motors()
        self._preview = bytearray(self.build.pages * PAGE_BYTES)
        self._frame: Picture | None = None  # under way
        self._frame_start_s = self._frame_end_s = self._link_free_s = self._measure_s = self.time_s
        self._answer: tuple[float, Reply] | None = None
        self._measure, self._sequence, self._miss_next = Measure.CLOCKS, 0, False
        self._sent = bytearray()
        self._set_pins(Camera())

    def pause_pixel_clock(self, seconds: float) -> None:
        self._frame_start_s += seconds
        self._frame_end_s += seconds

    def counter(self, time_s: float) -> int:
        return round((time_s - self._zero_s) * (1 + self.drift) * 1e6) % 2**32

    def next_s(self) -> float:
        """When something next happens by itself."""
        frame_s = self._frame_end_s if self._frame else self._frame_start_s
        packet_s = self._link_free_s if self._device.urgent or self._device.bulk else math.inf
        return max(min(frame_s, packet_s, self._answer[0] if self._answer else math.inf), self.time_s)

    def advance(self, time_s: float) -> bytes:
        """Returns the packets that began to leave on the way."""
        while (next_s := self.next_s()) <= time_s:
            self.time_s = next_s
            if self._answer and self._answer[0] <= next_s:
                self._reply(self._answer[1])
            elif self._frame and self._frame_end_s <= next_s:
                self._end_frame(self._frame)
            elif not self._frame and self._frame_start_s <= next_s:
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
            self._miss_next, self._device.missed = False, self._device.missed + 1
            self._device.skip()
            return
        axes = self.motors.advance(self.time_s) if self.motors.drive else None
        bus = self.sensor.frame(self.time_s)[: seen.lines, : seen.line_bytes]
        if self.wiring != Wiring():
            bus = self.wiring.bytes_arriving[bus]
        self._frame = _picture(bus, self._pins)
        self._frame_end_s = self.time_s + timing.active_lines * timing.line_s
        if self.flaws:
            self._miss_next = self.flaws[0] is Flaw.SHORT_FRAME  # it ends only where the next begins
            self._frame = Picture(_flawed(self._frame.luma, self.flaws.popleft()))
        self._device.begin(self.counter(self.time_s))
        if axes:
            self._device.queue(Kind.AXES, axes.pack())

    def _end_frame(self, picture: Picture) -> None:
        self._frame = None
        if step := self._device.end(picture):
            reduced = picture.luma[::step, ::step].tobytes()[: len(self._preview)]
            self._preview[: len(reduced)] = reduced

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
            self._set_pins(Camera.unpack(bytes([request.flags])))
        elif request.operation == Operation.MEASURE:
            self._measure, self._measure_s = Measure(request.flags), self.time_s
        else:
            transfer = Transfer.unpack(bytes([request.flags]))
            self._transfer(transfer, reply)
            delay_s = (transfer.extra + 1) * I2C_BYTE_S
        self._answer = self.time_s + delay_s, reply

    def _set_pins(self, pins: Camera) -> None:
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
