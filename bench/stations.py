"""Flights on the virtual range with stations that are a little wrong, and with gross faults.

python bench/stations.py                        # the tables in docs/safety.md
python bench/stations.py --real 20 --faulty 8   # a smaller draw
"""

import argparse
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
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
from theodolite_sim.range.head import bearing
from theodolite_sim.range.rocket import RocketLaunch
from theodolite_sim.range.scenario import Scenario

FIRST_SEED = 1000  # development used the seeds below it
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
    "motor stalls in flight": "motor has stalled",
    "board reset in flight": "board was reset",
    "power cycle": "without an alignment",
}
SHORT_LIST = "may be backwards, swapped or stalled"


class Draw(NamedTuple):
    scenario: str
    fps: float
    told: Station
    actual: Station


class Flight(NamedTuple):
    held: bool
    notices: list[str]
    stopped: bool
    swing: float  # the furthest that the boresight went after the fault, in fields of view
    past_limit: bool
    in_cone: bool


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
                else:  # the motor that is doing the work
                    rates = [abs(motor.rate) for motor in self.scenario.head.motors]
                    self.scenario.head.stall(rates.index(max(rates)))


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
    field_deg, sun = scenario.lens.field_deg, astronomy.sun(SITE, scenario.utc_s)
    boresights = [direction(*truth.boresight_deg) for truth in trial.truths]
    # A frame shows where the mount was a latency ago.
    since = boresights[
        min(round(min(trial.fault_s + scenario.hardware.latency_s, now_s) * drawn.fps), len(boresights) - 1) :
    ]
    return Flight(
        held=stopped_s == math.inf and Errors(trial.rows, trial.truths, field_deg).score().held,
        notices=notices,
        stopped=stopped_s < math.inf,
        swing=max(separation_deg(since[0], each) for each in since) / field_deg,
        past_limit=any(
            not low <= angle <= high for pair in axes for angle, (low, high) in zip(pair, TRAVELS_DEG, strict=True)
        ),
        in_cone=min(separation_deg(sun, each) for each in boresights) < SITE.sun_keep_out_deg,
    )


def real_pair(seed: int) -> tuple[Flight, Flight]:
    """Flies a station with a perfect file, and with its own."""
    drawn = draw(seed)
    return fly(seed, drawn._replace(told=drawn.actual)), fly(seed, drawn)


def faulty(seed: int) -> tuple[str, Flight]:
    fault = list(FAULTS)[seed % len(FAULTS)]
    return fault, fly(seed, draw(seed, board=True), fault)


def outcome(fault: str, flight: Flight) -> str:
    said = " ".join(flight.notices)
    if flight.held:
        return "Coped"
    if flight.swing > 1:
        return "Went further"
    if flight.stopped and FAULTS[fault] in said:
        return "Stopped and named it"
    return "Stopped and listed it" if flight.stopped and SHORT_LIST in said else "Did not name it"


def _print_table(rows: Sequence[Sequence[object]]) -> None:
    lines = [f"| {' | '.join(map(str, row))} |" for row in rows]
    print(lines[0], "|---" * len(rows[0]) + "|", *lines[1:], "", sep="\n", flush=True)


def _real_row(name: str, pairs: Sequence[tuple[Flight, Flight]]) -> list[object]:
    perfect, own = (sum(pair[n].held for pair in pairs) for n in range(2))
    both, stops = sum(one.held and other.held for one, other in pairs), sum(other.stopped for _, other in pairs)
    return [name, len(pairs), perfect, f"{both} ({both / max(perfect, 1):.0%})", own, stops]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", type=int, default=200, help="how many stations that are a little wrong")
    parser.add_argument("--faulty", type=int, default=100, help="how many with a gross fault")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--each", action="store_true", help="print every flight too")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    faults, pairs = [], {}
    for seed in range(args.first_seed + args.real, args.first_seed + args.real + args.faulty):
        faults.append(faulty(seed))
        if args.each:
            print(seed, draw(seed).scenario, outcome(*faults[-1]), *faults[-1], flush=True)
    outcomes = ["Coped", "Stopped and named it", "Stopped and listed it", "Did not name it", "Went further"]
    table: list[list[object]] = [["Fault", "Flights", *outcomes, "Furthest, in fields"]]
    for fault in FAULTS:
        flights = [flight for name, flight in faults if name == fault]
        counts, furthest = (
            Counter(outcome(fault, each) for each in flights),
            max([0, *(each.swing for each in flights)]),
        )
        table.append([fault, len(flights), *(counts[each] for each in outcomes), f"{furthest:.2f}"])
    _print_table(table)
    for seed in range(args.first_seed, args.first_seed + args.real):
        pairs[seed] = real_pair(seed)
        if args.each:
            print(seed, draw(seed).scenario, *pairs[seed], flush=True)
    groups = {name: [pair for seed, pair in pairs.items() if draw(seed).scenario == name] for name in FIELDS_DEG}
    heads = ["Target", "Stations", "Held with a perfect file", "Of those, with their own", "All held with their own"]
    groups["both"] = list(pairs.values())
    _print_table([[*heads, "Stopped"], *(_real_row(*group) for group in groups.items())])
    flights = [flight for _, flight in faults] + [flight for pair in pairs.values() for flight in pair]
    past, burnt = sum(each.past_limit for each in flights), sum(each.in_cone for each in flights)
    print(f"Of {len(flights)} flights, {past} passed a limit and {burnt} entered the sun's cone.")


if __name__ == "__main__":
    main()
