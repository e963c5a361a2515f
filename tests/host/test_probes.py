"""What the probes' reports mean, from picture to decoded array."""

import numpy as np
import pytest

from theodolite.link.bodies import decode_cells, decode_peaks
from theodolite_hdl.protocol.registers import CellProbe, CellSource, PeakProbe, Window
from theodolite_sim.model import probes
from theodolite_sim.model.window import View
from theodolite_sim.picture import Picture


def view(luma, chroma=None):
    return View(Picture(luma.astype(np.uint8), chroma), Window(), np.zeros(256, np.uint8), 0)


def test_spots_are_peaks_and_edges_and_poles_are_not():
    luma = np.full((100, 140), 100)
    luma[:, 124:], luma[:, 100:104] = 30, 250
    luma[20:24, 30:34], luma[40:44, 60:64] = 140, 90
    probe = PeakProbe(0, 0, 140, 100, 2)
    peaks = decode_peaks(probes.peaks(view(luma), probe), probe)
    assert peaks.positions.tolist() == [32 + 22j, 62 + 42j] and peaks.responses.tolist() == [40 * 8, -10 * 8]


def test_a_thumbnail_is_the_mean_picture_and_is_pushed_inside_it():
    luma, cb, cr = np.random.default_rng(0).integers(256, size=(3, 60, 80), dtype=np.uint8)
    probe = CellProbe(70, -5, 21, 18, 3, colour=1)
    thumbnail = decode_cells(probes.cells(view(luma, lambda: (cb, cr)), probe), probe)
    assert (thumbnail.corner, thumbnail.pitch) == (59, 3)
    assert thumbnail.values == pytest.approx(luma[:18, 59:].reshape(6, 3, 7, 3).mean(axis=(1, 3)), abs=0.51)
    assert thumbnail.chroma[1] == pytest.approx(cr[:18, 59:77].reshape(3, 6, 3, 6).mean(axis=(1, 3)), abs=1.3)


@pytest.mark.parametrize("direction", range(8))
def test_a_ramp_fills_one_direction(direction):
    rows, columns = np.mgrid[:10, :14]
    slope = 6 * np.exp(1j * np.pi * direction / 4)
    probe = CellProbe(0, 0, 14, 10, 1, CellSource.GRADIENTS)
    cells = decode_cells(probes.cells(view(128 + slope.real * columns + slope.imag * rows), probe), probe)
    assert cells.values.shape == (2, 3, 1, 8)
    assert cells.values[1, 2, 0] == pytest.approx(np.eye(8)[direction] * 16 * 12, rel=0.1)
