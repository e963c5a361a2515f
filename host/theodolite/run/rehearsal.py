"""Turns station files into the virtual range's hardware, so that a team can rehearse with its own."""

from collections.abc import Callable
from datetime import UTC, datetime

import numpy as np

from theodolite.control.diagnosis import MAX_TURN_DEG
from theodolite.outputs.failures import say
from theodolite.sky import astronomy
from theodolite.sky.chart import direction, nearest_turn, separation_deg
from theodolite.sky.flight_table import FlightTable
from theodolite.station import BOARD_DRIVERS, Axis, Site, Station
from theodolite.tracking.pointing import Pointing
from theodolite_sim.range.camera import Lens
from theodolite_sim.range.flights import Heights
from theodolite_sim.range.hardware import Hardware
from theodolite_sim.range.head import Fitting, Mechanics, bearing
from theodolite_sim.range.scenario import Scenario

READING_S = 0.2  # a mount with its own controller is asked over a slow link
FINE_STEP_DEG = 0.1 / 3600  # of a mount whose file gives no steps
EQUINOX_S = datetime(2030, 3, 20, tzinfo=UTC).timestamp()


def _mechanics(actual: Station, axis: Axis) -> Mechanics:
    mount, site = actual.mount, actual.site
    return Mechanics(
        axis.max_rate_deg_s,
        axis.max_acceleration_deg_s2,
        1 / axis.steps_per_deg if axis.steps_per_deg else FINE_STEP_DEG,
        axis.backlash_deg,
        mount.delay_s,
        min(Mechanics.jitter_s, mount.delay_s),
        site.latitude_deg if site and mount.geometry == "equatorial" else None,
    )


def _fitting(told: Station, actual: Station) -> Fitting:
    pairs, driver = list(zip(told.mount.axes, actual.mount.axes, strict=True)), actual.mount.driver
    signs = [1 if driver == "indi" else ours.sign * real.sign for ours, real in pairs]
    gains = [1.0, 1.0]
    if driver in (*BOARD_DRIVERS, "visca"):
        # These count steps, so their readings agree with their commands whichever way the axis really turns.
        sizes = [(ours.steps_per_deg or 1) / (real.steps_per_deg or 1) for ours, real in pairs]
        gains, signs = [sign * size for sign, size in zip(signs, sizes, strict=True)], [1, 1]
    alignment = actual.alignment
    return Fitting(
        second=_mechanics(actual, actual.mount.second),
        wiring=((gains[0], 0.0), (0.0, gains[1])),
        rate_signs=(signs[0], signs[1]),
        zero_deg=(alignment.first_zero_deg, alignment.second_zero_deg),
        base_deg=(-alignment.tilt_north_deg, alignment.tilt_east_deg, 0.0),
    )


def hardware_for(told: Station, actual: Station) -> Hardware:
    """Returns the hardware that `actual` describes, driven by a host that believes `told`."""
    camera = actual.camera
    return Hardware(
        Lens(camera.field_deg, camera.rotation_deg, camera.mirrored, camera.distortion),
        _mechanics(actual, actual.mount.first),
        _fitting(told, actual),
        camera.exposure_s,
        camera.readout_s,
        camera.latency_s,
        0.0 if actual.mount.driver in BOARD_DRIVERS else READING_S,
    )


def heights_of(flight: FlightTable) -> Heights:
    return Heights(flight.times, flight.heights, flight.acceleration_g)


def _daytime_s(site: Site, scenario: Scenario) -> float:
    """Returns a Unix time at which the sun is up, and as far as it gets from the flight."""
    places = [direction(*bearing(scenario.sight(time_s))) for time_s in np.linspace(0, scenario.duration_s, 20)]

    def merit(utc_s: float) -> tuple[bool, float]:
        sun = astronomy.sun(site, utc_s)
        return separation_deg(sun, 0j) < 90, min(separation_deg(sun, place) for place in places)

    return max((EQUINOX_S + 3600 * hour for hour in range(24)), key=merit)


def _unconfirmable(told: Station, actual: Station, cued: bool) -> str:
    """Returns the setting, if any, for which `calibrate --confirm` would not have given this alignment.

    Without a cue, a wrong direction is left for the run's own proving move to find.
    """
    turn_deg = nearest_turn(told.camera.rotation_deg - actual.camera.rotation_deg, 0)
    differs = {
        "alignment": told.alignment != actual.alignment,
        "mount.first.reversed": cued and told.mount.first.reversed != actual.mount.first.reversed,
        "mount.second.reversed": cued and told.mount.second.reversed != actual.mount.second.reversed,
        "camera.mirrored": cued and told.camera.mirrored != actual.camera.mirrored,
        "camera.rotation_deg": cued and abs(turn_deg) > MAX_TURN_DEG,
    }
    return next((name for name, wrong in differs.items() if wrong), "")


def rehearse(
    make: Callable[..., Scenario], told: Station | None, actual: Station | None, fps: float
) -> tuple[Scenario, Pointing]:
    """Returns a scenario from `make`, and what its host is told. With no `told`, that is the range's own station."""
    if actual and not told:
        told = Pointing(**make().pointing()).station
    scenario = make(hardware=hardware_for(told, actual or told)) if told else make()
    scenario.fps, values = fps, scenario.pointing()
    if not told:
        return scenario, Pointing(**values)
    if scenario.utc_s is not None:  # a satellite passes over its own site, at its own time
        told = told.model_copy(update={"site": Site(**values["station"]["site"])})
    elif told.site:
        scenario.utc_s = _daytime_s(told.site, scenario)
    if wrong := _unconfirmable(told, actual or told, cued="cue" in values):
        say(f"the actual `{wrong}` differs, so the mount is not aligned: it gives no angles and follows no cue")
    return scenario, Pointing.model_validate(values | {"station": told, "aligned": not wrong})
