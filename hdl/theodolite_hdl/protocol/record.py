"""Records of bit fields, from which both the host's packing and the gateware's layouts are derived."""

import dataclasses
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, Self


class Field(NamedTuple):
    name: str
    offset: int
    width: int
    signed: bool
    repeat: int | None
    meaning: str


def bits(width: int, meaning: str, *, signed: bool = False, repeat: int | None = None, default: Any = 0) -> Any:
    """Declare a field of `width` bits, or a tuple of `repeat` such fields."""
    initial = default if repeat is None or isinstance(default, tuple) else (default,) * repeat
    return dataclasses.field(default=initial, metadata={"shape": (width, signed, repeat, meaning)})


@dataclasses.dataclass
class Record:
    """Fields are packed in order from the least significant bit of the first byte, with no gaps."""

    @classmethod
    @cache
    def fields(cls) -> tuple[Field, ...]:
        fields, offset = [], 0
        for declared in dataclasses.fields(cls):
            field = Field(declared.name, offset, *declared.metadata["shape"])
            fields.append(field)
            offset += field.width * (field.repeat or 1)
        return tuple(fields)

    @classmethod
    @cache
    def length(cls) -> int:
        """Bytes on the wire."""
        return (sum(field.width * (field.repeat or 1) for field in cls.fields()) + 7) // 8

    @classmethod
    @cache
    def _codec(cls) -> tuple[Callable[[Any], int | None], Callable[[int], Self]]:
        """Makes the functions that pack and unpack one integer.

        They are unrolled, as loops are too slow for every frame.
        """
        overflows, terms, arguments = [], [], []
        for name, offset, width, signed, repeat, _ in cls.fields():
            bias, values = signed << (width - 1), []
            for n in range(repeat or 1):
                value, at = f"int(record.{name}{f'[{n}]' if repeat else ''})", offset + n * width
                overflows.append(f"(v{at} := {value} + {bias}) >> {width}")
                terms.append(f"(v{at} ^ {bias}) << {at}")
                unsigned = f"word >> {at} & {(1 << width) - 1}"
                values.append(f"({unsigned} ^ {bias}) - {bias}" if signed else unsigned)
            arguments.append(f"({', '.join(values)},)" if repeat else values[0])
        return (
            eval(f"lambda record: None if {' or '.join(overflows)} else {' | '.join(terms)}"),
            eval(f"lambda word: cls({', '.join(arguments)})", {"cls": cls}),
        )

    def pack(self) -> bytes:
        if (word := self._codec()[0](self)) is None:
            raise ValueError(f"a value of {self} does not fit in its bits")
        return word.to_bytes(self.length(), "little")

    @classmethod
    def unpack(cls, data: bytes | bytearray) -> Self:
        """The record at the start of `data`."""
        return cls._codec()[1](int.from_bytes(data[: cls.length()], "little"))
