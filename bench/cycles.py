"""The gateware's delays, counted in clock cycles of the compiled datapath. `python bench/cycles.py` prints them."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from theodolite.link.decoder import Decoder, Report
from theodolite_boards.catalogue import BOARDS
from theodolite_hdl.protocol import registers
from theodolite_hdl.protocol.commands import CommandHeader, encode_commit
from theodolite_hdl.protocol.record import Record
from theodolite_hdl.protocol.registers import LEVELS, CellProbe, CellSource, Label, PeakProbe, Settings, Window
from theodolite_hdl.protocol.reports import Kind, Status
from theodolite_sim.picture import Picture
from theodolite_sim.rtl import Rtl

BOARD = BOARDS["ulx3s-25f"]
BYTE_CYCLES = 10 * BOARD.clock_hz // BOARD.baud
CYCLE_MS = 1e3 / BOARD.clock_hz


def _device(settings: Settings, *records: Record) -> Rtl:
    """Both windows get the records, and a table that calls every pixel target."""
    writes = [(registers.SETTINGS_ADDRESS, settings.pack())]
    for window in range(registers.WINDOWS):
        writes += [(registers.window_address(window, type(record)), record.pack()) for record in records]
        writes.append((registers.table_address(window), bytes([Label.TARGET]) * LEVELS))
    device = Rtl(BOARD.profile)
    device.send(encode_commit(CommandHeader(), writes))
    return device


def _noise(width: int, height: int) -> Picture:
    return Picture(np.random.default_rng(0).integers(LEVELS, size=(height, width), dtype=np.uint8))


def _arrivals(device: Rtl, picture: Picture, decoder: Decoder) -> Iterator[tuple[Report, int]]:
    sent = device.expose(picture, 0)
    for n, cycle in enumerate(device.sent_by(len(sent))):
        yield from ((report, cycle) for report in decoder.feed(sent[n : n + 1]))


def urgent_delay_ms(width: int, height: int, kind: Kind = Kind.FIX, frames: int = 8) -> tuple[float, float]:
    """From the last pixel of two windows that end together, to the last byte of the first's and the second's report.

    The worst of `frames`. The windows are nearly the whole picture and full of target, and bulk data never runs out.
    """
    rows = height - height // 8
    window = Window(width=width, height=rows, fix=kind is Kind.FIX, histograms=1)
    peaks = PeakProbe(width=width, height=rows, step=4 * (kind is Kind.PEAKS))
    thumbnail = CellProbe(width=60, height=60, step=1)
    device, picture = _device(Settings(width, height, 0xFFFF, 0xFFFF), window, peaks, thumbnail), _noise(width, height)
    decoder, delays = Decoder(), []
    for frame in range(frames + 1):
        # Each frame is a little longer, so that the fix meets the bulk packets at every phase.
        device.pace(BYTE_CYCLES, width, width * height + 150_000 + frame * 64 * BYTE_CYCLES // frames)
        arrivals = [cycle for report, cycle in _arrivals(device, picture, decoder) if report.kind is kind]
        delays.append([(cycle - width * rows) * CYCLE_MS for cycle in arrivals])
    first, second = np.max(delays[1:], axis=0).tolist()
    return first, second


def blanking_ms(width: int, height: int) -> float:
    """Returns the gap that is needed between frames, with every report on over the whole picture."""
    whole = Window(width=width, height=height, fix=1, histograms=1, sharpness=1)
    cells = CellProbe(width=width, height=height, step=4, source=CellSource.GRADIENTS, colour=1)
    device = _device(Settings(width, height), whole, cells, PeakProbe(width=width, height=height, step=4))
    device.expose(_noise(width, height), 0)
    return device.blanking_cycles * CYCLE_MS


def fixes_at_1000(frames: int = 40) -> tuple[int, int]:
    """Fixes delivered and frames missed, of `frames` at 320x240 and 1,000 a second, with histograms as they fit."""
    window = Window(x=100, y=80, width=48, height=48, border=8, fix=1, histograms=1)
    device = _device(Settings(320, 240, credit=280, credit_limit=2000), window)
    off = [(registers.window_address(1), replace(window, fix=0, histograms=0).pack())]
    device.send(encode_commit(CommandHeader(), off))
    device.pace(BYTE_CYCLES, 320, BOARD.clock_hz // 1000)
    decoder, picture = Decoder(), _noise(320, 240)
    reports = [report for _ in range(frames + 1) for report in decoder.feed(device.expose(picture, 0))]
    status = Status.unpack([report for report in reports if report.kind is Kind.STATUS][-1].body)
    return sum(report.kind is Kind.FIX and report.frame < frames for report in reports), status.missed


def rtl_rate(width: int = 1280, height: int = 720) -> float:
    """Pixels a second through the `rtl` engine, with a window, a thumbnail and peaks at work in each half."""
    place = {"x": 200, "y": 200, "width": 200, "height": 200}
    records = Window(**place, fix=1, histograms=1), CellProbe(**place, step=4), PeakProbe(**place, step=1)
    device, picture = _device(Settings(width, height), *records), _noise(width, height)
    start = time.process_time()
    for _ in range(3):
        device.expose(picture, 0)
    return 3 * width * height / (time.process_time() - start)


if __name__ == "__main__":
    for size in ((640, 480), (1920, 1080)):
        print("{}x{}: fixes after {:.2f} and {:.2f} ms".format(*size, *urgent_delay_ms(*size)), end=", ")
        print(f"blanking {blanking_ms(*size):.2f} ms")
    print("640x480: peaks after {:.2f} and {:.2f} ms".format(*urgent_delay_ms(640, 480, Kind.PEAKS)))
    print("at 1,000 frames/s: {} fixes of 40, {} frames missed".format(*fixes_at_1000()))
    print(f"rtl engine: {rtl_rate() / 1e6:.2f} Mpx/s")
