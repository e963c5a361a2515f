"""Stands in for a board: gives pictures to the golden model or to the compiled gateware."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from theodolite.errors import InputError
from theodolite.session.events import Event, Received, Tick
from theodolite.session.results import Output
from theodolite.session.setup import Setup
from theodolite_hdl.protocol.profile import MAX_SIDE, PROFILES
from theodolite_sim.model.device import Model
from theodolite_sim.picture import Engine, Picture
from theodolite_sim.rtl import CompileError, Rtl


def engine_for(setup: Setup) -> Engine:
    """Makes an engine with the smallest profile that takes the picture and holds what the run needs."""
    options = setup.options
    profile = next((profile for profile in PROFILES.values() if profile.fits(setup.width, setup.height)), None)
    if profile is None:
        raise InputError(f"the picture is {setup.width}x{setup.height}, above the limit of {MAX_SIDE}x{MAX_SIDE}")
    if options.method == "gilbert" and not (options.acquire or options.template or setup.pointing):
        profile = replace(profile, features=False)  # idle stages would still take most of the rtl engine's time
    try:
        return Rtl(profile) if options.engine == "rtl" else Model(profile)
    except CompileError as error:
        raise InputError(str(error)) from error


class EngineSource:
    """An `EventSource` of pictures and their times, through an engine. `picture` is that of the latest frame."""

    picture: Picture
    sent_bytes = 0

    def __init__(self, engine: Engine, pictures: Iterable[tuple[Picture, float]] = ()) -> None:
        self.engine, self._pictures = engine, pictures

    def events(self) -> Iterator[Event]:
        yield Tick(0.0)  # brings the first commit
        for picture, time_s in self._pictures:
            yield self.expose(picture, time_s)

    def expose(self, picture: Picture, time_s: float) -> Received:
        self.picture = picture
        return Received(time_s, self.engine.expose(picture, round(time_s * 1e6)), whole=True)

    def deliver(self, event: Event, output: Output) -> None:
        if output.commands:
            self.sent_bytes += len(output.commands)
            self.engine.send(output.commands)
