"""Writes what was found into a station file, which keeps its comments and its order."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomlkit

from theodolite.media.user_files import read_text
from theodolite.station import MAX_BYTES, Station, checked_station

DECIMALS = 6


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_rounded(each) for each in value]
    return round(value, DECIMALS) if isinstance(value, float) else value


def _update(table: Any, old: dict[str, Any], new: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in new.items():
        if value == old[key]:
            continue
        if isinstance(value, dict):
            if key not in table:
                table[key] = tomlkit.table()
            yield from _update(table[key], old[key], value, f"{prefix}{key}.")
        else:
            table[key] = _rounded(value)
            if not isinstance(value, list):
                yield f"{prefix}{key} = {tomlkit.item(_rounded(value)).as_string()}"


def save(path: Path, old: Station, new: Station) -> list[str]:
    """Returns the settings that changed. The file is replaced whole or not at all."""
    document = tomlkit.parse(read_text(path, MAX_BYTES))
    before, after = (each.model_dump(exclude={"power_up"}) for each in (old, new))
    changes = list(_update(document, before, after))
    if not new.power_up:
        document.pop("power_up", None)
    elif new.power_up != old.power_up:
        document["power_up"] = _rounded(new.power_up.model_dump(exclude_none=True))
    checked_station(document.unwrap(), "the calibration")
    path = path.resolve()
    draft = path.with_name(f".{path.name}.new")
    draft.write_text(tomlkit.dumps(document), encoding="utf-8")
    draft.replace(path)
    return changes
