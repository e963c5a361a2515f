"""Flights on the virtual range with stations that are a little wrong, and with gross faults.

python bench/stations.py                        # the tables in docs/safety.md
python bench/stations.py --real 20 --faulty 9   # a smaller draw
"""

import argparse
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import cv2
import numpy as np

from theodolite.mounts.power_up import same_power_up
from theodolite.options import Options
from theodolite.run.engines import engine_for
from theodolite.run.rehearsal import EQUINOX_S, rehearse
from theodolite.run.scenarios import make_scenario
from theodolite.run.scoring import Errors
from theodolite.run.simulation import Simulation
from theodolite.session.events import Event, Received, Restart
from theodolite.session.loop import Loop
from theodolite.sky import astronomy
from theodolite.sky.chart import direction, separation_deg
from theodolite.station import PowerUp, Site, Station, checked_station
from theodolite_sim.picture import Picture
from theodolite_sim.range.hardware import Hardware
from theodolite_sim.range.head import bearing, unit
from theodolite_sim.range.rocket import RocketLaunch
from theodolite_sim.range.scenario import Scenario, Truth

FIRST_SEED = 2000  # development used the seeds below it
FAULTY_SEEDS = 1000  # how much later those of the gross faults begin
FIELDS_DEG = {"rocket": 10.0, "aircraft": 6.0}
FLOWN_S, AFTER_FAULT_S, AFTER_STOP_S = 2.5, 4.0, 0.6
SITE = Site(latitude_deg=-35.0, longitude_deg=0.0)  # the rocket is to the north, and so is the sun
SUN_CLEAR_DEG = 22.0
TRAVELS_DEG = [-200.0, 200.0], [-5.0, 90.0]

# Each fault, and words that a notice must hold to have named it.
FAULTS = {
    "first axis backwards": "first axis turns backwards",
    "second axis backwards": "second axis turns backwards",
    "axes swapped": "axes are swapped",
    "camera upside down": "camera is upside down",
    "motor stalled from the start": "motor has stalled",
    "faster motor stalls in flight": "motor has stalled",
    "slower motor stalls in flight": "motor has stalled",
    "board reset in flight": "board was reset",
    "power cycle": "without an alignment",
}
SHORT_LISTS = "may be backwards, swapped or stalled", "a motor may have stalled"
COPED, NAMED, LISTED, UNNAMED, STRAYED = OUTCOMES = "Coped", "Named it", "Listed it", "Did not name it", "Strayed"


class Draw(NamedTuple):
    scenario: str
    fps: float
    told: Station
    actual: Station


class Flight(NamedTuple):
    held: bool
    left_picture: bool
    stopped: bool
    turned: float  # the furthest that the boresight went from where it was at the fault, in fields of view
    strayed: float  # likewise, but from the nearest of that place and the target's path since
    past_limit: bool
    in_cone: bool
    notices: list[str]


def _station(board: bool, camera: dict[str, float], delay_s: float, backlash_deg: float) -> Station:
    axis = {"max_rate_deg_s": 90, "max_acceleration_deg_s2": 400, "backlash_deg": backlash_deg}
    mount: dict[str, Any] = {"driver": "steppers"} if board else {"driver": "alpaca", "address": "simulated:1"}
    for name, travel in zip(("first", "second"), TRAVELS_DEG, strict=True):
        mount[name] = axis | {"travel_deg": travel} | ({"steps_per_deg": 100} if board else {})
    values = {"format": 1, "site": SITE.model_dump(), "camera": camera, "mount": mount | {"delay_s": delay_s}}
    return checked_station(values, "the draw")


def draw(seed: int, board: bool = False) -> Draw:
    """Returns a random station. One in three has a mount that is read five times a second, unless `board` is set."""
    uniform = np.random.default_rng([seed, 7]).uniform
    scenario, board = "aircraft" if uniform() < 1 / 3 else "rocket", uniform() > 1 / 3 or board
    field, delay_s, latency_s = FIELDS_DEG[scenario], uniform(0, 0.15), uniform(0, 0.15)
    real = {"field_deg": field, "rotation_deg": uniform(-5, 5), "latency_s": latency_s}
    believed = {"field_deg": field * uniform(0.9, 1.1), "latency_s": max(latency_s + uniform(-0.04, 0.04), 0.0)}
    told = _station(board, believed, max(delay_s + uniform(-0.04, 0.04), 0.0), 0.0)
    return Draw(scenario, uniform(25, 120), told, _station(board, real, delay_s, uniform(0, 0.01) * field))


