"""Components as Verilog."""

from amaranth import Signal, Value
from amaranth.back import verilog
from amaranth.lib import wiring


def to_verilog(component: wiring.Component, name: str) -> str:
    """Port names join the signature's path with `_`. The constant `ready` of a pushed stream is left out."""
    members = ((path, Value.cast(value)) for path, _, value in component.signature.flatten(component))
    ports = {"_".join(map(str, path)): (value, None) for path, value in members if isinstance(value, Signal)}
    return verilog.convert(component, name=name, ports=ports, emit_src=False)
