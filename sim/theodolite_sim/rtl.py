"""The `rtl` engine: the gateware itself, compiled by Verilator."""

import ctypes
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import weakref
from functools import cache
from importlib import metadata
from pathlib import Path

import platformdirs

import theodolite_hdl
from theodolite_hdl.protocol.profile import DEFAULT_PROFILE, Profile
from theodolite_sim.beats import pack_beats
from theodolite_sim.picture import Picture

SHIM = Path(__file__).with_name("shim.cpp")
# conda-forge's Verilator brings a compiler whose C++ library is newer than the one that Python has loaded.
LINK_FLAGS = "-shared" + " -static-libstdc++ -Wl,--exclude-libs,ALL" * (sys.platform == "linux")


class CompileError(Exception):
    pass


def _compile(profile: Profile, library: Path) -> None:
    # Amaranth is imported only here, so that a cached engine starts quickly.
    from theodolite_hdl.datapath import Datapath
    from theodolite_hdl.export import to_verilog
    from theodolite_hdl.features.grid import MIN_LINE_CYCLES
    from theodolite_hdl.link.receiver import Receiver

    if not shutil.which("verilator"):
        raise CompileError("the rtl engine needs verilator on PATH; `make tools` installs it")
    datapath = Datapath(profile)
    constants = {
        "BEAT_BYTES": (datapath.pixels.payload.shape().size + 7) // 8,
        "BYTE_CYCLES": Receiver.BYTE_CYCLES,
        "MIN_LINE_CYCLES": MIN_LINE_CYCLES * profile.features,
        "QUIET_CYCLES": 32,  # `idle` can be high for a moment while a message passes from block to block
        "HANG_CYCLES": 10_000_000,
    }
    library.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "datapath.v").write_text(to_verilog(datapath, "datapath", reset=False))
        definitions = "".join(f"constexpr long {name} = {value};\n" for name, value in constants.items())
        (folder / "shim.cpp").write_text(definitions + SHIM.read_text())
        command = ["verilator", "--cc", "--exe", "--build", "-j", str(os.cpu_count()), "-O3", "--x-assign", "fast"]
        command += ["-Wno-fatal", "-Wno-lint", "-Wno-style", "-CFLAGS", "-fPIC", "-LDFLAGS", LINK_FLAGS]
        # Its data-flow pass would turn the branches that skip idle logic into arithmetic.
        command += ["-fno-dfg", "-MAKEFLAGS", "OPT_FAST=-O2", "-o", "engine.so", "datapath.v", "shim.cpp"]
        done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        if done.returncode:
            log = library.with_suffix(".log")
            log.write_text(done.stdout)
            raise CompileError(f"verilator could not compile the gateware; see {log}")
        # Two runs may compile at once, so the library appears whole or not at all.
        partial = library.with_suffix(f".{os.getpid()}")
        shutil.move(folder / "obj_dir" / "engine.so", partial)
        partial.replace(library)


@cache
def _load(profile: Profile) -> ctypes.CDLL:
    digest = hashlib.sha256(f"{profile} {metadata.version('amaranth')}".encode())
    for source in [SHIM, Path(__file__), *sorted(Path(theodolite_hdl.__file__).parent.rglob("*.py"))]:
        digest.update(source.read_bytes())
    path = platformdirs.user_cache_path("theodolite") / f"rtl-{digest.hexdigest()[:16]}.so"
    if not path.exists():
        _compile(profile, path)
    library = ctypes.CDLL(str(path))
    pointer, long = ctypes.c_void_p, ctypes.c_long
    for name, result, arguments in (
        ("open", pointer, []),
        ("close", None, [pointer]),
        ("send", long, [pointer, ctypes.c_char_p, long]),
        ("expose", long, [pointer, pointer, long, long, ctypes.c_uint32]),
        ("sent", pointer, [pointer, ctypes.POINTER(long)]),
    ):
        function = getattr(library, f"engine_{name}")
        function.restype, function.argtypes = result, arguments
    return library


class Rtl:
    """An `Engine`. The first use of a profile compiles it into the user's cache.

    `blanking_cycles` is how long after the latest frame's last beat the gateware was ready for another.
    """

    def __init__(self, profile: Profile = DEFAULT_PROFILE) -> None:
        self.profile = profile
        self.blanking_cycles = 0
        self._library = _load(profile)
        self._engine = self._library.engine_open()
        weakref.finalize(self, self._library.engine_close, self._engine)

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
