"""The flights that the virtual range offers. This file is quick to import, for the command line."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from theodolite_sim.range.scenario import Scenario

SCENARIOS = {
    "rocket": "theodolite_sim.range.rocket:RocketLaunch",
    "aircraft": "theodolite_sim.range.aircraft:AircraftPass",
    "satellite": "theodolite_sim.range.satellite:SatellitePass",
}
PAD_EVENTS = "smoke", "person", "click"


def make_scenario(name: str, seed: int, *arguments: object, **keywords: object) -> Scenario:
    """Further arguments go to the scenario's class."""
    return resolve_name(SCENARIOS[name])(seed, *arguments, **keywords)
