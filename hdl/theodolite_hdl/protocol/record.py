"""Records of bit fields, from which both the host's packing and the gateware's layouts are derived."""

import dataclasses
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

    def pack(self) -> bytes:
        word = 0
        for name, offset, width, signed, repeat, _ in self.fields():
            bias = signed << (width - 1)
            for value in getattr(self, name) if repeat else (getattr(self, name),):
                biased = int(value) + bias
                if biased >> width:
                    raise ValueError(f"{type(self).__name__}.{name} = {value} does not fit in {width} bits")
                word |= (biased ^ bias) << offset
                offset += width
        return word.to_bytes(self.length(), "little")

    @classmethod
    def unpack(cls, data: bytes | bytearray) -> Self:
        """The record at the start of `data`."""
        word = int.from_bytes(data[: cls.length()], "little")
        values: list[Any] = []
        for _, offset, width, signed, repeat, _ in cls.fields():
            mask, bias = (1 << width) - 1, signed << (width - 1)
            if repeat:
                values.append(tuple((word >> (offset + n * width) & mask ^ bias) - bias for n in range(repeat)))
            else:
                values.append((word >> offset & mask ^ bias) - bias)
        return cls(*values)