def _sunniest_s(scenario: Scenario) -> float:
    """Returns a Unix time at which the sun is up, and as near to the flight as still lets it be followed."""
    places = [direction(*bearing(scenario.sight(time_s))) for time_s in np.linspace(0, 8, 17)]

    def clearance(utc_s: float) -> float:
        nearest = min(separation_deg(astronomy.sun(SITE, utc_s), place) for place in places)
        return nearest if nearest > SUN_CLEAR_DEG else math.inf

    return min((EQUINOX_S + 3600 * hour for hour in np.arange(6.5, 18, 0.25).tolist()), key=clearance)


def _miswired(name: str, seed: int, fault: str, hardware: Hardware) -> Scenario:
    wirings = {
        "first axis backwards": ((-1.0, 0.0), (0.0, 1.0)),
        "second axis backwards": ((1.0, 0.0), (0.0, -1.0)),
        "axes swapped": ((0.0, 1.0), (1.0, 0.0)),
    }
    lens, fitting = hardware.lens, replace(hardware.fitting, wiring=wirings.get(fault, hardware.fitting.wiring))
    lens = replace(lens, roll_deg=lens.roll_deg + 180 * (fault == "camera upside down"))
    return make_scenario(name, seed, hardware=replace(hardware, lens=lens, fitting=fitting))


class Trial(Simulation):
    """A simulation that meets with a fault, if it is given one."""

    def __init__(self, seed: int, drawn: Draw, fault: str = "") -> None:
        make, rng = partial(_miswired, drawn.scenario, seed, fault), np.random.default_rng([seed, 8])
        scenario, pointing = rehearse(make, drawn.told, drawn.actual, drawn.fps)
        scenario.utc_s = _sunniest_s(scenario)
        if fault == "power cycle":
            scenario.head.reset()
            then, now = (PowerUp(utc_s=at, clock_us=round(1e6 * rng.uniform(20, 600))) for at in (0.0, 1800.0))
            pointing = pointing.model_copy(update={"aligned": same_power_up(then, now)})
        super().__init__(scenario, Options(), pointing)
        self._fault, self._motor, self._after_s = fault, int(rng.integers(2)), rng.uniform(0.5, 2.0)
        self._booted_s = -100.0
        self.fault_s = math.inf if fault.endswith("in flight") else 0.0
        if fault == "motor stalled from the start":
            scenario.head.stall(self._motor)

    @property
    def flying_s(self) -> float:
        """When the rocket lifts off, or when the aircraft should have been centred."""
        return self.scenario.flight.launch_s if isinstance(self.scenario, RocketLaunch) else 1.0

    def expose(self, picture: Picture, time_s: float) -> Received:
        return super().expose(picture, time_s - self._booted_s)

    def events(self) -> Iterator[Event]:
        yield Restart(0.0, round(-1e6 * self._booted_s))
        for event in super().events():
            yield event
            if isinstance(event, Received) and self.flying_s + self._after_s < event.now_s < self.fault_s == math.inf:
                self.fault_s = event.now_s
                if self._fault == "board reset in flight":
                    self.scenario.head.reset()
                    self.engine, self._booted_s = engine_for(self.session.setup), event.now_s
                    yield Restart(event.now_s, 0)
                else:
                    rates = [abs(motor.rate) for motor in self.scenario.head.motors]
                    faster = rates.index(max(rates))
                    self.scenario.head.stall(faster if self._fault.startswith("faster") else 1 - faster)


def _wandering_deg(truths: Sequence[Truth]) -> tuple[float, float]:
    """Returns `turned` and `strayed`, from the frames since the fault."""
    boresights = np.array([unit(*truth.boresight_deg) for truth in truths])
    places = np.array([boresights[0], *(unit(truth.azimuth_deg, truth.elevation_deg) for truth in truths)])
    apart = np.degrees(np.arccos(np.clip(boresights @ places.T, -1, 1)))
    return float(apart[:, 0].max()), float(max(row[: frame + 2].min() for frame, row in enumerate(apart)))


