"""The ULX3S, with the camera on J1 and the motors on J2."""

from theodolite_boards.board import Board, Pin
from theodolite_hdl.protocol.profile import PROFILES

# For an angled female header on top. GP and GN 11 to 17 are left alone: they reach the ESP32 and the ADC.
_PINS = {
    **{"scl": "0-", "sda": "0+", "vsync": "1-", "href": "1+", "pclk": "2+", "xclk": "2-", "reset": "3-", "pwdn": "3+"},
    **{f"d{n}": pin for n, pin in enumerate(["10+", "10-", "9+", "9-", "8+", "8-", "7+", "7-"])},
    **{"step0": "21+", "direction0": "21-", "step1": "22+", "direction1": "22-"},
    **{"end_stop0": "23+", "end_stop1": "23-", "enable": "24+", "pps": "24-"},
}


def _header(rows: dict[int, int]) -> dict[str, Pin]:
    pins = {signal: pin.translate(rows) for signal, pin in _PINS.items()}
    return {signal: Pin(f"gpio_0:{pin}", f"G{'P' if '+' in pin else 'N'}{pin[:-1]}") for signal, pin in pins.items()}


BOARDS = [
    Board(
        name=f"ulx3s-{size}f",
        number=number,
        platform=f"amaranth_boards.ulx3s:ULX3S_{size}F_Platform",
        family="ecp5",
        profile=PROFILES["ulx3s-85f" if size == 85 else "ulx3s-25f"],
        clock_hz=96_000_000,
        max_pixel_clock_hz=84_000_000,
        baud=3_000_000,
        usb_ids=(0x0403, 0x6015),
        preview_pages=32,
        leds=4,
        headers={"female": _header({}), "male": _header(str.maketrans("+-", "-+"))},  # male pins exchange the rows
        loader="ulx3s",
        direct_usb=True,
    )
    for number, size in enumerate((12, 25, 45, 85))
]
