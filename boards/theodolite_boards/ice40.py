"""The iCE40 UltraPlus: its clock, its single-port RAM, its pins and its tools."""

from collections.abc import Mapping

from amaranth import ClockDomain, ClockSignal, Const, Instance, Module, Mux, Signal, Value
from amaranth.build import Attrs, Platform

from theodolite_hdl.parts import delayed
from theodolite_hdl.ram import Ram

INPUT = OUTPUT = Attrs(IO_STANDARD="SB_LVCMOS")
PULLED_UP = Attrs(IO_STANDARD="SB_LVCMOS", PULLUP=1)
CLOCK_INPUT = Attrs(IO_STANDARD="SB_LVCMOS", GLOBAL=True)

SYNTHESIS = "synth_ice40", "-dffe_min_ce_use 4"  # a tile's flip-flops share one enable, so rare enables waste cells
CELL_MODELS = "ice40/cells_sim.v"
BITSTREAM = "top.bin"
PACK = "icepack", "top.asc top.bin"

_VCO_DIVIDER_BITS = 4  # so outputs are from 34 to 66 MHz
_RAM_WAKE_S = 15e-6  # block RAM reads zeros until then
_SINGLE_PORT_WORDS = 16384


def placer(platform: Platform) -> tuple[str, str]:
    chip = f"--{platform.device.removeprefix('iCE40').lower()} --package {platform.package.lower()}"
    return "nextpnr-ice40", f"{chip} --pcf top.pcf --asc top.asc"


def start_clocks(m: Module, platform: Platform, clocks: Mapping[ClockDomain, int]) -> Value:
    """Drive one domain from the board's clock. Returns whether it runs.

    It stands still until the PLL is steady and the RAMs are awake: a reset would cost hundreds of cells.
    """
    ((domain, hz),) = clocks.items()
    multiplier, remainder = divmod(hz << _VCO_DIVIDER_BITS, round(platform.default_clk_frequency))
    if remainder:
        raise ValueError(f"the PLL cannot make {hz} Hz")
    m.domains.rising = rising = ClockDomain(reset_less=True, local=True)
    m.domains.falling = falling = ClockDomain(reset_less=True, local=True, clk_edge="neg")
    locked, running = Signal(), Signal()
    m.submodules.pll = Instance(
        "SB_PLL40_PAD",
        p_FEEDBACK_PATH="SIMPLE",
        p_DIVR=0,
        p_DIVF=multiplier - 1,
        p_DIVQ=_VCO_DIVIDER_BITS,
        p_FILTER_RANGE=1,
        i_PACKAGEPIN=platform.request(platform.default_clk, dir="-").io,
        i_RESETB=1,
        i_BYPASS=0,
        o_PLLOUTCORE=rising.clk,
        o_LOCK=locked,
    )
    steady, waited = Signal(), Signal(int(_RAM_WAKE_S * hz).bit_length() + 1)
    m.d.rising += [steady.eq(locked), waited.eq(Mux(steady, waited + ~waited[-1], 0))]
    m.d.falling += running.eq(waited[-1])  # changes only while the clock is low, so the gate cannot glitch
    m.d.comb += [falling.clk.eq(rising.clk), domain.clk.eq(rising.clk & running)]
    platform.add_clock_constraint(domain.clk, hz)
    return running


def get_ram(ram: Ram) -> Module | None:
    """The chip has four single-port RAMs of 16K words, which Amaranth's memories cannot use."""
    write_data = Value.cast(ram.write_data)
    if not ram.single_port or ram.depth > _SINGLE_PORT_WORDS or len(write_data) > 16:
        return None
    m, word = Module(), Signal(16)
    m.submodules.words = Instance(
        "SB_SPRAM256KA",
        i_ADDRESS=(Mux(ram.write, ram.write_address, ram.read_address) | Const(0, 14))[:14],
        i_DATAIN=write_data | Const(0, 16),
        i_MASKWREN=Const(0b1111),
        i_WREN=ram.write,
        i_CLOCK=ClockSignal(),
        o_DATAOUT=word,
        **{f"i_{pin}": 1 for pin in ("CHIPSELECT", "POWEROFF")},  # POWEROFF is active low
        **{f"i_{pin}": 0 for pin in ("STANDBY", "SLEEP")},
    )
    m.d.comb += ram.read_data.eq(delayed(m, word[: len(write_data)]))
    return m