def fly(seed: int, drawn: Draw, fault: str = "") -> Flight:
    trial = Trial(seed, drawn, fault)
    scenario, loop, notices, axes = trial.scenario, trial.session.mount_loop, [], []
    assert loop and scenario.utc_s
    stopped_s = math.inf
    for output in Loop(trial, trial.session).outputs():
        notices += output.notices
        axes.append(scenario.head.axes_deg)
        now_s = len(trial.truths) / drawn.fps
        if loop.pointer.safety.fault or loop.pointer.mode == "not aligned":
            stopped_s = min(stopped_s, now_s)
        end_s = max(trial.flying_s + FLOWN_S, trial.fault_s + AFTER_FAULT_S if fault else 0)
        if now_s > min(end_s, stopped_s + AFTER_STOP_S):
            break
    truths, field_deg, sun = trial.truths, scenario.lens.field_deg, astronomy.sun(SITE, scenario.utc_s)
    shown_s = min(trial.fault_s + scenario.hardware.latency_s, now_s)  # a frame shows where the mount was a latency ago
    turned_deg, strayed_deg = _wandering_deg(truths[min(round(shown_s * drawn.fps), len(truths) - 1) :])
    lows, highs = np.array(TRAVELS_DEG).T
    return Flight(
        held=stopped_s == math.inf and Errors(trial.rows, truths, field_deg).score().held,
        left_picture=not all(truth.in_picture for truth in truths),
        stopped=stopped_s < math.inf,
        turned=turned_deg / field_deg,
        strayed=strayed_deg / field_deg,
        past_limit=bool(((axes < lows) | (axes > highs)).any()),
        in_cone=min(separation_deg(sun, direction(*truth.boresight_deg)) for truth in truths) < SITE.sun_keep_out_deg,
        notices=notices,
    )


def real(seed: int, perfect: bool = False) -> Flight:
    """Flies a station with its own file, or with a perfect one."""
    drawn = draw(seed)
    return fly(seed, drawn._replace(told=drawn.actual) if perfect else drawn)


def faulty(seed: int) -> tuple[str, Flight]:
    fault = list(FAULTS)[seed % len(FAULTS)]
    return fault, fly(seed, draw(seed, board=True), fault)


def outcome(fault: str, flight: Flight) -> str:
    said = " ".join(flight.notices) if flight.stopped else ""
    if flight.held:
        return COPED
    if flight.strayed > 1:
        return STRAYED
    return NAMED if FAULTS[fault] in said else LISTED if any(words in said for words in SHORT_LISTS) else UNNAMED


def _print_table(rows: Sequence[Sequence[object]]) -> None:
    lines = [f"| {' | '.join(map(str, row))} |" for row in rows]
    print(lines[0], "|---" * len(rows[0]) + "|", *lines[1:], "", sep="\n", flush=True)


def _fault_row(fault: str, flights: Sequence[Flight]) -> list[object]:
    counts = Counter(outcome(fault, flight) for flight in flights)
    furthest = np.max([(0, 0), *((flight.strayed, flight.turned) for flight in flights)], axis=0)
    return [fault.capitalize(), len(flights), *(counts[each] for each in OUTCOMES), *map("{:.2f}".format, furthest)]


def _real_row(name: str, pairs: Sequence[tuple[Flight, Flight]]) -> list[object]:
    """Each pair has the flight with a perfect file first."""
    kept = [own for perfect, own in pairs if perfect.held]
    held, left = sum(own.held for own in kept), sum(own.left_picture for own in kept)
    stopped, gained = sum(own.stopped for own in kept), sum(own.held for _, own in pairs) - held
    share = f"{held} ({held / max(len(kept), 1):.1%})"
    return [name.capitalize(), len(pairs), len(kept), share, left, stopped, gained]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", type=int, default=200, help="how many stations that are a little wrong")
    parser.add_argument("--faulty", type=int, default=100, help="how many with a gross fault")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--each", action="store_true", help="print every flight too")
    args = parser.parse_args()
    cv2.setNumThreads(1)

    faults: dict[str, list[Flight]] = {fault: [] for fault in FAULTS}
    for seed in range(args.first_seed + FAULTY_SEEDS, args.first_seed + FAULTY_SEEDS + args.faulty):
        fault, flight = faulty(seed)
        faults[fault].append(flight)
        if args.each:
            print(seed, draw(seed).scenario, fault, outcome(fault, flight), flight, sep="; ", flush=True)
    heads = ["Fault", "Flights", *OUTCOMES, "Furthest stray", "Furthest turn"]
    _print_table([heads, *(_fault_row(*group) for group in faults.items())])

    pairs: dict[str, list[tuple[Flight, Flight]]] = {name: [] for name in (*FIELDS_DEG, "both")}
    for seed in range(args.first_seed, args.first_seed + args.real):
        pair, name = (real(seed, perfect=True), real(seed)), draw(seed).scenario
        pairs[name].append(pair)
        pairs["both"].append(pair)
        if args.each:
            print(seed, name, *pair, sep="; ", flush=True)
    heads = ["Target", "Stations", "Held with a perfect file", "Of those, held with their own", "Left the picture"]
    _print_table([[*heads, "Stopped", "Held only with their own"], *(_real_row(*group) for group in pairs.items())])

    flights = list(chain(*faults.values(), *pairs["both"]))
    past, burnt = sum(each.past_limit for each in flights), sum(each.in_cone for each in flights)
    print(f"Of {len(flights)} flights, {past} passed a limit and {burnt} entered the sun's cone.")


if __name__ == "__main__":
    main()
