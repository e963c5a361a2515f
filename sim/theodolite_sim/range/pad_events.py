"""Things that happen just before a lift-off, and can be mistaken for it or spoil it."""

import numpy as np

from theodolite_sim.range.camera import Exposure, Shade
from theodolite_sim.range.launch_site import PERSON, LaunchSite, Prop

WAIT_S = 1.5  # an event delays the launch by this much, so that the mount has settled before it
EARLY_SMOKE_S, CLICK_BEFORE_S = 0.4, (0.1, 0.25)
WALK_M_S, PASSES_BEFORE_S = 1.4, (0.8, 1.2)
WALKER_AT = 0.42  # of the way to the pad, where a person looks tall enough to cover the rocket
COAT: Shade = (62, 134, 124)


class PadEvent:
    """`name` is "smoke", "person" or "click", or None for a quiet pad. Ages are seconds since lift-off."""

    def __init__(self, name: str | None, seed: int) -> None:
        if name not in (None, "smoke", "person", "click"):
            raise ValueError(f"there is no pad event called {name!r}")
        rng = np.random.default_rng([seed, 6])
        self.wait_s = WAIT_S if name else 0.0
        self.smoke_age = -EARLY_SMOKE_S if name == "smoke" else 0.0
        self._click_age = -rng.uniform(*CLICK_BEFORE_S) if name == "click" else None
        self.passing_age = -rng.uniform(*PASSES_BEFORE_S) if name == "person" else None
        self._walk_m_s = rng.choice([-1, 1]) * WALK_M_S

    def click_is_due(self, age: float) -> bool:
        """Is true once."""
        if self._click_age is None or age < self._click_age:
            return False
        self._click_age = None
        return True

    def draw_walker(self, exposure: Exposure, site: LaunchSite, age: float) -> None:
        if self.passing_age is not None and abs(age) < 60:
            foot = WALKER_AT * site.pad + self._walk_m_s * (age - self.passing_age) * site.right
            exposure.hide_behind(site.draw_prop(exposure, Prop(foot, PERSON, COAT)))
