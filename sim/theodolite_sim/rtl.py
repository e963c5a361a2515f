"""The `rtl` engine: the gateware itself, compiled by Verilator."""

import ctypes
import weakref
from functools import cache
from pathlib import Path

import theodolite_hdl
from theodolite_hdl.protocol.profile import DEFAULT_PROFILE, Profile
from theodolite_sim import verilator
from theodolite_sim.beats import pack_beats
from theodolite_sim.picture import Picture
from theodolite_sim.verilator import CompileError

__all__ = ["CompileError", "Rtl"]

SHIM = Path(__file__).with_name("shim.cpp")


def _sources(profile: Profile, netlist: str | None) -> dict[str, str]:
    # Amaranth is imported only here, so that a cached engine starts quickly.
    from theodolite_hdl.datapath import Datapath
    from theodolite_hdl.export import to_verilog
    from theodolite_hdl.link.receiver import Receiver
    from theodolite_hdl.video.streams import MIN_LINE_CYCLES, beats

    constants = {
        "BEAT_BYTES": (beats(profile.lanes).members["payload"].shape.size + 7) // 8,
        "BYTE_CYCLES": Receiver.BYTE_CYCLES,
        "MIN_LINE_CYCLES": MIN_LINE_CYCLES,
        "QUIET_CYCLES": 32,  # `idle` can be high for a moment while a message passes from block to block
        "HANG_CYCLES": 1_000_000,
    }
    definitions = "".join(f"constexpr long {name} = {value};\n" for name, value in constants.items())
    return {
        "datapath.v": netlist or to_verilog(Datapath(profile), "datapath", reset=False),
        "shim.cpp": definitions + SHIM.read_text(),
    }


@cache
def _load(profile: Profile, netlist: str | None, optimise: bool) -> ctypes.CDLL:
    from importlib import metadata  # slow to load, and the model engine has no use for it

    files = [SHIM, Path(__file__), *sorted(Path(theodolite_hdl.__file__).parent.rglob("*.py"))]
    key = [f"{profile} {metadata.version('amaranth')} {netlist}".encode(), *(file.read_bytes() for file in files)]
    library = verilator.load("datapath", key, lambda: _sources(profile, netlist), optimise)
    pointer, long = ctypes.c_void_p, ctypes.c_long
    for name, result, arguments in (
        ("open", pointer, []),
        ("close", None, [pointer]),
        ("pace", None, [pointer, long, long, long]),
        ("sent_by", ctypes.POINTER(long), [pointer]),
        ("send", long, [pointer, ctypes.c_char_p, long]),
        ("expose", long, [pointer, pointer, long, long, ctypes.c_uint32]),
        ("sent", pointer, [pointer, ctypes.POINTER(long)]),
    ):
        function = getattr(library, f"engine_{name}")
        function.restype, function.argtypes = result, arguments
    return library


class Rtl:
    """An `Engine`. The first use of a profile compiles it into the user's cache.

    `netlist` is Verilog to run in its place, with the same ports. One of gates is too large to `optimise`.

    `blanking_cycles` is how long after the latest frame's last beat the gateware was ready for another.
    """

    def __init__(self, profile: Profile = DEFAULT_PROFILE, netlist: str | None = None, optimise: bool = True) -> None:
        self.profile = profile
        self.blanking_cycles = 0
        self._library = _load(profile, netlist, optimise)
        self._engine = self._library.engine_open()
        weakref.finalize(self, self._library.engine_close, self._engine)

    def pace(self, byte_cycles: int, line_cycles: int, frame_cycles: int) -> None:
        """From now on the link, lines and frames take so many cycles, and a frame's bytes may go on into the next."""
        self._library.engine_pace(self._engine, byte_cycles, line_cycles, frame_cycles)

    def sent_by(self, count: int) -> list[int]:
        """The cycle, from its frame's first beat, by which each of the bytes that `expose` returned had been sent."""
        return self._library.engine_sent_by(self._engine)[:count]

    def send(self, commands: bytes) -> None:
        self._settled(self._library.engine_send(self._engine, commands, len(commands)))

    def expose(self, picture: Picture, timestamp: int) -> bytes:
        beats = pack_beats(picture, self.profile.lanes)
        per_line = len(beats) // len(picture.luma)
        cycles = self._library.engine_expose(
            self._engine, beats.ctypes.data, len(beats), per_line, timestamp & 0xFFFFFFFF
        )
        self.blanking_cycles = self._settled(cycles)
        count = ctypes.c_long()
        return ctypes.string_at(self._library.engine_sent(self._engine, count), count.value)

    @staticmethod
    def _settled(cycles: int) -> int:
        if cycles < 0:
            raise RuntimeError("the gateware never came to rest; is the frame smaller than the committed size?")
        return cycles
