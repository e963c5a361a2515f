"""ECP5 primitives."""

from amaranth import ClockDomain, Instance, Module, Signal

VCO_HZ = 480_000_000  # divides to the camera's 24 MHz, USB's 48 and 12, and multiples of 3 Mbaud


def pll_domain(m: Module, reference: Signal, domain: ClockDomain, clock_hz: int) -> Signal:
    """Drive `domain` from a 25 MHz `reference`, and hold the chip in reset until the PLL locks. Returns the lock."""
    if VCO_HZ % clock_hz:
        raise ValueError(f"the clock must divide {VCO_HZ} Hz")
    feedback, locked = Signal(), Signal()
    divider = VCO_HZ // clock_hz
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
        p_CLKOS_ENABLE="ENABLED",
        p_CLKOS_DIV=divider,
        p_CLKOS_CPHASE=divider // 2,
        i_CLKI=reference,
        i_CLKFB=feedback,
        o_CLKOP=feedback,
        o_CLKOS=domain.clk,
        o_LOCK=locked,
        **{f"i_{pin}": 0 for pin in ("RST", "STDBY", "PHASESEL0", "PHASESEL1", "PLLWAKESYNC", "ENCLKOP")},
        **{f"i_{pin}": 1 for pin in ("PHASEDIR", "PHASESTEP", "PHASELOADREG")},
    )
    # The chip's own reset network: one made of ordinary wires would reach thousands of flip-flops and jam the router.
    release = locked
    for stage in range(2):
        early, release = release, Signal()
        m.submodules[f"release{stage}"] = Instance("FD1S3AX", p_GSR="DISABLED", i_CK=domain.clk, i_D=early, o_Q=release)
    m.submodules.reset = Instance("SGSR", i_CLK=domain.clk, i_GSR=release)
    return locked
