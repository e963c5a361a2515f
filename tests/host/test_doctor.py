from dataclasses import replace

import pytest
from serial.tools.list_ports_common import ListPortInfo

from tests.host.boards import cable_to
from theodolite.board.doctor import examine
from theodolite.board.link import Link, finish
from theodolite.board.port import discover
from theodolite.cli import main
from theodolite.errors import InputError
from theodolite.options import CameraOptions
from theodolite.sensors import SENSORS
from theodolite_boards.catalogue import DIRECT_USB_IDS
from theodolite_hdl.protocol.profile import LEAN_PROFILE
from theodolite_sim.model_board.cable import on_terminal
from theodolite_sim.model_board.wiring import Wiring

SMALL = {"ov7670": "320x240", "ov5640": "320x240", "mt9v034": "160x120"}
FAULTS = {
    "SDA stuck low": Wiring({"SDA": 0}),
    "SCL stuck low": Wiring({"SCL": 0}),
    r"no sensor answers.*SCL and SDA \(are they swapped": Wiring(swapped=("SCL", "SDA")),
    "no sensor answers.*XCLK": Wiring({"XCLK": 0}),
    "no sensor answers.*RESET": Wiring({"RESET": 0}),
    "RESET and PWDN are swapped": Wiring(swapped=("RESET", "PWDN")),
    "no pixel clock": Wiring({"PCLK": 0}),
    "PCLK .* swapped with HREF": Wiring(swapped=("PCLK", "HREF")),
    "^VSYNC is stuck low": Wiring({"VSYNC": 0}),
    "^HREF is stuck high": Wiring({"HREF": 1}),
    "VSYNC and HREF are swapped": Wiring(swapped=("VSYNC", "HREF")),
    "^D3 is stuck low$": Wiring({"D3": 0}),
    "^D7 is stuck high$": Wiring({"D7": 1}),
    "^D1 and D6 are swapped$": Wiring(swapped=("D1", "D6")),
    "^D4 and D5 are shorted together$": Wiring(shorted=("D4", "D5")),
    "^D0 and D1 are swapped; D2 is stuck high$": Wiring({"D2": 1}, ("D0", "D1")),
}


def findings(cable, mode=None, **options):
    found = {}
    finish(examine(Link(cable), CameraOptions(mode, **options), found.__setitem__))
    return found


@pytest.mark.parametrize(
    ("sensor", "mode"),
    [(sensor, mode) for sensor in SENSORS for mode in sensor.modes],
    ids=lambda value: getattr(value, "name", value),
)
def test_every_mode_gives_the_frames_that_its_table_promises(sensor, mode):
    cable, promised = cable_to(sensor.name), sensor.modes[mode]
    found = findings(cable, mode)
    assert found["frame"].startswith(f"{promised.height} lines") and "are right" in found["test pattern"]
    assert found["pixel clock"] == f"{promised.pixel_clock_hz / 1e6:.1f} MHz"


@pytest.mark.parametrize("sensor", SMALL)
@pytest.mark.parametrize("named", FAULTS)
def test_a_wiring_fault_is_named(sensor, named):
    with pytest.raises(InputError, match=named):
        findings(cable_to(sensor, wiring=FAULTS[named]), SMALL[sensor])


def test_a_slow_board_gets_a_mode_that_it_can_take():
    cable = cable_to("ov5640", profile=LEAN_PROFILE, clock_mhz=48)
    assert findings(cable)["pixel clock"] == "28.0 MHz"
    with pytest.raises(InputError, match="no mode 1280x720; choose from 640x480-mono, 640x480-slow"):
        findings(cable, "1280x720")


def test_polarity_and_byte_order_are_measured_not_assumed():
    cable = cable_to("ov7670")
    sensor, value = cable.board.sensor, cable.board.sensor._value
    timing, frame = sensor._timing, sensor._frame
    sensor._timing = lambda: timing()._replace(vsync_between_frames=0, href_valid=0)
    sensor._frame = lambda *when: frame(*when).reshape(240, -1, 2)[..., ::-1].reshape(240, -1)
    found = findings(cable, "320x240")
    assert found["sync"] == "VSYNC low between frames, HREF low on valid bytes" and "U Y V Y" in found["test pattern"]
    with pytest.raises(InputError, match="leave out --vsync and --href"):
        findings(cable, "320x240", vsync="high")
    sensor._value = lambda register: value(register) | (register == 0x17) << 7
    with pytest.raises(InputError, match="register 17 reads 93, not 13"):
        findings(cable)


def test_any_strap_is_found_and_a_wrong_chip_or_bitstream_is_named():
    cable = cable_to()
    cable.board.sensor.address = 0x58
    assert findings(cable, "160x120")["sensor"].startswith("mt9v034 at 58")
    cable.board.sensor.IDENTITY = {0: 0x1313}
    with pytest.raises(InputError, match="has the ID 1313, not the mt9v034's 1324"):
        findings(cable)
    cable.board.build = replace(cable.board.build, version=77)
    with pytest.raises(InputError, match="speaks protocol 77"):
        findings(cable)
    cable.board.configured = False
    with pytest.raises(InputError, match="no bitstream; run `theodolite flash`"):
        findings(cable)


def port(device, ids, location, product=None):
    info = ListPortInfo(device, skip_link_detection=True)
    (info.vid, info.pid), info.location, info.product = ids, location, product
    return info


def test_the_port_is_chosen_by_its_ids_and_never_guessed():
    ft231x, ft2232h = (0x0403, 0x6015), (0x0403, 0x6010)
    other, adapter = port("ttyS0", (None, None), None), port("ttyUSB2", ft231x, "1-2", "FT231X USB UART")
    ulx3s = port("ttyUSB3", ft231x, "1-3", "ULX3S FPGA 12K v3.0.8")
    channels = [port(f"ttyUSB{n}", ft2232h, f"1-1:1.{n}") for n in (1, 0)]
    assert discover([other, *channels]).device == "ttyUSB1"
    assert discover([other, adapter, ulx3s]) is ulx3s
    assert discover([ulx3s, port("ttyACM0", DIRECT_USB_IDS, "1-4")]).device == "ttyACM0"
    with pytest.raises(InputError, match="ttyUSB1 and ttyUSB2 could each be"):
        discover([adapter, *channels])
    with pytest.raises(InputError, match="no board is plugged in"):
        discover([other])


def test_the_command_works_through_a_serial_port(capsys, tmp_path):
    with on_terminal(cable_to().board, speed=0.2) as path:
        assert main(["doctor", "--port", path, "--mode", "160x120"]) == 0
    assert "ok  test pattern D0 to D7 are right" in capsys.readouterr().out
    assert main(["doctor", "--port", str(tmp_path / "absent")]) == 1
    assert capsys.readouterr().err.count("\n") == 1
