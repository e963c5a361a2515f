"""What lies behind the targets: drifting cloud, the sun's glare and the ground."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from theodolite_sim.range.camera import Layer, Shade
from theodolite_sim.range.head import Vector

SHEET = 1024
DAY: tuple[Shade, Shade] = (134, 168, 100), (203, 133, 126)  # clear sky, and cloud
NIGHT: tuple[Shade, Shade] = (16, 128, 128), (26, 128, 128)
GROUND: Shade = (88, 110, 124)
GLARE, GLARE_DEG = 90.0, 15.0  # grey levels beside the sun, and how far off it they have halved


class Weather:
    def __init__(self, rng: Generator, field_deg: float, sun: Vector | None, shades: tuple[Shade, Shade] = DAY) -> None:
        frequency = np.hypot(np.fft.fftfreq(SHEET)[:, None], np.fft.rfftfreq(SHEET))
        spectrum = np.fft.rfft2(rng.standard_normal((SHEET, SHEET))) / (frequency + 1 / 60) ** 2.2
        sheet = np.fft.irfft2(spectrum)
        self._sheet = (sheet / sheet.std()).astype(np.float32)
        self._scale = 240 / math.radians(field_deg)  # its cells are about as large as the coarse squares
        self._wind = rng.normal(0, 4, 2)  # cells a second
        self._sun, self._shades = sun, shades

    def billows(self, rays: Layer, time_s: float) -> Layer:
        """A texture of deviation 1 that is fixed in the sky, but for the wind."""
        spread = np.float32(self._scale) / (1 + rays[2])
        middle = tuple(side // 2 for side in spread.shape)
        x, y = (ray * spread + np.float32(drift) for ray, drift in zip(rays[:2], self._wind * time_s, strict=True))
        x, y = (cells - cells[middle] // SHEET * SHEET for cells in (x, y))
        return cv2.remap(self._sheet, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)

    def backdrop(self, rays: Layer, time_s: float) -> list[Layer]:
        billows = self.billows(rays, time_s)
        cover = np.clip(0.35 + 0.35 * billows, 0, 1)
        planes = [clear + (cloud - clear) * cover for clear, cloud in zip(*self._shades, strict=True)]
        if self._sun is not None:
            off = 2 - 2 * np.tensordot(self._sun.astype(np.float32), rays, 1)
            planes[0] += GLARE / (1 + off / math.radians(GLARE_DEG) ** 2)
        if rays[2].min() < 0:
            land = np.clip(-rays[2] * self._scale / 1.5, 0, 1)
            field: list[Layer | float] = [GROUND[0] + 6 * self.billows(rays, 0), *GROUND[1:]]
            planes = [plane + land * (shade - plane) for plane, shade in zip(planes, field, strict=True)]
        return planes
