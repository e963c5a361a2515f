"""Wires a chip to a sensor and a serial line, rightly or wrongly."""

import os
import select
import threading
import tty
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from theodolite_sim.pins.chip import Chip
from theodolite_sim.sensors import Sensor, Timing

SAMPLED = (*(f"d{n}" for n in range(8)), "href", "vsync")
SIGNALS = (*SAMPLED, "pclk", "xclk", "scl", "sda", "reset", "pwdn", "rx", "tx")
HREF, VSYNC = 1 << 8, 1 << 9
SLICE_S = 100e-6  # between looks at the serial port
XCLK_TOLERANCE = 0.02
PCLK_ERROR = 1.00137  # so that it keeps no phase with the chip's clock


def waveform(timing: Timing, lines: NDArray[np.uint8]) -> NDArray[np.uint16]:
    """A frame's samples, from its first blank line."""
    samples = np.zeros((timing.frame_lines, timing.line_clocks), np.uint16)
    first = timing.frame_lines - timing.active_lines
    samples[: first - timing.lines_before] = VSYNC
    samples[first:, 1 : 1 + timing.line_bytes] = lines + np.uint16(HREF)
    return samples.ravel() ^ np.uint16(VSYNC * (not timing.vsync_between_frames) | HREF * (not timing.href_valid))


class I2cSlave:
    """Turns the levels of SCL and SDA into a sensor's bytes."""

    def __init__(self, sensor: Sensor) -> None:
        self.sensor, self.releases = sensor, True
        self._scl = self._sda = True
        self._bit = self._byte = self._bytes = 0
        self._active = self._reading = False

    def see(self, scl: bool, sda: bool) -> None:
        if scl and self._scl and sda != self._sda:
            (self.sensor.stop if sda else self.sensor.start)()
            self._active, self._reading, self._bit, self._bytes = not sda, False, 0, 0
        elif self._active and scl and not self._scl:
            if self._bit < 8 and not self._reading:
                self._byte = (self._byte << 1 | sda) & 0xFF
            elif self._bit == 8 and sda:
                self._active = False
            self._bit += 1
        elif self._scl and not scl:
            self.releases = not self._active or self._next_level()
        self._scl, self._sda = scl, sda

    def _next_level(self) -> bool:
        if self._bit == 8:
            return self._reading or not self.sensor.write(self._byte)
        if self._bit == 9:
            self._reading |= self._bytes == 0 and bool(self._byte & 1)
            self._bit, self._bytes = 0, self._bytes + 1
            self._byte = self.sensor.read() if self._reading else 0
        return not self._reading or bool(self._byte >> 7 - self._bit & 1)


class Rig:
    """`wiring` gives the package pin that each of the sensor's signals, `rx` and `tx` is wired to.

    An input of the chip's with no wire reads 0, or 1 if its pin is among `high`. The sensor does nothing unless it
    gets its clock. `frame_times` has the time at which each frame was exposed.
    """

    def __init__(
        self, chip: Chip, sensor: Sensor, wiring: Mapping[str, str], baud: int, high: tuple[str, ...] = ()
    ) -> None:
        self.chip, self.sensor, self.frame_times = chip, sensor, list[float]()
        self._bits = bits = {name: chip.bit(wiring.get(name)) for name in SIGNALS}
        self._slave, self._clocked, self._samples = I2cSlave(sensor), False, np.zeros(0, np.uint16)
        self._counted_from = 0.0
        values = np.arange(1 << len(SAMPLED), dtype=np.uint64)
        self._table = sum((values >> n & 1) * np.uint64(bits[name]) for n, name in enumerate(SAMPLED))
        state = chip.state
        state.bit_s, state.wiring = 1 / baud, np.asarray(self._table).ctypes.data
        state.rx, state.tx, state.pclk, state.counted = bits["rx"], bits["tx"], bits["pclk"], bits["xclk"]
        state.sampled = sum(bits[name] for name in SAMPLED)
        state.watched = bits["scl"] | bits["sda"] | bits["reset"] | bits["pwdn"]
        state.drive = bits["rx"] | chip.open_drain | sum(map(chip.bit, high))

    def level(self, signal: str, unwired: bool = False) -> bool:
        return bool(self.chip.state.level & self._bits[signal]) if self._bits[signal] else unwired

    def run(self, seconds: float) -> bytes:
        """Returns what came down the serial line."""
        state, sent = self.chip.state, b""
        end = state.now + seconds
        while state.now < end:
            sent += self.chip.run(end)
            if state.now - self._counted_from >= SLICE_S:
                xclk_hz = state.edges / (state.now - self._counted_from)
                self._clocked = abs(xclk_hz / self.sensor.xclk_hz - 1) < XCLK_TOLERANCE
                state.edges, self._counted_from = 0, state.now
            self.sensor.pins(self.level("reset"), self.level("pwdn", unwired=True) or not self._clocked)
            self._slave.see(self.level("scl", unwired=True), self.level("sda", unwired=True))
            state.drive = state.drive & ~self._bits["sda"] | self._bits["sda"] * self._slave.releases
            timing = self.sensor.timing()
            if timing is None:
                state.samples_left = 0
            elif not state.samples_left:
                self.frame_times.append(state.now)
                self._samples = waveform(timing, self.sensor.frame(state.now))
                state.samples, state.samples_left = self._samples.ctypes.data, len(self._samples)
                state.pixel_s = 1 / (timing.pclk_hz * PCLK_ERROR)
        return sent

    @contextmanager
    def serving(self) -> Iterator[str]:
        """Runs in a thread, on a pseudo-terminal whose path it gives."""
        ours, theirs = os.openpty()
        tty.setraw(theirs)
        os.set_blocking(ours, False)
        done = threading.Event()

        def serve() -> None:
            while not done.is_set():
                if select.select([ours], [], [], 0)[0]:
                    self.chip.send(os.read(ours, 4096))
                sent = self.run(SLICE_S)
                if sent and select.select([], [ours], [], 0)[1]:
                    os.write(ours, sent)

        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield os.ttyname(theirs)
        finally:
            done.set()
            thread.join()
            os.close(ours)
            os.close(theirs)
