"""Checks that a report is what a program asked for, so that no method is given data of another shape.

A sound device passes always. A recording fails when it is replayed by a release that sends other commands.
"""

from theodolite.link.bodies import cells_length
from theodolite.link.commander import Program
from theodolite.link.decoder import Report
from theodolite_hdl.protocol.registers import MAX_CELL_COLUMNS, MAX_PROBE_ROWS, CellProbe, Label, Settings
from theodolite_hdl.protocol.reports import Grid, Kind


def answers(report: Report, program: Program, settings: Settings) -> bool:
    match report.kind:
        case Kind.FIX:
            return bool(program.window.fix)
        case Kind.SHARPNESS:
            return bool(program.window.sharpness)
        case Kind.PEAKS:
            return bool(program.peaks.step)
        case Kind.HISTOGRAMS:
            return bool(program.window.histograms) and len(report.body) == 2 * len(Label) * program.features.bins
        case Kind.CELLS:
            return bool(program.cells.step) and _cells_fit(report.body, program.cells, settings)
    return False


def _cells_fit(body: bytes, probe: CellProbe, settings: Settings) -> bool:
    grid = Grid.unpack(body)
    columns = min(min(probe.width, settings.width) // probe.step, MAX_CELL_COLUMNS)
    rows = min(min(probe.height, settings.height) // probe.step, MAX_PROBE_ROWS)
    expected = (columns, rows) if columns and rows else (0, 0)
    return (grid.columns, grid.rows) == expected and len(body) == cells_length(grid, probe)
