"""Block RAM, and banks of counters kept in it."""

from amaranth import Module, Mux, Signal
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from theodolite_hdl.parts import delayed


class Ram(wiring.Component):
    """One write port and one read port. Reading a word in the cycle that writes it gives undefined data; so does
    any read in a writing cycle, if it is `single_port`.

    A platform with `get_ram(ram)` may return a module that does the same with its own primitives.

    Latency: `LATENCY` cycles; block RAM's slow output gets a register to itself. Rate: a read and a write a cycle.
    RAM: `depth` words of `shape`.
    """

    LATENCY = 2

    def __init__(self, shape: object, depth: int, single_port: bool = False) -> None:
        self.shape, self.depth, self.single_port = shape, depth, single_port
        super().__init__(
            {
                "write": In(1),
                "write_address": In(range(depth)),
                "write_data": In(shape),
                "read_address": In(range(depth)),
                "read_data": Out(shape),
            }
        )

    def elaborate(self, platform: object) -> Module:
        if hasattr(platform, "get_ram") and (primitives := platform.get_ram(self)):
            return primitives
        m = Module()
        # Yosys folds the first register into the read port; only then does it honour no_rw_check.
        m.submodules.words = words = memory.Memory(
            shape=self.shape, depth=self.depth, init=[], attrs={"no_rw_check": 1}
        )
        write, read = words.write_port(), words.read_port(domain="comb")
        m.d.comb += [
            write.en.eq(self.write),
            write.addr.eq(self.write_address),
            write.data.eq(self.write_data),
            read.addr.eq(self.read_address),
            self.read_data.eq(delayed(m, read.data, self.LATENCY)),
        ]
        return m


class Counters(wiring.Component):
    """`depth` counters. `add` raises one by `amount`; `take` reads one out and zeroes it.

    Operations on one address must be `SPACING` cycles apart, except that with `runs` adds may come in any order.
    With `wipe` the bank zeroes itself after reset, which takes `depth` cycles; without, it relies on power-up.

    Latency: `LATENCY` cycles from `take` to `count`. Rate: one operation a cycle. RAM: `depth` words of `width` bits.
    """

    LATENCY = Ram.LATENCY
    SPACING = 4

    def __init__(self, depth: int, width: int, amount_width: int = 1, runs: bool = True, wipe: bool = True) -> None:
        self.depth, self.width, self.runs, self.wipe = depth, width, runs, wipe
        super().__init__(
            {
                "address": In(range(depth)),
                "add": In(1),
                "amount": In(amount_width, init=1),
                "take": In(1),
                "count": Out(width),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.ram = ram = Ram(self.width, self.depth)
        m.d.comb += [ram.read_address.eq(self.address), self.count.eq(ram.read_data)]
        addresses, amounts, adds = [self.address], [Mux(self.add, self.amount, 0)], [self.add]
        for history in (addresses, amounts, adds):
            for _ in range(3):
                history.append(delayed(m, history[-1]))
        base, increment = ram.read_data, amounts[2]
        if self.runs:
            # A read misses the three adds before it. The two nearest are made up for by adding their amounts again;
            # the third is being written as we read, so its result stands in for the RAM's.
            same = [delayed(m, addresses[back] == self.address) for back in range(4)]
            increment = delayed(m, amounts[1] + Mux(same[1], amounts[2], 0) + Mux(same[2], amounts[3], 0))
            collided = delayed(m, same[3] & delayed(m, adds[3]))
            base = Mux(collided, delayed(m, ram.write_data, 2), ram.read_data)

        wiped, wiping = Signal(range(self.depth)), Signal(init=self.wipe)
        if self.wipe:
            with m.If(wiping):
                m.d.sync += [wiped.eq(wiped + 1), wiping.eq(wiped != self.depth - 1)]
        zero = delayed(m, wiping | delayed(m, self.take))
        m.d.sync += [
            ram.write.eq(zero | adds[2]),
            ram.write_address.eq(delayed(m, Mux(wiping, wiped, addresses[1]))),
            ram.write_data.eq(Mux(zero, 0, base + increment)),
        ]
        return m
