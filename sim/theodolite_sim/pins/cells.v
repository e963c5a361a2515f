// The vendors' clock and I/O cells, as far as the boards use them. The harness makes the PLLs' clocks.

module EHXPLLL #(
    parameter CLKI_DIV = 1, CLKFB_DIV = 1, FEEDBK_PATH = "", CLKOP_ENABLE = "", CLKOP_DIV = 1, CLKOP_CPHASE = 0,
    CLKOS_ENABLE = "", CLKOS_DIV = 1, CLKOS_CPHASE = 0
) (
    input CLKI, CLKFB, RST, STDBY, PHASESEL0, PHASESEL1, PHASEDIR, PHASESTEP, PHASELOADREG, PLLWAKESYNC, ENCLKOP,
    output CLKOP, CLKOS, LOCK
);
    assign CLKOS = harness.clock;
    assign LOCK = !RST && !STDBY && CLKOS_ENABLE == "ENABLED";
    assign harness.multiplier = CLKFB_DIV * CLKOP_DIV;
    assign harness.divisor = CLKI_DIV * CLKOS_DIV;
endmodule

module SB_PLL40_PAD #(parameter FEEDBACK_PATH = "", DIVR = 0, DIVF = 0, DIVQ = 0, FILTER_RANGE = 0) (
    input PACKAGEPIN, RESETB, BYPASS, output PLLOUTCORE, LOCK
);
    assign PLLOUTCORE = harness.clock;
    assign LOCK = RESETB && !BYPASS;
    assign harness.multiplier = DIVF + 1;
    assign harness.divisor = (DIVR + 1) << DIVQ;
endmodule

module SGSR (input CLK, GSR);
endmodule

module FD1S3AX #(parameter GSR = "") (input CK, D, output reg Q = 0);
    always @(posedge CK) Q <= D;
endmodule

module IFS1P3DX (input SCLK, SP, CD, D, output reg Q = 0);
    always @(posedge SCLK) Q <= D;
endmodule

module OFS1P3DX (input SCLK, SP, CD, D, output reg Q = 0);
    always @(posedge SCLK) Q <= D;
endmodule

module IB (input I, output O);
    assign O = I;
endmodule

module OBZ (input T, I, output O);
    assign O = !T && I;
endmodule

module BB (input T, I, output O, inout B);
    assign B = T ? 1'bz : I;
    assign O = B;
endmodule

module SB_IO #(parameter [5:0] PIN_TYPE = 0, parameter IO_STANDARD = "", PULLUP = 0) (
    inout PACKAGE_PIN, input INPUT_CLK, OUTPUT_CLK, OUTPUT_ENABLE, D_OUT_0, output D_IN_0
);
    reg sampled = 0, held = 0;
    if (!PIN_TYPE[0]) always @(posedge INPUT_CLK) sampled <= PACKAGE_PIN;
    if (PIN_TYPE[2]) always @(posedge OUTPUT_CLK) held <= D_OUT_0;
    if (PIN_TYPE[5:2] != 0) assign PACKAGE_PIN = !OUTPUT_ENABLE ? 1'bz : PIN_TYPE[2] ? held : D_OUT_0;
    assign D_IN_0 = PIN_TYPE[0] ? PACKAGE_PIN : sampled;
endmodule

module SB_GB_IO #(parameter PIN_TYPE = 0, IO_STANDARD = "") (inout PACKAGE_PIN, output GLOBAL_BUFFER_OUTPUT);
    assign GLOBAL_BUFFER_OUTPUT = PACKAGE_PIN;
endmodule
