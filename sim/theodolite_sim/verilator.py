"""Compiles Verilog, and the C++ that steps it, into a library in the user's cache."""

import ctypes
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import platformdirs

# conda-forge's Verilator brings a compiler whose C++ library is newer than the one that Python has loaded.
LINK_FLAGS = "-shared" + " -static-libstdc++ -Wl,--exclude-libs,ALL" * (sys.platform == "linux")


class CompileError(Exception):
    pass


def _compile(top: str, sources: Mapping[str, str], library: Path, optimise: bool) -> None:
    if not shutil.which("verilator"):
        raise CompileError("the rtl engine needs verilator on PATH; `make tools` installs it")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, text in sources.items():
            (folder / name).write_text(text)
        command = ["verilator", "--cc", "--exe", "--build", "-j", str(os.cpu_count()), "-O3", "--x-assign", "fast"]
        command += ["-Wno-fatal", "-Wno-lint", "-Wno-style", "-CFLAGS", "-fPIC", "-LDFLAGS", LINK_FLAGS]
        # Its data-flow pass would turn the branches that skip idle logic into arithmetic.
        command += [
            "-fno-dfg",
            "-MAKEFLAGS",
            f"OPT_FAST=-O{2 * optimise}",
            "--top-module",
            top,
            "-o",
            "engine.so",
            *sources,
        ]
        done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        if done.returncode:
            log = library.with_suffix(".log")
            log.write_text(done.stdout)
            raise CompileError(f"verilator could not compile the gateware; see {log}")
        # Two runs may compile at once, so the library appears whole or not at all.
        partial = library.with_suffix(f".{os.getpid()}")
        shutil.move(folder / "obj_dir" / "engine.so", partial)
        partial.replace(library)


def load(
    top: str, key: Iterable[bytes], sources: Callable[[], Mapping[str, str]], optimise: bool = True
) -> ctypes.CDLL:
    """`key` must change whenever the files that `sources` gives would."""
    digest = hashlib.sha256(b"".join([Path(__file__).read_bytes(), *key])).hexdigest()[:16]
    path = platformdirs.user_cache_path("theodolite", ensure_exists=True) / f"{top}-{digest}.so"
    if not path.exists():
        _compile(top, sources(), path, optimise)
    return ctypes.CDLL(str(path))
