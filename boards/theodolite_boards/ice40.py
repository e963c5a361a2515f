"""The iCE40 UltraPlus: its clock, its single-port RAM, its pins and its tools."""

from collections.abc import Mapping

from amaranth import Cat, ClockDomain, ClockSignal, Const, Instance, Module, Mux, Signal, Value
from amaranth.build import Attrs, Platform

from theodolite_hdl.parts import delayed
from theodolite_hdl.ram import Ram

INPUT = OUTPUT = Attrs(IO_STANDARD="SB_LVCMOS")
PULLED_UP = Attrs(IO_STANDARD="SB_LVCMOS", PULLUP=1)
CLOCK_INPUT = Attrs(IO_STANDARD="SB_LVCMOS", GLOBAL=True)

# A tile's eight flip-flops share one enable and one reset. Unless rare ones are made of logic, placement fails.
_FLIP_FLOPS = " ".join(
    f"-cell $_{kind}_ 0" for kind in ("DFF_?", "DFFE_?P", "DFF_?P?", "DFFE_?P?P", "SDFF_?P?", "SDFFCE_?P?P")
)
SYNTHESIS = {
    "script_after_read": f"synth_ice40 -top top -run :map_ffs; dfflegalize {_FLIP_FLOPS} -mince 6 -minsrst 8",
    "synth_opts": "-run map_ffs:",
}
BITSTREAM = "top.bin"
PACK = "icepack", "top.asc top.bin"

_VCO_DIVIDER_BITS = 4  # so outputs are from 34 to 66 MHz
_RAM_WAKE_S = 15e-6  # block RAM reads zeros until then
_BLOCK_BITS, _SINGLE_PORT_WORDS = 4096, 16384


def placer(platform: Platform, clock_hz: int) -> tuple[str, str]:
    chip = f"--{platform.device.removeprefix('iCE40').lower()} --package {platform.package.lower()}"
    # The gated clock takes its constraint from --freq: it gets none from the PLL, and its net loses its name.
    return "nextpnr-ice40", f"{chip} --freq {clock_hz / 1e6:g} --pcf top.pcf --asc top.asc"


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
    return running


def get_ram(ram: Ram) -> Module | None:
    write_data = Value.cast(ram.write_data)
    if ram.single_port and ram.depth <= _SINGLE_PORT_WORDS and len(write_data) <= 16:
        return _single_port(ram, write_data)
    depth = max(1 << len(ram.write_address), 256)
    width = _BLOCK_BITS // depth
    if len(write_data) <= width:
        return None
    # Blocks side by side. Yosys would stack them to save a few, and spend scarce cells on choosing between them.
    m, read = Module(), []
    for start in range(0, len(write_data), width):
        part = write_data[start : start + width]
        m.submodules[f"bits{start}"] = block = Ram(len(part), depth)
        m.d.comb += [getattr(block, name).eq(getattr(ram, name)) for name in ("write", "write_address", "read_address")]
        m.d.comb += block.write_data.eq(part)
        read.append(block.read_data)
    m.d.comb += ram.read_data.eq(Cat(read))
    return m


def _single_port(ram: Ram, write_data: Value) -> Module:
    """Uses one of the FPGA's four single-port RAMs, which Amaranth's memories cannot use."""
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
