"""The operator's hand, which is never quite on the target."""

import numpy as np

BOX_SHIFT, BOX_SIZE = (0.05, 0.15), (0.85, 1.3)  # shares of each side of the box
CLICK_SHIFT_PX = 2.0


class Hand:
    def __init__(self, seed: int) -> None:
        self._rng = np.random.default_rng([seed, 4])

    def box(self, exact: tuple[float, ...]) -> tuple[float, ...]:
        """Returns the box that it draws when it means to draw `exact`. Both are left, top, width and height."""
        corner, sides = np.array(exact[:2]), np.array(exact[2:])
        middle = corner + sides * (0.5 + self._rng.choice([-1, 1], 2) * self._rng.uniform(*BOX_SHIFT, 2))
        drawn = sides * self._rng.uniform(*BOX_SIZE, 2)
        return tuple(np.r_[middle - drawn / 2, drawn].tolist())

    def click(self, exact: complex) -> tuple[float, float]:
        right, down = self._rng.uniform(-CLICK_SHIFT_PX, CLICK_SHIFT_PX, 2).tolist()
        return exact.real + right, exact.imag + down
