"""Each board's top at its pins, driven through a pseudo-terminal by the unmodified commands."""

import csv
from functools import cache

import numpy as np
import pytest

from theodolite.cli import main
from theodolite_boards.catalogue import BOARDS
from theodolite_boards.top import Top, platform_of
from theodolite_sim.pins.chip import Chip
from theodolite_sim.pins.rig import SIGNALS, Rig
from theodolite_sim.sensors import SENSORS

slow = pytest.mark.slow


def wires(pins):
    return dict(zip(SIGNALS, pins.split(), strict=True))


# By the boards' schematics, and not from our own board files.
ULX3S = wires("C4 B4 A2 B1 A4 A5 A6 B6 A10 A11 A9 B10 C11 B11 C10 B9 M1 L4")
WIRING = {
    "female": ULX3S,
    "male": wires("B4 C4 B1 A2 A5 A4 B6 A6 A11 A10 B10 A9 B11 C11 B9 C10 M1 L4"),
    "pmod": wires("43 38 34 31 42 36 32 28 45 47 44 48 4 2 46 3 6 9"),
}
START, SPEED, SIDE = 50.5 + 70.5j, 260 - 130j, 9  # pixels, and pixels a second


@cache
def compiled(name, header):
    board = BOARDS[name]
    platform = platform_of(board, primitives=False)  # those are checked in the netlists
    plan = platform.prepare(Top(board, header, "uart", board.max_pixel_clock_hz), debug_verilog=True)
    ports = {pin: port for port, pin, _ in platform.iter_port_constraints_bits()}
    return plan.files["top.debug.v"], ports, {"scl_0__io", "sda_0__io"}, platform.default_clk_frequency


class Sky:
    """A dark square, which sets off once `moving`."""

    def __init__(self):
        self.moving, self.start_s, self.shown = lambda: False, None, []

    def __call__(self, time_s, width, height):
        if self.start_s is None and self.moving():
            self.start_s = time_s
        centre = START + (0 if self.start_s is None else SPEED * (time_s - self.start_s))
        self.shown.append((time_s, centre))
        across, down = (
            np.clip(SIDE / 2 + 0.5 - abs(np.arange(side) + 0.5 - at), 0, 1)
            for side, at in ((width, centre.real), (height, centre.imag))
        )
        return (170 - 120 * down[:, None] * across).astype(np.uint8)


def rig_for(name, header, camera="mt9v034", rewired=None, high=()):
    wiring = {signal: WIRING[header].get((rewired or {}).get(signal, signal)) for signal in SIGNALS}
    high = tuple(WIRING[header][signal] for signal in high)
    return Rig(Chip(*compiled(name, header)), SENSORS[camera](Sky()), wiring, BOARDS[name].baud, high)


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("icebreaker", "pmod"),
        pytest.param("ulx3s-25f", "female", marks=slow),
        pytest.param("ulx3s-12f", "male", marks=slow),
        pytest.param("ulx3s-45f", "female", marks=slow),
        pytest.param("ulx3s-85f", "male", marks=slow),
    ],
)
def test_doctor_passes_and_run_follows_a_target(tmp_path, capsys, name, header):
    rig, out = rig_for(name, header), tmp_path / "track.csv"
    sky = rig.sensor.scene
    sky.moving = lambda: out.exists() and len(out.read_text().splitlines()) > 8
    with rig.serving() as port:
        camera = ["--port", port, "--mode", "160x120"]
        assert main(["doctor", *camera]) == 0
        assert name in capsys.readouterr().out
        box = f"{START.real - 8},{START.imag - 8},16,16"
        assert (
            main(["run", *camera, "--method=gilbert", f"--box={box}", "--frames=42", "--no-record", f"--out={out}"])
            == 0
        )
    rows = list(csv.DictReader(out.open()))[-30:]
    found = np.array([complex(float(row["x"]), float(row["y"])) for row in rows])
    assert all(row["locked"] == "1" for row in rows) and abs(found[-1] - found[0]) > 25
    # The run ends a frame or two before the sensor does.
    truth = np.array([centre for _, centre in sky.shown])
    assert min(abs(found - truth[-30 - late : -late]).max() for late in range(1, 8)) < 1


@pytest.mark.parametrize("camera", [pytest.param("ov7670", marks=slow), pytest.param("ov5640", marks=slow)])
def test_doctor_passes_the_other_cameras_at_vga(capsys, camera):
    with rig_for("icebreaker", "pmod", camera).serving() as port:
        assert main(["doctor", "--port", port]) == 0
    assert camera in capsys.readouterr().out.lower()


FAULTS = {
    "no SDA": ({"sda": None}, (), "SDA"),
    "SDA and SCL swapped": ({"sda": "scl", "scl": "sda"}, (), "SDA"),
    "no XCLK": ({"xclk": None}, (), "XCLK"),
    "no PCLK": ({"pclk": None}, (), "PCLK"),
    "no VSYNC": ({"vsync": None}, (), "VSYNC"),
    "no HREF": ({"href": None}, (), "HREF"),
    "HREF and VSYNC swapped": ({"href": "vsync", "vsync": "href"}, (), "swapped"),
    "D3 open": ({"d3": None}, (), "D3"),
    "D6 stuck high": ({"d6": None}, ("d6",), "D6"),
    "D1 and D5 swapped": ({"d1": "d5", "d5": "d1"}, (), "D1 and D5"),
}


@pytest.mark.parametrize(
    ("rewired", "high", "named"),
    [pytest.param(*fault, id=name, marks=[slow] * ("open" not in name)) for name, fault in FAULTS.items()],
)
def test_doctor_names_a_wiring_fault(capsys, rewired, high, named):
    with rig_for("icebreaker", "pmod", rewired=rewired, high=high).serving() as port:
        assert main(["doctor", "--port", port, "--mode", "160x120"]) == 1
    assert named in (error := capsys.readouterr().err), error
