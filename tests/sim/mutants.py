"""Small faults in the datapath, drawn by Yosys."""

import re

from theodolite_boards.build import run_tool
from theodolite_hdl.datapath import Datapath
from theodolite_hdl.export import to_verilog


def _yosys(folder, *commands):
    (folder / "script.ys").write_text("\n".join(commands))
    run_tool("yosys", "script.ys", folder, folder / "log")


def _in_live_logic(folder, drawn):
    """Amaranth widens every sum, and synthesis drops the bits that nothing reads. A fault there is in no bitstream.

    Each gets a switch of its own, and the design is reduced to gates. A switch that then drives nothing is dead.
    """
    switched = [f"{mutation} -ctrl switch{n} 1 1" for n, mutation in enumerate(drawn)]
    wired = "select -write live.txt i:switch* %co1 c:* %i %ci1 i:switch* %i"
    _yosys(folder, "read_rtlil design.il", *switched, "techmap", "opt -full -purge", wired)
    live = set(re.findall(r"switch(\d+)", (folder / "live.txt").read_text()))
    return [mutation for n, mutation in enumerate(drawn) if str(n) in live]


def draw(profile, count, seed, folder):
    """One design that holds them all, of which $MUTATION picks one, counting from 1; and what each is."""
    (folder / "design.v").write_text(to_verilog(Datapath(profile), "datapath", reset=False))
    prepare = "read_verilog design.v", "prep -flatten -top datapath", "opt -full -purge", "write_rtlil design.il"
    _yosys(folder, *prepare, f"mutate -list {3 * count // 2} -seed {seed} -o drawn.ys")
    drawn = (folder / "drawn.ys").read_text().splitlines()
    mutations = _in_live_logic(folder, drawn)[:count]
    print(f"{drawn.index(mutations[-1]) + 1 - count} were in dead logic, and are passed over")

    switched = [f"{mutation} -ctrl mutation 8 {n}" for n, mutation in enumerate(mutations, 1)]
    _yosys(folder, "read_rtlil design.il", *switched, "write_verilog -noattr mutants.v")
    verilog = re.sub(r", mutation\b|input \[7:0\] mutation;", "", (folder / "mutants.v").read_text(), count=2)
    return verilog.replace("wire [7:0] mutation;", r'reg [7:0] mutation = $c("atoi(getenv(\"MUTATION\"))");'), mutations
