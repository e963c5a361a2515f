"""Finds stuck, swapped and shorted data lines from how known bytes arrive."""

from collections.abc import Sequence
from itertools import combinations

# Each line is high in a different three of these, so no fault can make one look like itself by chance.
PATTERNS = (0xF0, 0x0F, 0xCC, 0x33, 0xAA, 0x55)
LINES = range(8)


def _signature(values: Sequence[int], line: int) -> int:
    return sum((value >> line & 1) << n for n, value in enumerate(values))


def faults(arrived: Sequence[int]) -> list[str]:
    """Names the faulty lines, given the byte that arrived for each of the `PATTERNS`."""
    sent, seen = ([_signature(values, line) for line in LINES] for values in (PATTERNS, arrived))
    if seen == sent[::-1]:
        return ["D0 to D7 are in reverse order"]
    found, wrong = [], {line for line in LINES if seen[line] != sent[line]}
    for a, b in combinations(LINES, 2):
        swapped = (seen[a], seen[b]) == (sent[b], sent[a])
        # Two outputs that fight may give either's level, or whichever is low, or high.
        shorted = seen[a] == seen[b] and seen[a] in (sent[a] & sent[b], sent[a] | sent[b], sent[a], sent[b])
        if swapped or shorted:
            found.append(f"D{a} and D{b} are {'swapped' if swapped else 'shorted together'}")
            wrong -= {a, b}
    for line in sorted(wrong):
        if seen[line] in sent:
            found.append(f"the pin for D{line} carries D{sent.index(seen[line])}")
        elif len({value >> line & 1 for value in arrived}) == 1:
            found.append(f"D{line} is stuck {'high' if seen[line] else 'low'}")
        else:
            found.append(f"D{line} is unsteady")
    return found
