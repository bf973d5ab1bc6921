"""Gates for outputs that depend only on how many of their inputs are 1."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from netspec.synthesis.gates.netlist import Gate, Netlist
from netspec.synthesis.gates.tables import Table


def parity(add: Callable[[Gate], int], signals: Sequence[int]) -> Gate:
    """Add the count's binary digits, highest first, each taken off the count in turn. Return the last, unadded."""
    weights = dict.fromkeys(signals, 1)
    for digit in range(len(signals).bit_length() - 1, 0, -1):
        weights[add(Gate(dict(weights), 1 << digit))] = -(1 << digit)
    return Gate(weights, 1)


def counts_of(table: Table, output: int) -> tuple[list[int], list[int]] | None:
    """The counts of its inputs at which a symmetric output is on, and off. None for any other, or a constant."""
    inputs = table.supports[output]
    counts = table.x[inputs].sum(axis=0, dtype=np.min_scalar_type(len(inputs)))
    on, off = (np.flatnonzero(np.bincount(counts[rows[output]])).tolist() for rows in (table.on, table.off))
    return (on, off) if on and off and set(on).isdisjoint(off) else None


def counting(net: Netlist, table: Table, output: int) -> Gate | None:
    """Add a symmetric output's hidden gates, and return its own; None for any other output."""
    if (counts := counts_of(table, output)) is None:
        return None
    on, off = counts
    inputs = table.supports[output]
    flipped = min(on) < min(off)
    if flipped:
        on, off = off, on
    stated = sorted(on + off)
    changes = [count for before, count in pairwise(stated) if (before in on) != (count in on)]
    is_parity = len({count % 2 for count in on}) == len({count % 2 for count in off}) == 1
    if is_parity and len(changes) // 2 >= len(inputs).bit_length():
        gate = parity(net.add, inputs)
        return gate if on[0] % 2 else ~gate
    # Past each run of counts that are on, a gate pulls the sum down until the next run starts.
    starts = [*changes[::2], len(inputs) + 1]
    ones = dict.fromkeys(inputs, 1)
    pulls = {net.add(Gate(ones, end)): starts[n] - starts[n + 1] for n, end in enumerate(changes[1::2])}
    gate = Gate(ones | pulls, starts[0])
    return ~gate if flipped else gate
