"""Assembles a run on the virtual range, whose frames go through the real engine and host."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from theodolite.mounts import Reading
from theodolite.options import Options
from theodolite.outputs import Destinations
from theodolite.outputs.files import check_outputs
from theodolite.run.engines import EngineSource, engine_for
from theodolite.run.outputs import Outputs
from theodolite.run.scoring import Errors
from theodolite.run.sessions import open_session
from theodolite.session.events import Action, Event, Tick, Utc
from theodolite.session.loop import Loop
from theodolite.session.results import Output
from theodolite.session.setup import Setup
from theodolite.tracking.pointing import Pointing
from theodolite.tracking.track import Estimate
from theodolite_sim.range.rocket import RocketLaunch
from theodolite_sim.range.scenario import Scenario, Truth
from theodolite_sim.scenes import HEIGHT, WIDTH

COUNTDOWN_S = 2.0
SETTLE_S, MAX_HOLD_S = 0.3, 8.0
TRUE_COLUMNS = "true_x", "true_y", "true_azimuth_deg", "true_elevation_deg"
BORESIGHT_COLUMNS = "true_boresight_azimuth_deg", "true_boresight_elevation_deg"


class Simulation(EngineSource):
    """An `EventSource`, and the mount too. A frame's reports reach the host one frame after its timestamp.

    A countdown is held until the mount is ready. With `hold`, it starts only when someone has picked the rocket.
    """

    def __init__(
        self, scenario: Scenario, options: Options, pointing: Pointing | None = None, hold: bool = False
    ) -> None:
        self.scenario = scenario
        self._held = scenario if hold and isinstance(scenario, RocketLaunch) else None
        targets: Sequence[Sequence[float]] = [scenario.target] if scenario.target and not self._held else []
        pointing = pointing or Pointing(**scenario.pointing())
        self.session = open_session(Setup(WIDTH, HEIGHT, options, targets, pointing=pointing))
        super().__init__(engine_for(self.session.setup))
        self.truths: list[Truth] = []  # by frame
        self.rows: list[Estimate] = []  # of target 0
        self.pace: Callable[[float], Iterable[object]] = lambda _: ()
        self._proving_s = math.inf  # when the mount began to
        self._unarmed = pointing.launch is not None  # there is a launch cue, and it has never been armed
        if self._held:
            self._held.flight.launch_s = math.inf

    def events(self) -> Iterator[Event]:
        scenario, read_s = self.scenario, -math.inf
        yield Tick(0.0) if scenario.utc_s is None else Utc(0.0, scenario.utc_s)
        yield Action(0.0, "engage")
        for frame in count():
            stamp_s = round(frame / scenario.fps, 6)
            if stamp_s > scenario.duration_s:
                return
            for _ in self.pace(stamp_s):
                yield Tick(stamp_s)
            if scenario.click_is_due(stamp_s):
                yield Action(stamp_s, "pick", scenario.hand.click(self.truths[-1].position), frame=frame - 1)
            scenario.head.run_until(stamp_s)
            if stamp_s - read_s >= scenario.hardware.reading_s:
                yield self.reading(read_s := stamp_s)
            picture, truth = scenario.shoot(stamp_s)
            self.truths.append(truth)
            yield replace(self.expose(picture, stamp_s), now_s=round((frame + 1) / scenario.fps, 6))

    def reading(self, time_s: float) -> Reading:
        return Reading(time_s, self.scenario.head.encoders)

    def deliver(self, event: Event, output: Output) -> None:
        super().deliver(event, output)
        if output.mount:
            self.scenario.head.command(event.now_s, output.mount.rates_deg_s)
            self._hold_countdown(event.now_s)
        for tracked in output.frames:
            self.rows.append(row := tracked.rows[0])
            if self._held and row.locked and abs(complex(row.x, row.y) - self.truths[-1].position) < row.height + 10:
                self._held.flight.launch_s, self._held = row.time_s + COUNTDOWN_S, None

    def _hold_countdown(self, now_s: float) -> None:
        """The rocket waits until the mount has been proved and has had time to centre it, and its cue is armed."""
        loop, scenario = self.session.mount_loop, self.scenario
        if not (loop and isinstance(scenario, RocketLaunch)):
            return
        proving = loop.pointer.mode == "proving"
        self._unarmed &= not loop.sky.launch_armed(self.session.tracker.followed)
        if proving or (self._unarmed and loop.pose.proved):
            self._proving_s = min(self._proving_s, now_s)
            if now_s < min(scenario.flight.launch_s, self._proving_s + MAX_HOLD_S):
                wait_s = SETTLE_S * proving + 2 * loop.pose.blind_s
                scenario.flight.launch_s = max(scenario.flight.launch_s, now_s + wait_s)

    def truth(self, frame: int, target: int, with_boresight: bool = False) -> dict[str, float]:
        """Returns the CSV's columns of true values."""
        position, azimuth, elevation, *_, boresight = self.truths[frame]
        values = (math.nan,) * 4 if target else (position.real, position.imag, azimuth, elevation)
        columns = dict(zip(TRUE_COLUMNS, values, strict=True))
        return columns | dict(zip(BORESIGHT_COLUMNS, boresight, strict=True)) if with_boresight else columns


def simulate(
    source: Simulation,
    destinations: Destinations,
    plot: Path | None = None,
    seconds: float | None = None,
    inputs: Sequence[Path | None] = (),
    with_boresight: bool = False,
) -> None:
    """Runs a scenario, and says on standard error how well it went."""
    scenario, truth = source.scenario, partial(source.truth, with_boresight=with_boresight)
    check_outputs(
        [path for path in (plot, destinations.out, destinations.stats, destinations.record) if path],
        [path for path in inputs if path],
    )
    with Outputs(
        destinations,
        source.session,
        lambda: source.picture,
        live=destinations.console,
        truth=truth,
        inputs=inputs,
        fps=scenario.fps,
    ) as outputs:
        if outputs.console:
            source.pace = outputs.console.pace
        frames = math.ceil(seconds * scenario.fps) if seconds else None
        Loop(source, source.session, [outputs], None, outputs.actions, frames, outputs.stats).run()
    errors = Errors(source.rows, source.truths, scenario.lens.field_deg)
    print(errors.summary(), file=sys.stderr)
    if plot:
        errors.plot(plot)
