"""Components as Verilog."""

from amaranth import ClockDomain, Module, Signal, Value
from amaranth.back import verilog
from amaranth.lib import wiring


def to_verilog(component: wiring.Component, name: str, reset: bool = True, platform: object = None) -> str:
    """Port names join the signature's path with `_`. The constant `ready` of a pushed stream is left out.

    Without `reset`, registers rely on their initial values. A `platform` may supply the RAMs.
    """
    members = ((path, Value.cast(value)) for path, _, value in component.signature.flatten(component))
    ports = {"_".join(map(str, path)): (value, None) for path, value in members if isinstance(value, Signal)}
    top = Module()
    top.domains.sync = sync = ClockDomain(reset_less=not reset)
    top.submodules.core = component
    ports |= {"clk": (sync.clk, None)} | ({"rst": (sync.rst, None)} if reset else {})
    return verilog.convert(top, name=name, ports=ports, emit_src=False, platform=platform)
