"""A board's top, compiled, with its pins known by their names on the package."""

import ctypes
import re
import weakref
from collections.abc import Mapping
from ctypes import c_double, c_int64, c_long, c_uint64, c_void_p
from pathlib import Path

from theodolite_sim import verilator

HERE = Path(__file__).parent


class State(ctypes.Structure):
    """As in harness.cpp."""

    _fields_ = (
        *((name, c_double) for name in ("now", "reference_hz", "bit_s", "pixel_s")),
        *((name, c_uint64) for name in ("drive", "level", "watched", "rx", "tx", "pclk", "counted", "sampled")),
        ("edges", c_uint64),
        ("samples", c_void_p),
        ("wiring", c_void_p),
        ("samples_left", c_int64),
    )


def _harness(verilog: str, ports: list[str], open_drain: set[str]) -> str:
    """Puts the top's ports on the bits of two words. A 0 pulls an open-drain pin down."""
    top = verilog[verilog.index("module top(") :]
    outputs = set(re.findall(r"^\s*output (\w+);", top[: top.index("endmodule")], re.MULTILINE))
    lines = ["module harness(input clock, input [63:0] drive, output [63:0] level, output [31:0] multiplier, divisor);"]
    for n, port in enumerate(ports):
        lines.append(f"wire {port}; assign level[{n}] = {port};")
        if port in open_drain:
            lines.append(f"pullup({port}); assign {port} = drive[{n}] ? 1'bz : 1'b0;")
        elif port not in outputs:
            lines.append(f"assign {port} = drive[{n}];")
    return "\n".join([*lines, f"top top({', '.join(f'.{port}({port})' for port in ports)});", "endmodule"])


class Chip:
    """`ports` gives the top's port on each pin of the package; `open_drain` names those that are."""

    def __init__(self, verilog: str, ports: Mapping[str, str], open_drain: set[str], reference_hz: float) -> None:
        self._bits = {pin: 1 << n for n, pin in enumerate(ports)}
        self.open_drain = sum(self._bits[pin] for pin, port in ports.items() if port in open_drain)
        sources = {name: (HERE / name).read_text() for name in ("cells.v", "harness.cpp")}
        sources |= {"top.v": verilog, "harness.v": _harness(verilog, list(ports.values()), open_drain)}
        self._library = library = verilator.load("harness", map(str.encode, sources.values()), lambda: sources)
        library.chip_open.restype = library.chip_run.restype = c_void_p
        self._chip = c_void_p(library.chip_open())
        weakref.finalize(self, library.chip_close, self._chip)
        self.state = State.from_address(self._chip.value or 0)
        self.state.reference_hz = reference_hz

    def bit(self, pin: str | None) -> int:
        """0 for no pin, or one that the design does not use."""
        return self._bits.get(pin or "", 0)

    def send(self, data: bytes) -> None:
        self._library.chip_send(self._chip, data, c_long(len(data)))

    def run(self, until_s: float) -> bytes:
        count = c_long()
        sent = self._library.chip_run(self._chip, c_double(until_s), ctypes.byref(count))
        return ctypes.string_at(sent, count.value)
