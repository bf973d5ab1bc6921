"""A *cut* of a gate is a few earlier signals that decide it. A gate may be built afresh from any of its cuts."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import reduce
from heapq import heappop, heappush
from operator import xor
from typing import Any

from netspec.synthesis.gates.building.splitting import split
from netspec.synthesis.gates.building.sums import odd
from netspec.synthesis.gates.building.wiring import Wiring, at_least, substituted
from netspec.synthesis.gates.netlist import Gate, Netlist
from netspec.synthesis.gates.one_gate.small import all_rows, cofactors, small_cover, threshold_gate, truth_of, variables

Cut = frozenset[int]


def cuts(net: Netlist, signal: int, widest: int, rank: Callable[[Cut], Any], most: int) -> Iterator[Cut]:
    """The first is the gate's own signals. Each other opens one gate of an earlier cut, best rank first."""
    first = frozenset(net.gates[signal - net.inputs].weights)
    pending = [(rank(first), 0, first)] if len(first) <= widest else []
    seen = {first}
    for _ in range(most):
        if not pending:
            return
        cut = heappop(pending)[2]
        yield cut
        for leaf in sorted(cut):
            if leaf >= net.inputs:
                wider = cut.union(net.gates[leaf - net.inputs].weights) - {leaf}
                if len(wider) <= widest and wider not in seen:
                    seen.add(wider)
                    heappush(pending, (rank(wider), len(seen), wider))


def cone(net: Netlist, signal: int, leaves: Collection[int] = ()) -> list[int]:
    """The gates from the leaves, or else the inputs, up to this one, in order."""
    found = {signal}
    pending = [signal]
    while pending:
        for source in net.gates[pending.pop() - net.inputs].weights:
            if source >= net.inputs and source not in found and source not in leaves:
                found.add(source)
                pending.append(source)
    return sorted(found)


def function(net: Netlist, signal: int, leaves: Sequence[int]) -> int:
    values = dict(zip(leaves, variables(len(leaves)), strict=True))
    every = all_rows(len(leaves))
    for inner in cone(net, signal, values):
        values[inner] = truth_of(net.gates[inner - net.inputs], values, every)
    return values[signal]


def one_gate(wiring: Wiring, truth: int, literals: Sequence[Gate]) -> Gate | None:
    """The function of these literals as a gate that fits, if it is one."""
    found = threshold_gate(truth, len(literals), wiring.bounds.weight)
    return gate if found and wiring.bounds.fits(gate := substituted(found, literals)) else None


def flat(wiring: Wiring, truth: int, literals: Sequence[Gate], most_cubes: int, before: int) -> Iterator[Gate]:
    """The function in balanced trees: as a parity, a split gate, or covers that are ready by the level `before`."""
    count = len(literals)
    every = all_rows(count)
    used = [n for n in range(count) if len(set(cofactors(truth, n, count))) > 1]
    parity = reduce(xor, (variables(count)[n] for n in used), 0)
    if len(used) > 2 and truth in (parity, every ^ parity):
        found = odd(wiring, [literals[n] for n in used])
        yield wiring.opened(found if truth == parity else ~found)
        return
    if (whole := threshold_gate(truth, count)) is not None:
        yield split(wiring, substituted(whole, literals))
    levels = list(map(wiring.arrival, literals))
    for negated in (False, True):
        cubes = small_cover(every ^ truth if negated else truth, count, most_cubes)
        if cubes and _level(wiring, [_level(wiring, [levels[n] for n, _ in cube]) for cube in cubes]) <= before:
            terms = [
                at_least(len(cube), (literals[n] if value else ~literals[n] for n, value in cube)) for cube in cubes
            ]
            found = split(wiring, at_least(1, [wiring.placed(split(wiring, term)) for term in terms]))
            yield ~found if negated else found


def _level(wiring: Wiring, levels: list[int]) -> int:
    """Of the best tree on signals of these levels, by Kraft's inequality."""
    width = wiring.bounds.fanin or len(levels)
    level = max(levels, default=0)
    room = sum(width**each for each in levels)
    while width**level < room:
        level += 1
    return level
