"""Prints docs/wiring.md: each board's pins, as tables."""

from theodolite_boards.catalogue import BOARDS

_CAMERA = "Camera, pin {} of its 2 x 9 header"
_PURPOSES = {
    **{name: _CAMERA.format(pin) for pin, name in enumerate(["scl", "sda", "vsync", "href", "pclk", "xclk"], 3)},
    **{f"d{n}": _CAMERA.format(16 - n) for n in range(8)},
    "reset": _CAMERA.format(17) + "; active low",
    "pwdn": _CAMERA.format(18) + "; active high",
    "pps": "A GPS receiver's pulse per second; optional",
    "enable": "Both stepper drivers' ENABLE, active low; add 10 kilohms to 3.3 V",
    **{f"step{n}": f"Axis {n}: STEP, or the servo's signal" for n in range(2)},
    **{f"direction{n}": f"Axis {n}: DIR" for n in range(2)},
    **{f"end_stop{n}": f"Axis {n}: its normally closed end stops, in series to ground" for n in range(2)},
}
_INTRODUCTION = """# Wiring

Written by `make docs` from `boards/theodolite_boards/definitions/`. None of it has been tried on a board.

Every pin is 3.3 V and does not tolerate 5 V. The camera's pin 1 takes 3.3 V and its pin 2 ground. Camera pin numbers
are those of Adafruit's OV5640 breakout; other modules differ, so go by their silkscreen. Of a sensor with ten data
lines, use the top eight. Power motors separately, and join the grounds.

Where a board has two columns, choose with `HEADER=` or `--header`. On a ULX3S, `female` is an angled socket on top;
straight `male` pins exchange its two rows. The wrong choice drives XCLK into the sensor's PCLK output. Its J2 has
5 V beside pin 27."""


def markdown() -> str:
    parts = [_INTRODUCTION]
    names: dict[str, list[str]] = {}
    for board in BOARDS.values():
        names.setdefault(repr(board.headers), []).append(board.name)
    for sharing in names.values():
        headers = BOARDS[sharing[0]].headers
        rows = [["Signal", *(f"`{name}`" for name in headers), "Goes to"], ["---"] * (len(headers) + 2)]
        for signal, purpose in _PURPOSES.items():
            if signal in BOARDS[sharing[0]].pins:
                rows.append([signal.upper(), *(pins[signal].label for pins in headers.values()), purpose])
        parts += [f"## {', '.join(sharing)}", "\n".join(f"| {' | '.join(row)} |" for row in rows)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    print(markdown(), end="")
