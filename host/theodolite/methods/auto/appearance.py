"""What the target looks like: a template that keeps up with it, and a few older views."""

import cv2
import numpy as np

from theodolite.methods.auto.scene import Image, Scene
from theodolite.methods.probes import vertex
from theodolite.motion.bounds import clamp

RADIUS = 16
SIDE = 2 * RADIUS + 1
CORE, RIM = 0.8, 2.5  # the weights reach this share of the target's half size, and some pixels more
VIEWS, NEW_VIEW = 8, 0.8
OLD_BONUS = 0.04  # for each place earlier in the views: the older, the less it can have drifted
INVERTED_DOUBT = 0.15
LONG_CORE = 0.35  # more, along a thin target: only its ends show where it is and how long
STILL = 0.015  # another scale must be better by this much

_INVERT = np.array([-1, 1, 1, 1], np.float32)
_SUM = np.ones((1, 4))
_OFFSETS = np.arange(-RADIUS, RADIUS + 1, dtype=np.float32)


def patch(image: Image, centre: complex) -> Image:
    corner = centre - RADIUS * (1 + 1j)
    warp = np.array([[1.0, 0.0, corner.real], [0.0, 1.0, corner.imag]])
    return cv2.warpAffine(image, warp, (SIDE, SIDE), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def _correlate(image: Image, kernel: Image) -> Image:
    """Of four channels, summed, with the kernel centred. Two channels share each complex transform."""
    (rows, columns), (above, left) = image.shape[:2], (side // 2 for side in kernel.shape[:2])
    shape = (cv2.getOptimalDFTSize(max(side + pad, 2 * pad + 1)) for side, pad in ((rows, above), (columns, left)))
    padded = np.zeros((4, *shape), np.complex64)
    padded[:2, above : above + rows, left : left + columns] = image.view(np.complex64).transpose(2, 0, 1)
    padded[2:, : kernel.shape[0], : kernel.shape[1]] = kernel.view(np.complex64).transpose(2, 0, 1)
    a, b, c, d = (cv2.dft(plane) for plane in padded[..., None].view(np.float32))
    spectrum = cv2.mulSpectrums(a, c, 0, conjB=True) + cv2.mulSpectrums(b, d, 0, conjB=True)
    return cv2.idft(spectrum, flags=cv2.DFT_SCALE)[:rows, :columns, 0]


def _similarity(product: Image, energy: Image | np.float32, own_energy: Image | np.float32, power: float) -> Image:
    """Correlation, less for a difference in strength: faint noise may have any shape."""
    mean = np.sqrt(energy * own_energy) + 1e-6
    return product / mean * (2 * mean / (energy + own_energy + 2e-6)) ** power


def _windows(size: complex) -> tuple[Image, Image]:
    """Weights down and across. A small target's take in its surround, which is most of what tells it from clutter."""

    def window(side: float, other: float) -> Image:
        core = CORE + LONG_CORE * clamp(side / other - 1.5, 0, 1)
        return np.exp(-0.5 * (_OFFSETS / max(core * side / 2 + RIM * max(1 - side / 20, 0), 1)) ** 4)

    return window(size.imag, size.real), window(size.real, size.imag)


def _weights(down: Image, across: Image) -> Image:
    return cv2.merge([down[:, None] * across] * 4)


def _compare(seen: Image, views: Image, weights: Image, power: float) -> Image:
    weighted, views = (seen * weights).ravel(), views.reshape(len(views), -1)
    own = (views * views) @ weights.ravel()
    return _similarity(views @ weighted, weighted @ seen.ravel(), own, power)


def _most_trusted(likeness: Image) -> int:
    return int((likeness - OLD_BONUS * np.arange(len(likeness))).argmax())


class Appearance:
    def __init__(self, scene: Scene, centre: complex, size: complex) -> None:
        self.template = patch(scene.features, centre)
        self.views = self.template[None].copy()
        self.power = 1.0  # how much a difference in strength counts
        self.resize(size)

    def resize(self, size: complex) -> None:
        """`size` is in the scene's pixels."""
        self._down, self._across = _windows(size)
        self._weights = _weights(self._down, self._across)
        self._kept = tuple(slice(n := int((axis > 0.03).argmax()), SIDE - n) for axis in (self._down, self._across))

    def match(self, scene: Scene, anchor: float) -> Image:
        """The similarity at each pixel of the scene, from -1 to 1. `anchor` mixes in an old view, against drift."""
        features, (rows, columns) = scene.features, self._kept
        template = self.template[self._kept]
        if anchor:
            likeness = _compare(self.template, self.views, self._weights, 0)
            nearest = _most_trusted(likeness)
            template = template + anchor * max(float(likeness[nearest]), 0) * (
                self.views[nearest][self._kept] - template
            )
        weighted = template * self._weights[self._kept]
        squares = cv2.transform(features * features, _SUM)
        energy = cv2.sepFilter2D(squares, -1, self._across[columns], self._down[rows], borderType=cv2.BORDER_CONSTANT)
        return _similarity(_correlate(features, weighted), energy, np.vdot(weighted, template), self.power)

    def recall(self, scene: Scene, centre: complex) -> float:
        """The similarity of the most similar older view."""
        return float(_compare(patch(scene.features, centre), self.views, self._weights, self.power).max())

    def recognise(self, scene: Scene, centre: complex, size: complex) -> float:
        """The same for an object of another size, which may have changed from dark to bright or back."""
        seen, weights = patch(scene.features, centre), _weights(*_windows(size))
        same, inverted = (_compare(each, self.views, weights, 0).max() for each in (seen, seen * _INVERT))
        return float(max(same, inverted - INVERTED_DOUBT * (1 + 2 * (abs(size) < 10))))

    def growth(self, scene: Scene, centre: complex, step: float = 0.08) -> float:
        """The factor by which the target seems to have grown. The template follows any drift, so old views judge."""
        position, scenes = scene.to_picture(centre), (scene.zoomed(1 / (1 + step)), scene, scene.zoomed(1 + step))
        scores = np.array(
            [_compare(patch(each.features, each.to_index(position)), self.views, self._weights, 0) for each in scenes]
        )
        smaller, same, larger = scores[:, _most_trusted(scores[1])].tolist()
        return 1 + step * vertex(smaller, same + STILL, larger)

    def learn(self, scene: Scene, centre: complex, rate: float) -> None:
        cv2.accumulateWeighted(patch(scene.features, centre), self.template, rate)

    def keep(self) -> None:
        """Add the template to the views, if it is unlike them all."""
        if _compare(self.template, self.views, self._weights, self.power).max() < NEW_VIEW:
            older = self.views if len(self.views) < VIEWS else np.delete(self.views, 1, axis=0)  # the first stays
            self.views = np.concatenate([older, self.template[None]])
