"""The iCEBreaker, with the camera on Pmods 1A and 1B, and the motors on Pmod 2 once its LEDs are snapped off."""

from theodolite_boards.board import Board, Pin
from theodolite_hdl.protocol.profile import LEAN_PROFILE

_PMODS = {
    "1A": "scl sda vsync href pwdn xclk reset pclk",  # pin 10 is a global input
    "1B": "d0 d1 d2 d3 d4 d5 d6 d7",
    "2": "step0 direction0 step1 end_stop0 direction1 enable end_stop1 pps",  # the buttons' pins are inputs
}
_PINS = {
    signal: Pin(f"pmod_{index}:{pin}", f"Pmod {name} pin {pin}")
    for index, (name, signals) in enumerate(_PMODS.items())
    for pin, signal in zip((1, 2, 3, 4, 7, 8, 9, 10), signals.split(), strict=True)
}

BOARDS = [
    Board(
        name="icebreaker",
        number=4,
        platform="amaranth_boards.icebreaker:ICEBreakerPlatform",
        family="ice40",
        profile=LEAN_PROFILE,
        clock_hz=48_000_000,
        max_pixel_clock_hz=28_000_000,
        baud=12_000_000,
        usb_ids=(0x0403, 0x6010),
        preview_pages=64,
        leds=2,
        headers={"pmod": _PINS},
        loader="ice40_generic",
        loads_sram=False,  # not without moving jumpers
    )
]
