"""Loads bitstreams with openFPGALoader."""

import shutil
import subprocess
from pathlib import Path

from theodolite_boards.board import Board

PROGRAM = "openFPGALoader"


class FlashError(Exception):
    pass


def flash(board: Board, bitstream: Path, target: str | None = None) -> str:
    """`target` is "sram", which lasts until the power goes, or "flash". Returns the one that was written."""
    target = target or ("sram" if board.loads_sram else "flash")
    if target == "sram" and not board.loads_sram:
        raise FlashError(f"the {board.name} can only be loaded through its flash")
    if not bitstream.is_file():
        raise FlashError(f"{bitstream}: no such bitstream; `make bitstream BOARD={board.name}` makes one")
    program = shutil.which(PROGRAM)
    if not program:
        raise FlashError(f"{PROGRAM} is not on PATH; install it, as with `apt install openfpgaloader`")
    memory = ["--write-flash", "--verify"] if target == "flash" else ["--write-sram"]
    if subprocess.run([program, "--board", board.loader, *memory, bitstream.absolute()]).returncode:
        raise FlashError(
            f"{PROGRAM} failed; check that the board is a {board.name}, that it is plugged in by its programming port,"
            " that no program has its serial port open, and that you may use its USB device"
        )
    return target
