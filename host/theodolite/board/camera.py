"""Brings a camera up, from finding it to seeing whole frames."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from theodolite.board.bus import Bus, CameraFault
from theodolite.board.link import Link, Steps
from theodolite.errors import InputError
from theodolite.link.commander import Commander, Program
from theodolite.options import LEVELS, CameraOptions
from theodolite.sensors import SENSORS
from theodolite.sensors.base import Mode, Sensor, Table
from theodolite_hdl.protocol.registers import WINDOWS, Panel, Settings
from theodolite_hdl.protocol.reports import Status
from theodolite_hdl.protocol.service import CameraPins, Measure, Operation, Reply

POWER_UP = ((CameraPins(), 0.005), (CameraPins(awake=1), 0.001), (CameraPins(awake=1, released=1), 0.02))
SOFT_RESET_S = 0.01
SPARE_ROWS = 4  # a longer exposure would stretch the frame
FIRST_EXPOSURE_S = 0.002
PATIENCE_FRAMES = 4
LEADS = (2, 4, 8, 16)  # frames ahead for a capture; more are tried if the link is too slow for the frame rate
PHASE_BYTES = (0x3C, 0xC3)


def fitting_modes(sensor: Sensor, board: Reply) -> dict[str, Mode]:
    return {
        name: mode
        for name, mode in sensor.modes.items()
        if mode.width <= board.max_width
        and mode.height <= board.max_height
        and mode.pixel_clock_hz < board.clock_mhz * 1e6
    }


def identify(link: Link) -> Steps[Bus | None]:
    """Returns the sensor that answers with the pins as they are now."""
    for sensor in SENSORS:
        for address in sensor.addresses:
            bus, found = Bus(link, sensor, address), {}
            with suppress(CameraFault):
                for register in sensor.identity:
                    found[register] = yield from bus.read(register)
            if found == sensor.identity:
                return bus
            if found:
                read, known = ("".join(f"{value:02X}" for value in each.values()) for each in (found, sensor.identity))
                raise CameraFault(f"the sensor at {address:02X} has the ID {read}, not the {sensor.name}'s {known}")
    return None


def _power_up(link: Link) -> Steps[None]:
    for pins, seconds in POWER_UP:
        yield from link.ask(Operation.CAMERA, pins.pack()[0])
        yield from link.wait(seconds)


def find(link: Link, options: CameraOptions) -> Steps[Camera]:
    yield from _power_up(link)
    if low := [name for name, level in (("SCL", link.reply.scl), ("SDA", link.reply.sda)) if not level]:
        raise CameraFault(f"{' and '.join(low)} stuck low: look for a short to ground, or add a 4.7 k pull-up to 3.3 V")
    if bus := (yield from identify(link)):
        return Camera(link, bus, options)
    yield from link.ask(Operation.CAMERA, CameraPins().pack()[0])  # what would wake it, were the two wires crossed
    yield from link.wait(POWER_UP[-1][1])
    if (yield from identify(link)):
        raise CameraFault("RESET and PWDN are swapped")
    raise CameraFault(
        "no sensor answers: check its power, SCL and SDA (are they swapped?), XCLK, RESET and PWDN, "
        "and that the bitstream was built for this kind of header"
    )


def _polarity(levels: int) -> tuple[int, int]:
    """VSYNC's level between frames and HREF's on valid bytes: the one pair of levels that never occurs."""
    seen = [divmod(pair, 2) for pair in range(4) if levels >> pair & 1]
    if not seen:
        raise CameraFault("there is no pixel clock: check PCLK")
    pins = {"VSYNC": {vsync for vsync, _ in seen}, "HREF": {href for _, href in seen}}
    still = [f"{name} is stuck {LEVELS[min(pin)]}" for name, pin in pins.items() if len(pin) == 1]
    if still:
        raise CameraFault(f"{' and '.join(still)}: check the wire")
    if len(seen) == 2:
        raise CameraFault("VSYNC and HREF move together: they are shorted")
    if len(seen) == 4:
        raise CameraFault("HREF is active between frames: VSYNC or HREF is on the wrong pin, or picks up noise")
    return divmod((levels ^ 15).bit_length() - 1, 2)


class Camera:
    """A sensor that has been found. It keeps all its settings, so that `restore` can put them back."""

    def __init__(self, link: Link, bus: Bus, options: CameraOptions) -> None:
        self.link, self.bus, self.sensor, self.options = link, bus, bus.sensor, options
        self.modes = fitting_modes(self.sensor, link.reply)
        self.mode_name = options.mode or next(iter(self.modes))
        if self.mode_name not in self.modes:
            choices = ", ".join(self.modes)
            raise InputError(f"the {self.sensor.name} on this board has no mode {options.mode}; choose from {choices}")
        self.mode = mode = self.modes[self.mode_name]
        self.pins = CameraPins(self.sensor.vsync_low_between_frames, mono=mode.mono, awake=1, released=1)
        self.pins.chroma_first = options.byte_order == "uyvy"
        self.frame_s = mode.frame_s  # as measured, once there has been a `capture`
        self.registers = self.sensor.settings(options.mirror, options.flip, mode) | self.sensor.pattern(options.pattern)
        exposure_s = options.exposure_ms / 1e3 if options.exposure_ms else FIRST_EXPOSURE_S
        self.registers |= self._exposure(exposure_s, options.gain)
        self._commander = Commander(Settings(mode.width, mode.height))

    @property
    def max_exposure_s(self) -> float:
        return (self.mode.rows - SPARE_ROWS) * self.mode.row_s

    def _exposure(self, exposure_s: float, gain: float) -> Table:
        rows = max(round(min(exposure_s, self.max_exposure_s) / self.mode.row_s), 1)
        self.exposure_s, self.gain = rows * self.mode.row_s, min(max(gain, 1.0), self.sensor.max_gain)
        return self.sensor.exposure(rows, self.gain)

    def expose(self, exposure_s: float, gain: float) -> Steps[None]:
        """Sets the exposure and the gain, as nearly as the sensor can."""
        return self.change(self._exposure(exposure_s, gain))

    def change(self, registers: Table) -> Steps[None]:
        changed = {register: value for register, value in registers.items() if self.registers.get(register) != value}
        self.registers |= changed
        return self._write(changed)

    def _write(self, registers: Table) -> Steps[None]:
        for register, value in registers.items():
            yield from self.bus.write(register, value)

    def _set_pins(self, pins: CameraPins) -> Steps[Reply]:
        return self.link.ask(Operation.CAMERA, pins.pack()[0])

    def configure(self) -> Steps[None]:
        yield from self._write(self.sensor.reset)
        yield from self.link.wait(SOFT_RESET_S)
        yield from self._set_pins(self.pins)
        yield from self._write(self.sensor.after_reset)
        yield from self._write(self.registers | self.sensor.start)

    def restore(self) -> Steps[None]:
        yield from _power_up(self.link)
        yield from self.configure()

    def read_back(self, registers: Table) -> Steps[str]:
        """Reads registers back, and says what is wrong with them, if anything is."""
        for register, value in registers.items():
            if (held := (yield from self.bus.read(register))) != value:
                return f"the {self.sensor.name}'s register {register:02X} reads {held:02X}, not {value:02X}"
        return ""

    def wait_frames(self, frames: float, until: Callable[[], object]) -> Steps[bool]:
        return self.link.wait(frames * self.mode.frame_s, until)

    def find_polarity(self) -> Steps[None]:
        link, vsync, href = self.link, self.options.vsync, self.options.href
        if not (vsync and href):
            yield from link.ask(Operation.MEASURE, Measure.CLOCKS)  # clears the levels
            yield from self.wait_frames(PATIENCE_FRAMES, lambda: link.reply.levels.bit_count() > 2)
            measured = [LEVELS[level] for level in _polarity(link.reply.levels)]
            vsync, href = vsync or measured[0], href or measured[1]
        self.pins = replace(self.pins, invert_vsync=vsync == "low", invert_href=href == "low")
        yield from self._set_pins(self.pins)

    def capture(self, step: int, pages: range) -> Steps[bytes]:
        """Fetches preview pages of a whole frame that began after this call."""
        link, idle = self.link, [Program()] * WINDOWS
        for lead in LEADS:
            if not (yield from self.wait_frames(PATIENCE_FRAMES, lambda: link.statuses)):
                break
            self._commander.acknowledge(link.statuses[-1])
            frame, numbers = link.statuses[-1].frame + lead, []
            for offset, panel in enumerate((Panel(step), Panel())):
                link.write(self._commander.commit(frame + offset, idle, panel))
                numbers.append((frame + offset, self._commander.number))
            if not (yield from self.wait_frames(lead + PATIENCE_FRAMES, partial(self._is_past, frame))):
                break
            pair = [status for status in link.statuses if (status.frame, status.commit) in numbers]
            if len(pair) == 2 and len({Status.unpack(status.body).damaged for status in pair}) == 1:
                self.frame_s, data = pair[1].time_s - pair[0].time_s, b""
                for page in pages:
                    data += yield from link.persist(partial(link.page_once, page))
                return data
        raise CameraFault(f"no whole frame of {self.mode.width}x{self.mode.height} came; check PCLK, HREF and VSYNC")

    def _is_past(self, frame: int) -> bool:
        return self.link.statuses[-1].frame > frame

    def show_bytes(self, values: tuple[int, ...]) -> Steps[bytes]:
        """Returns what arrives in place of the sensor's `known_bytes`. They stay until `hide_bytes`."""
        yield from self.change(self.sensor.known_bytes(values))
        yield from self._set_pins(replace(self.pins, chroma_first=not self.pins.chroma_first))
        return (yield from self.capture(1, range(1)))

    def hide_bytes(self) -> Steps[None]:
        yield from self.change(self.sensor.known_bytes(()) | self.sensor.pattern(self.options.pattern))
        yield from self._set_pins(self.pins)

    def find_byte_order(self) -> Steps[bool]:
        """Fixed chroma alternates between two values, whatever is wrong with the data lines. False if it never did."""
        if self.mode.mono or self.options.byte_order:
            return True
        for _ in range(2):
            page = yield from self.show_bytes(PHASE_BYTES)
            if found := page[0] != page[1] and page[2:] == page[:-2]:
                break
            self.pins.chroma_first = not self.pins.chroma_first
        yield from self.hide_bytes()
        return found
