"""Prints docs/fields.md: every record of the protocol as a table."""

import inspect

from theodolite_hdl.protocol import commands, registers, reports, service
from theodolite_hdl.protocol.record import Record

_SECTIONS: dict[str, tuple[type[Record], ...]] = {
    "Commands": (commands.CommandHeader, commands.Write),
    "Registers": tuple(dict.fromkeys(type(record) for record in registers.RESET_VALUES.values())),
    "Reports": (
        reports.PacketHeader,
        reports.Stamp,
        reports.Status,
        reports.Fix,
        reports.Tally,
        reports.Sharpness,
        reports.Grid,
        reports.Peak,
    ),
    "Service": (service.Request, service.CameraPins, service.Transfer, service.Reply, service.Drive, service.Axes),
}


def _table(record: type[Record]) -> str:
    addresses = [f"`0x{address:03X}`" for address, held in registers.RESET_VALUES.items() if type(held) is record]
    where = f", at {' and '.join(addresses)}" if addresses else ""
    about = [inspect.cleandoc(each.__doc__ or "") for each in reversed(record.__mro__[: record.__mro__.index(Record)])]
    lines = [f"### {record.__name__}", "", "\n\n".join(about), "", f"Bytes: {record.length()}{where}.", ""]
    lines += ["| Bit | Width | Field | Meaning |", "|---|---|---|---|"]
    for field in record.fields():
        width = f"{field.repeat} x " * bool(field.repeat) + str(field.width) + ", signed" * field.signed
        lines.append(f"| {field.offset} | {width} | `{field.name}` | {field.meaning} |")
    return "\n".join(lines)


def markdown() -> str:
    parts = [
        "# Fields",
        "Written by `make docs` from `hdl/theodolite_hdl/protocol/`. [Protocol](protocol.md) explains them.",
    ]
    for title, records in _SECTIONS.items():
        parts += [f"## {title}", *map(_table, records)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    print(markdown(), end="")
