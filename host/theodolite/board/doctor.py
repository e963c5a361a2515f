"""Walks from the port to the data lines, and stops at the first thing that is wrong."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from theodolite.board import data_lines
from theodolite.board.bus import CameraFault
from theodolite.board.camera import PATIENCE_FRAMES, Camera, find
from theodolite.board.link import Link, Steps
from theodolite.options import LEVELS, CameraOptions
from theodolite_boards.catalogue import BOARDS
from theodolite_hdl.protocol.service import METER_GATE_US, Measure, Operation

Say = Callable[[str, str], None]  # a step that has passed, and what it found

ROUND_TRIPS = 9
TOLERANCE = 0.05
LINE_RATE_HZ = 200_000  # no line rate is higher, and no pixel clock as low


def _count(camera: Camera, measure: Measure) -> Steps[int | None]:
    link = camera.link
    yield from link.ask(Operation.MEASURE, measure)
    return link.reply.meter if (yield from camera.wait_frames(PATIENCE_FRAMES, lambda: link.reply.measured)) else None


def _link(link: Link, say: Say) -> Steps[None]:
    yield from link.connect()
    for _ in range(ROUND_TRIPS):
        yield from link.time()
    board, timer = link.reply, link.port.latency_timer_ms()
    timer_text = f", latency timer {timer} ms" + " (lower it: see docs/bring-up.md)" * (timer > 2) if timer else ""
    say("port", f"{link.port.name}, {board.link_kb_s} kB/s, round trip {1e3 * link.round_trip_s:.1f} ms{timer_text}")
    name = dict(enumerate(BOARDS)).get(board.board, f"board {board.board}")
    holds = ("every method" if board.features else "gilbert only") + ", motors" * board.motors
    say("bitstream", f"{name}, protocol {board.version}, up to {board.max_width}x{board.max_height}, {holds}")


def _pixel_clock(camera: Camera, say: Say) -> Steps[None]:
    expected, link = camera.mode.pixel_clock_hz, camera.link
    yield from link.ask(Operation.MEASURE, Measure.CLOCKS)
    if not (yield from camera.wait_frames(PATIENCE_FRAMES, lambda: link.reply.levels)):
        raise CameraFault("there is no pixel clock: check PCLK")
    hertz = 1e6 * ((yield from _count(camera, Measure.CLOCKS)) or 0) / METER_GATE_US
    if hertz < LINE_RATE_HZ:
        raise CameraFault("PCLK ticks once a line or less: it is swapped with HREF or VSYNC")
    # A sensor that chooses its own divider may halve the clock, and still give whole frames.
    if min(abs(hertz / expected - 1), abs(2 * hertz / expected - 1)) > TOLERANCE:
        rates = f"{hertz / 1e6:.1f} MHz, not {expected / 1e6:.1f}"
        raise CameraFault(f"the pixel clock is {rates}: shorten PCLK and XCLK, and run a ground beside them")
    say("pixel clock", f"{hertz / 1e6:.1f} MHz")


def _raster(camera: Camera, say: Say) -> Steps[None]:
    mode = camera.mode
    yield from camera.find_polarity()
    vsync, href = (LEVELS[not inverted] for inverted in (camera.pins.invert_vsync, camera.pins.invert_href))
    say("sync", f"VSYNC {vsync} between frames, HREF {href} on valid bytes")
    hint = "; or leave out --vsync and --href" * bool(camera.options.vsync or camera.options.href)
    lines = yield from _count(camera, Measure.LINES)
    if (lines or 0) <= 1:
        raise CameraFault(f"a frame has {lines or 0} lines: VSYNC and HREF are swapped{hint}")
    line_bytes, expected = (yield from _count(camera, Measure.BYTES)), mode.width * (2 - mode.mono)
    if line_bytes != expected:
        raise CameraFault(f"a line has {line_bytes or 0} bytes, not {expected}: check HREF and PCLK for noise{hint}")
    if lines != mode.height:
        raise CameraFault(f"a frame has {lines} lines, not {mode.height}: check VSYNC and HREF for noise{hint}")
    say("frame", f"{lines} lines of {line_bytes} bytes")


def _data_lines(camera: Camera, say: Say) -> Steps[None]:
    if not (yield from camera.find_byte_order()):
        raise CameraFault("the test pattern does not arrive: check D0 to D7, and for noise on PCLK")
    at_once, arrived, unsteady = 2 - camera.mode.mono, [], 0
    for start in range(0, len(data_lines.PATTERNS), at_once):
        page = yield from camera.show_bytes(data_lines.PATTERNS[start : start + at_once])
        samples = np.frombuffer(page, np.uint8).reshape(-1, at_once)
        unsteady |= int(np.bitwise_or.reduce(samples ^ samples[0], axis=None))
        arrived += samples[0].tolist()
    yield from camera.hide_bytes()
    if not camera.mode.mono:  # V may come before U, which changes no track
        exchanged = [arrived[n ^ 1] for n in range(len(arrived))]
        arrived = min(arrived, exchanged, key=lambda values: len(data_lines.faults(values)))
    loose = [f"D{line} is unsteady" for line in data_lines.LINES if unsteady >> line & 1]
    if faults := loose or data_lines.faults(arrived):
        raise CameraFault("; ".join(faults))
    order = "luma only" if camera.mode.mono else ("Y U Y V", "U Y V Y")[camera.pins.chroma_first]
    say("test pattern", f"D0 to D7 are right, {order}, {1 / camera.frame_s:.1f} frames/s")


def examine(link: Link, options: CameraOptions, say: Say) -> Steps[None]:
    """Runs every check. Raises `InputError`, with the likely wire or setting."""
    yield from _link(link, say)
    camera = yield from find(link, replace(options, pattern=False))
    say(
        "sensor",
        f"{camera.sensor.name} at {camera.bus.address:02X}, mode {camera.mode_name} of {', '.join(camera.modes)}",
    )
    yield from camera.configure()
    if problem := (yield from camera.read_back(camera.registers)):
        raise CameraFault(f"{problem}: shorten SCL and SDA, and check their pull-ups")
    say("registers", f"{len(camera.registers)} written and read back")
    yield from _pixel_clock(camera, say)
    yield from _raster(camera, say)
    colour = next((name for name, mode in camera.modes.items() if not mode.mono), None)
    if camera.mode.mono and colour:  # a colour sensor's known bytes are its chroma
        camera = Camera(link, camera.bus, replace(camera.options, mode=colour))
        yield from camera.configure()
        yield from camera.find_polarity()
    yield from _data_lines(camera, say)
