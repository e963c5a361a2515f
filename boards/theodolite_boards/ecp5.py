"""The ECP5: its clocks, its block RAM, its multipliers, its pins and its tools."""

from collections.abc import Mapping
from typing import Any

from amaranth import Cat, ClockDomain, ClockSignal, Const, Instance, Module, Signal, Value
from amaranth.build import Attrs, Platform
from amaranth.lib import io

from theodolite_hdl.multiplier import Multiplier
from theodolite_hdl.ram import Ram

VCO_HZ = 480_000_000  # divides to USB's 48 and 12 MHz, and to multiples of 3 Mbaud and of the camera's 24 MHz

INPUT, PULLED_UP = Attrs(IO_TYPE="LVCMOS33"), Attrs(IO_TYPE="LVCMOS33", PULLMODE="UP", DRIVE="4")
OUTPUT = Attrs(IO_TYPE="LVCMOS33", DRIVE="4")  # weak, as 3.3 V is above the sensors' I/O rail
CLOCK_INPUT = INPUT

# Wide LUTs would cost more cells than they save in delay. Block RAM is all given out by `get_ram`.
SYNTHESIS = {"synth_opts": "-nowidelut -nobram"}
BITSTREAM = "top.bit"
PACK = "ecppack", "--compress --input top.config --bit top.bit"


def placer(platform: Platform, clock_hz: int) -> tuple[str, str]:
    """`clock_hz` is not needed, as nextpnr works it out from the PLL."""
    size = platform.device.removeprefix("LFE5U-").removesuffix("F")
    chip = f"--{size}k --package CA{platform.package.replace('BG', 'BGA')} --speed {platform.speed}"
    # The default placer is far slower on a chip this full.
    return "nextpnr-ecp5", f"{chip} --placer static --lpf top.lpf --textcfg top.config"


def start_clocks(m: Module, platform: Platform, clocks: Mapping[ClockDomain, int]) -> Value:
    """Drive up to three domains from the board's 25 MHz, and hold the chip in reset until they are steady.

    Returns whether they are.
    """
    if any(VCO_HZ % hz for hz in clocks.values()):
        raise ValueError(f"each clock must divide {VCO_HZ} Hz")
    m.submodules.reference = reference = io.Buffer("i", platform.request(platform.default_clk, dir="-"))
    feedback, locked = Signal(), Signal()
    outputs: dict[str, Any] = {}
    for name, (domain, hz) in zip(("CLKOS", "CLKOS2", "CLKOS3"), clocks.items(), strict=False):
        outputs |= {f"p_{name}_ENABLE": "ENABLED", f"p_{name}_DIV": VCO_HZ // hz, f"o_{name}": domain.clk}
        outputs[f"p_{name}_CPHASE"] = 24  # the same for all, so that their edges align
    m.submodules.pll = Instance(
        "EHXPLLL",
        a_ICP_CURRENT="12",
        a_LPF_RESISTOR="8",
        a_MFG_ENABLE_FILTEROPAMP="1",
        a_MFG_GMCREF_SEL="2",
        p_FEEDBK_PATH="CLKOP",
        p_CLKI_DIV=5,
        p_CLKFB_DIV=2,
        p_CLKOP_ENABLE="ENABLED",
        p_CLKOP_DIV=48,
        p_CLKOP_CPHASE=24,
        i_CLKI=reference.i,
        i_CLKFB=feedback,
        o_CLKOP=feedback,
        o_LOCK=locked,
        **outputs,
        **{f"i_{pin}": 0 for pin in ("RST", "STDBY", "PHASESEL0", "PHASESEL1", "PLLWAKESYNC", "ENCLKOP")},
        **{f"i_{pin}": 1 for pin in ("PHASEDIR", "PHASESTEP", "PHASELOADREG")},
    )
    # The chip's own reset network: one made of ordinary wires would reach thousands of flip-flops and jam the router.
    release, clock = locked, ClockSignal()
    for stage in range(2):
        early, release = release, Signal()
        m.submodules[f"release{stage}"] = Instance("FD1S3AX", p_GSR="DISABLED", i_CK=clock, i_D=early, o_Q=release)
    m.submodules.reset = Instance("SGSR", i_CLK=clock, i_GSR=release)
    return locked


def _pins(prefix: str, value: Value, count: int) -> dict[str, Value]:
    return {f"{prefix}{n}": value[n] if n < len(value) else Const(0) for n in range(count)}


def get_multiplier(multiplier: Multiplier) -> Module:
    """With its own registers on, which Yosys does not infer. The multipliers lie in one row, far from most logic."""
    m, product = Module(), Signal(36)
    m.submodules.block = Instance(
        "MULT18X18D",
        **{f"p_REG_{register}_CLK": "CLK0" for register in ("INPUTA", "INPUTB", "OUTPUT")},
        i_CLK0=ClockSignal(),
        i_CE0=1,
        **{f"i_{pin}": 0 for pin in ("RST0", "SIGNEDA", "SIGNEDB", "SOURCEA", "SOURCEB")},
        **_pins("i_A", multiplier.a, 18),
        **_pins("i_B", multiplier.b, 18),
        **_pins("i_C", Const(0), 18),
        **_pins("o_P", product, 36),
    )
    m.d.comb += multiplier.product.eq(product)
    return m


_WIDTHS = {512: 36, 1024: 18, 2048: 9, 4096: 4, 8192: 2, 16384: 1}  # of a block, by its depth
_SMALL_RAM_BITS = 512


def get_ram(ram: Ram) -> Module | None:
    """Blocks side by side with their output registers on, which Yosys does not infer. That saves 4.5 ns."""
    write_data = Value.cast(ram.write_data)
    if ram.depth * len(write_data) <= _SMALL_RAM_BITS or ram.depth > max(_WIDTHS):
        return None
    depth = min(depth for depth in _WIDTHS if depth >= ram.depth)
    width, spare_bits = _WIDTHS[depth], 15 - depth.bit_length()
    m, read = Module(), []

    for start in range(0, len(write_data), width):
        part = write_data[start : start + width]
        low, high = Signal(18), Signal(18)
        # Port A writes and port B reads. At 36 bits, each lends the other its data pins.
        read.append((Cat(low, high) if width == 36 else high)[: len(part)])
        byte_enables = Const({36: 0b1111, 18: 0b11}.get(width, 0), spare_bits)
        m.submodules[f"bits{start}"] = Instance(
            "DP16KD",
            **{f"p_DATA_WIDTH_{port}": width for port in "AB"},
            **{f"p_REGMODE_{port}": "OUTREG" for port in "AB"},
            **{f"i_CLK{port}": ClockSignal() for port in "AB"},
            **{f"i_{pin}": 1 for pin in ("WEA", "CEB", "OCEA", "OCEB")},
            **{f"i_{pin}": 0 for pin in ("WEB", "RSTA", "RSTB", "CSA0", "CSA1", "CSA2", "CSB0", "CSB1", "CSB2")},
            i_CEA=ram.write,
            **_pins("i_ADA", Cat(byte_enables, ram.write_address), 14),
            **_pins("i_ADB", Cat(Const(0, spare_bits), ram.read_address), 14),
            **_pins("i_DIA", part[:18], 18),
            **_pins("i_DIB", part[18:], 18),
            **_pins("o_DOA", low, 18),
            **_pins("o_DOB", high, 18),
        )
    m.d.comb += ram.read_data.eq(Cat(read))
    return m
