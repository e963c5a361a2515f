"""State machines with a flip-flop for each state."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from operator import or_

from amaranth import Cat, Module, Signal


class States:
    """Like `m.FSM()`, starting in the first of `names`. Yosys leaves that one's states in binary, and decoding them
    costs every path a level of logic.
    """

    def __init__(self, m: Module, names: str) -> None:
        self._m, self._names = m, names.split()
        self._flags = {name: Signal(name=f"state_{name}", init=n == 0) for n, name in enumerate(self._names)}
        self._choices = {name: Signal(len(self._names), name=f"after_{name}") for name in self._names}
        self._current = self._names[0]
        m.d.sync += Cat(*self._flags.values()).eq(reduce(or_, self._choices.values()))

    def __getitem__(self, name: str) -> Signal:
        return self._flags[name]

    @contextmanager
    def state(self, name: str) -> Iterator[None]:
        with self._m.If(self[name]):
            self._current = name
            self.go(name)
            yield

    def go(self, name: str) -> None:
        self._m.d.comb += self._choices[self._current].eq(1 << self._names.index(name))
