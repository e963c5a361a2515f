"""The ways to find a target in the device's reports. This file is quick to import, for the command line."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from theodolite.errors import InputError

if TYPE_CHECKING:
    from theodolite.methods.base import Method

# Classes are named and not imported, so that a run loads only the method that it uses.
METHODS = {
    "auto": "theodolite.methods.auto.method:Auto",
    "gilbert": "theodolite.methods.gilbert:Gilbert",
    "gmm": "theodolite.methods.gmm:Gmm",
    "meanshift": "theodolite.methods.meanshift:MeanShift",
    "hog": "theodolite.methods.hog:Hog",
}


def method_class(name: str) -> type[Method]:
    if name not in METHODS:
        raise InputError(f"no method is called {name!r}; choose from {', '.join(METHODS)}")
    return resolve_name(METHODS[name])
